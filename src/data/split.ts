import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { InputError } from '../errors.js';
import type { Observed } from '../events.js';
import { seededRandom, shuffled } from '../random.js';
import { readDataset } from './dataset.js';
import type { Example, Row } from './example.js';
import { notesOf, reportNotes } from './notes.js';
import { type Reading, readingOf } from './reading-settings.js';
import { writeSplit } from './split-folder.js';

/** Equal for texts that differ only in case or spacing. */
export function textKey(text: string): string {
  // Through upper case, so that ß meets SS; spaces go first, as they decide the form of a Greek sigma.
  return text.normalize('NFKC').replace(/\s/g, '').toLowerCase().toUpperCase().toLowerCase();
}

export function textHash(text: string): string {
  return createHash('sha256').update(textKey(text)).digest('hex').slice(0, 16);
}

/** All the rows of one text. */
interface Group {
  labels: string[];
  part: number;
  /** Gave the first part one of its labels, so it must stay there. */
  pinned: boolean;
}

/**
 * Splits rows in proportion to `shares`, label by label, keeping each text's rows together. The first
 * part holds every label. No part with a share is empty, given one text for each label and each other part.
 */
export function splitByText<E extends Example>(
  examples: readonly E[],
  shares: readonly number[],
  seed: number,
): E[][] {
  if (!shares[0] || !shares.every((share) => Number.isFinite(share) && share >= 0)) {
    throw new InputError(
      `Cannot split in shares ${shares.join(', ')}. Give numbers from 0, the first above 0.`,
    );
  }
  const groups = new Map<string, Group>();
  const groupOfRow = examples.map(({ text, label }) => {
    const key = textKey(text);
    const group = groups.get(key) ?? { labels: [], part: 0, pinned: false };
    groups.set(key, group);
    group.labels.push(label ?? '');
    return group;
  });
  const byKey = [...groups].sort(([a], [b]) => compare(a, b)).map(([, group]) => group);
  // Texts with the same labels are dealt in a run, so each part gets its share of those that mix labels.
  // Texts of one row come last, to even out what the larger ones leave.
  const order = shuffled(byKey, seededRandom('split', seed))
    .map((group) => ({ group, mix: group.labels.sort().join('\n') }))
    .sort((a, b) => b.group.labels.length - a.group.labels.length || compare(a.mix, b.mix))
    .map(({ group }) => group);
  deal(order, shares);
  fillEmptyParts(order, shares);
  return shares.map((_, part) => examples.filter((_, row) => groupOfRow[row]?.part === part));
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
    const sizes = shares.map((_, other) => groups.filter((group) => group.part === other).length);
    if (share === 0 || sizes[part] !== 0) continue;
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
  const [train = [], validation = [], test = []] = parts.map((rows) => rows.map(canonicalRow));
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
  };
}

export function canonicalRow({ text, entity, start, end, label }: Row): Row {
  return { text, entity, start, end, label };
}
