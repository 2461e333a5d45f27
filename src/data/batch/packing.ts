/**
 * Where texts lie. Most of the encoder treats tokens one by one, so there the texts simply follow each other.
 * Attention needs a rectangle, so for it alone they are fitted into rows as long as the longest.
 */
export interface Packing {
  /** The texts' tokens, and a few of filler. */
  tokens: number;
  /** The first token of each text. */
  firstTokens: number[];
  rows: number;
  rowLength: number;
  /** The first slot of each text, counting through the rows. */
  firstSlots: number[];
}

/** Each new number of tokens has its matrix kernels compiled, so there should be few of them. */
const TOKEN_MULTIPLE = 16;
/** Fused attention would pad other row lengths on each call. */
const ROW_MULTIPLE = 8;

const roundUp = (length: number, multiple: number): number => Math.ceil(length / multiple) * multiple;

export function pack(lengths: number[], leastRowLength = 0): Packing {
  let tokens = 0;
  const firstTokens = lengths.map((length) => (tokens += length) - length);

  // First fit, longest text first.
  const rowLength = roundUp(Math.max(leastRowLength, ...lengths), ROW_MULTIPLE);
  const used: number[] = [];
  const firstSlots = new Array<number>(lengths.length);
  for (const text of [...lengths.keys()].sort((a, b) => lengths[b]! - lengths[a]!)) {
    let row = used.findIndex((filled) => filled + lengths[text]! <= rowLength);
    if (row < 0) row = used.push(0) - 1;
    firstSlots[text] = row * rowLength + used[row]!;
    used[row]! += lengths[text]!;
  }
  const padded = roundUp(tokens, TOKEN_MULTIPLE);
  const rows = Math.max(used.length, Math.ceil(padded / rowLength));
  return { tokens: padded, firstTokens, rows, rowLength, firstSlots };
}
