import { groupBy } from '../../base/group-by.js';
import { seededRandom, shuffled } from '../../base/random.js';
import { perText, textKey } from '../../data/text/same-text.js';
import type { Arm, CellKey, Fold, StoredRows } from '../sweep-folder.js';

/**
 * The places of at least `count` of the rows, in whole texts and in their own order. The draw follows from the seed
 * alone, so all arms share it, and a smaller one lies within a larger.
 */
export function drawRows(
  rows: readonly { text: string }[],
  count: number | undefined,
  seed: number,
): number[] {
  if (count === undefined) return [...rows.keys()];
  const keys = perText(rows, textKey);
  const texts = shuffled([...groupBy(rows.keys(), (row) => keys[row]).values()], seededRandom('rows', seed));
  const drawn = new Set<number>();
  for (const text of texts) if (drawn.size < count) for (const row of text) drawn.add(row);
  return [...drawn].sort((a, b) => a - b);
}

/** The rows of a cell, as indices. */
export function drawnFold(
  { rows, folds }: StoredRows,
  { seed, fold }: Omit<CellKey, 'arm'>,
  arm: Arm,
): Fold<number> {
  const { train, ...held } = folds[fold]!;
  const places = drawRows(
    train.map((index) => rows[index]!),
    arm.rows,
    seed,
  );
  return { train: places.map((place) => train[place]!), ...held };
}

/** How a name ends in a sweep of several sizes. */
export const sizeSuffix = (rows: number | undefined): string => ` rows=${rows ?? 'all'}`;

export const withoutSize = (name: string): string => name.replace(/ rows=\w+$/, '');
