/** Texts laid end to end in rows of equal length. */
export interface Packing {
  rows: number;
  rowLength: number;
  /** The first slot of each text, counting through the rows. */
  starts: number[];
}

/** Fused attention pads other lengths on each call, and fewer shapes mean fewer kernels to compile. */
const ROW_MULTIPLE = 8;
/** The row length at which attention, which grows with it, costs a slot as much as the rest of a layer. */
const ATTENTION_PARITY = 1024;
const LONGEST_SHARED_ROW = 192;

/** First fit, longest text first. */
function packInto(rowLength: number, lengths: number[], longestFirst: number[]): Packing {
  const used: number[] = [];
  const starts = new Array<number>(lengths.length);
  for (const text of longestFirst) {
    let row = used.findIndex((filled) => filled + lengths[text]! <= rowLength);
    if (row < 0) row = used.push(0) - 1;
    starts[text] = row * rowLength + used[row]!;
    used[row]! += lengths[text]!;
  }
  return { rows: used.length, rowLength, starts };
}

/** Tries each row length and keeps the cheapest: longer rows waste fewer slots but attend over more. */
export function pack(lengths: number[]): Packing {
  const longestFirst = [...lengths.keys()].sort((a, b) => lengths[b]! - lengths[a]!);
  const shortest = Math.ceil(lengths[longestFirst[0]!]! / ROW_MULTIPLE) * ROW_MULTIPLE;
  const cost = ({ rows, rowLength }: Packing): number =>
    rows * rowLength * (1 + rowLength / ATTENTION_PARITY);
  let best = packInto(shortest, lengths, longestFirst);
  const longest = Math.max(2 * shortest, LONGEST_SHARED_ROW);
  for (let rowLength = shortest + ROW_MULTIPLE; rowLength <= longest; rowLength += ROW_MULTIPLE) {
    const packing = packInto(rowLength, lengths, longestFirst);
    if (cost(packing) < cost(best)) best = packing;
  }
  return best;
}
