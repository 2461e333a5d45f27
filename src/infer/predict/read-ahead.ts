/** Asks for the next item while the caller works on this one. A failure waits for its turn. */
export async function* readAhead<Item>(items: AsyncIterable<Item>): AsyncGenerator<Item> {
  const iterator = items[Symbol.asyncIterator]();
  let next = iterator.next();
  try {
    for (let current = await next; !current.done; current = await next) {
      next = iterator.next();
      next.catch(() => undefined);
      yield current.value;
    }
  } finally {
    // Not awaited: it queues behind the read in progress, and a pipe may stay silent for ever.
    iterator.return?.().catch(() => undefined);
  }
}
