import { groupBy } from '../../../base/group-by.js';
import type { Dataset, Example } from '../../../data/rows/example.js';
import { toUnits } from '../../../data/text/long-texts.js';
import { spellingKey } from '../../../data/text/same-text.js';
import { codePointLength } from '../../../data/text/spans.js';
import { firstFrom } from '../../../stats/sorted.js';
import { hashesOf } from '../holdout.js';
import { type Finding, labelCounts, type Spread, spreadOf } from './findings.js';

/** What a file shows without a tokenizer. */
export interface RowReport {
  /** Different texts, compared as a split compares them. */
  texts: number;
  /** Rows that can be used, one for each labelled entity. */
  entities: number;
  labels: Record<string, number>;
  /** Texts whose rows differ in label. */
  mixedTexts: number;
  /** Rows with the text and target of an earlier row. */
  repeats: number;
  /** The repeats whose label is not that row's. */
  conflicts: number;
  /** The length of a text, in code points. */
  characters: Spread;
}

/** Gives keys that are equal for the same target in two copies of a text, which may be spaced differently. */
function targetKeys(): (example: Example) => string {
  const spaces = new Map<string, number[]>();
  return ({ text, entity = '', spans }) => {
    if (!spaces.has(text))
      spaces.set(
        text,
        Array.from(text.matchAll(/\s/g), ({ index }) => index),
      );
    const start = toUnits(text, spans[0]!.start);
    return `${start - firstFrom(spaces.get(text)!, start)} ${spans.length} ${spellingKey(entity)}`;
  };
}

type Located = Dataset['examples'][number];

/** Each later copy of a row among those of one text, with the first. */
function repeatsAmong(rows: Located[]): [Located, Located][] {
  // Most texts name each entity once, and need no closer look.
  if (new Set(rows.map(({ entity = '' }) => spellingKey(entity))).size === rows.length) return [];
  return [...groupBy(rows, targetKeys()).values()].flatMap(([first, ...later]) =>
    later.map((row): [Located, Located] => [row, first!]),
  );
}

function describeRepeat(file: string, { place, label }: Located, first: Located): Finding {
  if (label === first.label) return { kind: 'repeat', file, place, cause: `it repeats ${first.place}` };
  const cause = `it is ${label}, but the same text and target are ${first.label} at ${first.place}`;
  return { kind: 'conflict', file, place, cause };
}

export function checkRows(dataset: Dataset, labels: string[]): { report: RowReport; findings: Finding[] } {
  const { file, examples } = dataset;
  const hashes = hashesOf(dataset);
  let row = 0;
  const texts = [...groupBy(examples, () => hashes[row++]).values()];
  const ofSeveralRows = texts.filter((rows) => rows.length > 1);
  const findings = ofSeveralRows
    .flatMap(repeatsAmong)
    .sort(([a], [b]) => a.index - b.index)
    .map(([row, first]) => describeRepeat(file, row, first));
  const report = {
    texts: texts.length,
    entities: examples.length,
    labels: labelCounts(examples, labels),
    mixedTexts: ofSeveralRows.filter((rows) => rows.some(({ label }) => label !== rows[0]!.label)).length,
    repeats: findings.length,
    conflicts: findings.filter(({ kind }) => kind === 'conflict').length,
    characters: spreadOf(texts.map(([first]) => codePointLength(first!.text))),
  };
  return { report, findings };
}
