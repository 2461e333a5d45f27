import { cut } from '../base/lists.js';

/** In pieces, since one string for many rows could pass the engine's length limit. */
export function* jsonLines(rows: readonly object[]): Generator<string> {
  const rowsInPiece = 1000;
  for (const piece of cut(rows, rowsInPiece)) yield piece.map((row) => `${JSON.stringify(row)}\n`).join('');
}
