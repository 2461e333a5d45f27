/** Of a term that `held` of the documents hold. */
export function smoothedIdf(held: number, documents: number): number {
  return Math.log((1 + documents) / (1 + held)) + 1;
}
