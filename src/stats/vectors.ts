export function dot(left: Float64Array, right: Float64Array): number {
  let total = 0;
  for (let row = 0; row < left.length; row++) total += left[row]! * right[row]!;
  return total;
}

export const norm = (values: Float64Array): number => Math.sqrt(dot(values, values));

/** [columns, columns] */
export function crossProducts(columns: Float64Array[]): Float64Array[] {
  const products = columns.map(() => new Float64Array(columns.length));
  columns.forEach((a, i) => {
    for (let j = 0; j <= i; j++) products[i]![j] = products[j]![i] = dot(a, columns[j]!);
  });
  return products;
}

/** target += factor × source */
export function addScaled(target: Float64Array, factor: number, source: Float64Array): void {
  for (let row = 0; row < target.length; row++) target[row]! += factor * source[row]!;
}

export function product(left: Float64Array, right: Float64Array): Float64Array {
  const result = new Float64Array(left.length);
  for (let row = 0; row < result.length; row++) result[row] = left[row]! * right[row]!;
  return result;
}

/** The values at these rows, with NaN for row -1. */
export function gather(values: ArrayLike<number>, rows: ArrayLike<number>): Float64Array {
  const result = new Float64Array(rows.length);
  for (let at = 0; at < rows.length; at++) result[at] = rows[at]! < 0 ? NaN : values[rows[at]!]!;
  return result;
}
