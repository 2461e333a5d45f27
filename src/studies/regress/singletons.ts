import { type Groups, groupSizes } from '../../stats/groups.js';

/** Marks the rows that are alone in a group of any partition, or come to be as others go. */
export function singletons(partitions: Groups[], length: number): Uint8Array {
  const isAlone = new Uint8Array(length);
  const waiting: number[] = [];
  const tallies = partitions.map((groups) => {
    const { codes, count } = groups;
    const sizes = groupSizes(groups);
    // The exclusive or of a group's rows is its last row, once the others have gone.
    const members = new Int32Array(count);
    for (let row = 0; row < length; row++) {
      members[codes[row]!]! ^= row;
      if (sizes[codes[row]!] === 1) waiting.push(row);
    }
    return { codes, sizes, members };
  });
  for (const row of waiting) {
    if (isAlone[row]) continue;
    isAlone[row] = 1;
    for (const { codes, sizes, members } of tallies) {
      members[codes[row]!]! ^= row;
      if (--sizes[codes[row]!]! === 1) waiting.push(members[codes[row]!]!);
    }
  }
  return isAlone;
}
