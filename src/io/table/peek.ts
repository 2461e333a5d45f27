/** Looks at the start of a stream that can be read only once. `all` gives every item, the `head` too. */
export async function peek<Item>(
  items: AsyncIterable<Item>,
  isEnough: (head: Item[]) => boolean,
): Promise<{ head: Item[]; all: AsyncIterable<Item> }> {
  const iterator = items[Symbol.asyncIterator]();
  const head: Item[] = [];
  while (!isEnough(head)) {
    const next = await iterator.next();
    if (next.done) break;
    head.push(next.value);
  }
  async function* all(): AsyncGenerator<Item> {
    yield* head;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  return { head, all: all() };
}

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export function totalLength(pieces: { length: number }[]): number {
  return pieces.reduce((sum, { length }) => sum + length, 0);
}
