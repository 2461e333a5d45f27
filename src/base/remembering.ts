/** `compute`, which is then called only once for each key. */
export function remembering<Key, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<Key, Value>();
  return (key) => known.get(key) ?? known.set(key, compute(key)).get(key)!;
}
