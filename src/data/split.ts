import { join } from 'node:path';
import { groupBy } from '../base/group-by.js';
import { seededRandom, shuffled } from '../base/random.js';
import { InputError } from '../errors.js';
import type { Observed } from '../events.js';
import { rowWriter } from './rows/canonical.js';
import { readDataset } from './rows/dataset.js';
import { type Example, isUnnamed } from './rows/example.js';
import { notesOf, reportNotes } from './rows/notes.js';
import { type Reading, readingOf } from './rows/reading-settings.js';
import { writeSplit } from './split-folder.js';
import { BY_WORDS, perText, spellingKey } from './text/same-text.js';

/** All the rows of one text, or of one spelling of it. */
interface Group {
  labels: string[];
  part: number;
  /** Gave the first part one of its labels, so it must stay there. */
  pinned: boolean;
}

/** The share of a part's rows that may leave it to join their copies. */
const MOST_MOVED = 0.05;

/**
 * Splits rows in proportion to `shares`, label by label, keeping each text's rows together. The first
 * part holds every label. No part with a share is empty, given one text for each label and each other part.
 *
 * One text more or less changes the whole deal. So spellings are dealt, and a text's copies then join its earliest
 * part: finding a few copies moves no other row, and none from training to testing.
 */
export function splitByText<E extends Example>(
  examples: readonly E[],
  shares: readonly number[],
  seed: number,
  sameness = BY_WORDS,
  /** Of each example's text, if they are at hand. */
  hashes?: readonly string[],
): E[][] {
  if (!shares[0] || !shares.every((share) => Number.isFinite(share) && share >= 0)) {
    throw new InputError(
      `Cannot split in shares ${shares.join(', ')}. Give numbers from 0, the first above 0.`,
    );
  }
  const rowsBy = (parts: number[]): E[][] =>
    shares.map((_, part) => examples.filter((_, row) => parts[row] === part));
  const dealt = partsOf(examples, perText(examples, spellingKey), shares, seed);
  const keys = hashes ?? perText(examples, sameness.key);
  const earliest = new Map<string, number>();
  keys.forEach((key, row) => earliest.set(key, Math.min(dealt[row]!, earliest.get(key) ?? Infinity)));
  const joined = rowsBy(keys.map((key) => earliest.get(key)!));
  const keepsShares = rowsBy(dealt).every(
    ({ length }, part) => joined[part]!.length >= (1 - MOST_MOVED) * length,
  );
  return keepsShares ? joined : rowsBy(partsOf(examples, perText(examples, sameness.key), shares, seed));
}

/** Each row's part. Rows with equal `keys` stay together. */
function partsOf(
  examples: readonly Example[],
  keys: string[],
  shares: readonly number[],
  seed: number,
): number[] {
  const groups = new Map<string, Group>();
  const groupOfRow = keys.map((key, row) => {
    const label = examples[row]!.label ?? '';
    let group = groups.get(key);
    if (group) group.labels.push(label);
    else groups.set(key, (group = { labels: [label], part: 0, pinned: false }));
    return group;
  });
  const byKey = [...groups.keys()].sort().map((key) => groups.get(key)!);
  // Texts with the same labels are dealt in a run, so each part gets its share of those that mix labels.
  // Texts of one row come last, to even out what the larger ones leave.
  const mixes = groupBy(shuffled(byKey, seededRandom('split', seed)), ({ labels }) =>
    labels.length === 1 ? labels[0]! : labels.sort().join('\n'),
  );
  const order = [...mixes]
    .sort(([a, [first]], [b, [second]]) => second!.labels.length - first!.labels.length || compare(a, b))
    .flatMap(([, run]) => run);
  deal(order, shares);
  fillEmptyParts(order, shares);
  return groupOfRow.map(({ part }) => part);
}

const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);

/** Each text goes to the part that is owed most rows of its labels. */
function deal(groups: Group[], shares: readonly number[]): void {
  const total = shares.reduce((sum, share) => sum + share);
  const parts = shares.map((share) => ({ share: share / total, held: new Map<string, number>() }));
  const dealt = new Map<string, number>();
  const count = (counts: Map<string, number>, labels: string[]): void => {
    for (const label of labels) counts.set(label, (counts.get(label) ?? 0) + 1);
  };
  for (const group of groups) {
    group.pinned = group.labels.some((label) => !dealt.has(label));
    count(dealt, group.labels);
    const owed = parts.map(({ share, held }) =>
      share === 0
        ? -Infinity
        : group.labels.reduce(
            (sum, label) => sum + share * (dealt.get(label) ?? 0) - (held.get(label) ?? 0),
            0,
          ),
    );
    // The margin keeps rounding from breaking ties, so 70/10/20 and 0.7/0.1/0.2 split alike.
    const most = Math.max(...owed) - 1e-6;
    group.part = group.pinned ? 0 : owed.findIndex((rows) => rows >= most);
    count(parts[group.part]!.held, group.labels);
  }
}

function fillEmptyParts(groups: Group[], shares: readonly number[]): void {
  for (const [part, share] of shares.entries()) {
    if (share === 0 || groups.some((group) => group.part === part)) continue;
    const sizes = shares.map((_, other) => groups.filter((group) => group.part === other).length);
    const spare = groups.findLast((group) => !group.pinned && sizes[group.part] !== 1);
    if (spare) spare.part = part;
  }
}

type ByPart<Value> = Record<'train' | 'validation' | 'test', Value>;

export interface SplitOptions extends Reading, Observed {
  data: string;
  /** The folder to write to. */
  out: string;
  /** Of train, validation and test, on any scale; 70, 10 and 20 by default. */
  shares?: [number, number, number];
  seed?: number;
  overwrite?: boolean;
}

export interface SplitResult {
  files: ByPart<string> & { notes?: string };
  /** Rows, one for each entity. */
  counts: ByPart<number>;
  setAside: number;
  mended: number;
  /** Rows whose text does not name their entity. */
  unnamed: number;
}

export async function splitData(options: SplitOptions): Promise<SplitResult> {
  const { data, out, shares = [70, 10, 20], seed = 0, onEvent } = options;
  const dataset = await readDataset(data, { ...readingOf(options), labelled: true, onEvent });
  reportNotes(dataset, options);
  const parts = splitByText(dataset.examples, shares, seed);
  if (parts.some((rows, part) => rows.length === 0 && shares[part] !== 0)) {
    throw new InputError(
      `${data}: too few different texts to fill every part and train on every label. Add more.`,
    );
  }
  const toRow = rowWriter(dataset);
  const [train = [], validation = [], test = []] = parts.map((rows) => rows.map(toRow));
  const notes = notesOf(dataset);
  const path = (name: string): string => join(out, `${name}.jsonl`);
  await writeSplit({ train, validation, test }, notes, dataset.terms, options);
  return {
    files: {
      train: path('train'),
      validation: path('validation'),
      test: path('test'),
      ...(notes.length > 0 && { notes: path('notes') }),
    },
    counts: { train: train.length, validation: validation.length, test: test.length },
    setAside: dataset.unusable.length,
    mended: dataset.repaired.length,
    unnamed: dataset.examples.filter(isUnnamed).length,
  };
}
