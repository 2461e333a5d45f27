/** In pieces, since one string for many rows could pass the engine's length limit. */
export function* jsonLines(rows: readonly object[]): Generator<string> {
  const rowsInPiece = 1000;
  for (let first = 0; first < rows.length; first += rowsInPiece) {
    yield rows
      .slice(first, first + rowsInPiece)
      .map((row) => `${JSON.stringify(row)}\n`)
      .join('');
  }
}
