/** A partition of rows. Codes run from 0 to `count` − 1, and each is used. */
export interface Groups {
  codes: Int32Array;
  count: number;
}

/** From any whole numbers from 0, numbered anew in the order of first appearance. NaN is one more group. */
export function groupsOf(keys: Int32Array | Float64Array): Groups {
  const codes = new Int32Array(keys.length);
  let largest = 0;
  for (let row = 0; row < keys.length; row++) if (keys[row]! > largest) largest = keys[row]!;
  let count = 0;
  // An array is many times quicker than a map, where the keys are dense enough for one.
  if (largest <= 8 * keys.length) {
    const known = new Int32Array(largest + 2);
    for (let row = 0; row < keys.length; row++) codes[row] = (known[(keys[row]! + 1) | 0] ||= ++count) - 1;
  } else {
    const known = new Map<number, number>();
    for (let row = 0; row < keys.length; row++) {
      if (!known.has(keys[row]!)) known.set(keys[row]!, count++);
      codes[row] = known.get(keys[row]!)!;
    }
  }
  return { codes, count };
}

/** A group for each pair that occurs. */
export function crossGroups(first: Groups, second: Groups): Groups {
  const keys = new Float64Array(first.codes.length);
  for (let row = 0; row < keys.length; row++)
    keys[row] = first.codes[row]! * second.count + second.codes[row]!;
  return groupsOf(keys);
}

export function groupSizes({ codes, count }: Groups): Float64Array {
  const sizes = new Float64Array(count);
  for (let row = 0; row < codes.length; row++) sizes[codes[row]!]!++;
  return sizes;
}

export function groupSums(values: Float64Array, { codes, count }: Groups): Float64Array {
  const sums = new Float64Array(count);
  for (let row = 0; row < codes.length; row++) sums[codes[row]!]! += values[row]!;
  return sums;
}

/** Whether each inner group lies within one outer group. */
export function isNested(inner: Groups, outer: Groups): boolean {
  const homes = new Int32Array(inner.count);
  for (let row = 0; row < inner.codes.length; row++)
    if ((homes[inner.codes[row]!] ||= outer.codes[row]! + 1) !== outer.codes[row]! + 1) return false;
  return true;
}
