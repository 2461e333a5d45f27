/** Cuts items into runs of neighbours that belong together. */
export function runsOf<Item>(items: Item[], belongs: (previous: Item, next: Item) => boolean): Item[][] {
  const runs: Item[][] = [];
  items.forEach((item, position) => {
    if (position > 0 && belongs(items[position - 1]!, item)) runs.at(-1)!.push(item);
    else runs.push([item]);
  });
  return runs;
}

export function without(fields: Record<string, unknown>, names: string[]): Record<string, unknown> {
  return Object.fromEntries(Object.entries(fields).filter(([name]) => !names.includes(name)));
}
