/** V8 copies a shorter substring. */
const SHORTEST_SLICE = 13;

/** A copy of a substring that is to be kept. As it is, it would keep the whole text that it was cut from in memory. */
export function detached(text: string): string {
  return text.length < SHORTEST_SLICE ? text : Buffer.from(text).toString();
}
