/** A value as a message shows it: on one line, and short. */
export function quoted(value: unknown): string {
  const json = JSON.stringify(value) ?? 'missing';
  return json.length > 60 ? `${json.slice(0, 60)}…` : json;
}

/** The first few, for a message. */
export const someOf = (names: readonly string[], most = 5): string =>
  names.slice(0, most).join(', ') + (names.length > most ? ', …' : '');

/** Of columns, firms or levels to choose from. */
export const listed = (names: readonly string[], most = 20): string =>
  someOf(names.slice(0, most + 1).map(quoted), most);

export const wordSet = (words: string): Set<string> => new Set(words.split(' '));

/** Consecutive pieces of `size` items, and then any remainder. */
export function cut<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, part) =>
    items.slice(part * size, (part + 1) * size),
  );
}
