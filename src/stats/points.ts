/** Vectors of one width, end to end. */
export interface Points {
  values: Float32Array;
  width: number;
}

export const countOf = ({ values, width }: Points): number => values.length / width;

export const rowOf = ({ values, width }: Points, row: number): Float32Array =>
  values.subarray(row * width, (row + 1) * width);
