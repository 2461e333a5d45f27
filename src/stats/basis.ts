import { addScaled, dot, norm } from './vectors.js';

/** The QR decomposition of columns that are added one by one, by modified Gram-Schmidt. */
export class Basis {
  constructor(
    /** Q's orthonormal columns. */
    readonly vectors: Float64Array[] = [],
    /** R's columns, down to the diagonal. */
    private readonly triangle: Float64Array[] = [],
  ) {}

  get size(): number {
    return this.vectors.length;
  }

  /** Shares the columns so far. */
  branch(): Basis {
    return new Basis([...this.vectors], [...this.triangle]);
  }

  /** A column's coordinates on the vectors, and the part of it that they miss. */
  project(column: Float64Array): { coordinates: Float64Array; residuals: Float64Array } {
    const residuals = column.slice();
    const coordinates = new Float64Array(this.size);
    const sweep = (): void =>
      this.vectors.forEach((vector, at) => {
        const coordinate = dot(vector, residuals);
        addScaled(residuals, -coordinate, vector);
        coordinates[at]! += coordinate;
      });
    sweep();
    // After heavy cancellation a second sweep restores orthogonality, and a third is never needed.
    if (norm(residuals) < norm(coordinates) / 100) sweep();
    return { coordinates, residuals };
  }

  /** Adds the column, unless the part of it that is new is no longer than `negligible`. */
  add(column: Float64Array, negligible: number): boolean {
    const { coordinates, residuals } = this.project(column);
    const length = norm(residuals);
    if (length <= negligible) return false;
    for (let row = 0; row < residuals.length; row++) residuals[row]! /= length;
    this.vectors.push(residuals);
    this.triangle.push(Float64Array.of(...coordinates, length));
    return true;
  }

  /** Turns coordinates on the vectors into coefficients on the columns that were added. */
  solve(coordinates: Float64Array): Float64Array {
    const solution = coordinates.slice();
    for (let at = this.size - 1; at >= 0; at--) {
      const column = this.triangle[at]!;
      solution[at]! /= column[at]!;
      addScaled(solution.subarray(0, at), -solution[at]!, column);
    }
    return solution;
  }
}
