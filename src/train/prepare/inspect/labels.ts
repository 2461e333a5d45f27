import { counted } from '../../../base/counted.js';
import { quoted } from '../../../base/lists.js';
import type { Dataset } from '../../../data/rows/example.js';
import { findMisspelling, labelKey, SENTIMENT_LABELS } from '../../../data/rows/labels.js';
import { firstPlaces } from '../../../data/rows/notes.js';
import type { Reading } from '../../../data/rows/reading-settings.js';
import { labelCounts } from './findings.js';

/** More is almost surely a column of ids or names taken for the labels. */
const MAX_LABELS = 256;
/** What a labeller writes for a row that is not done, or a spreadsheet for a formula that failed. */
const PLACEHOLDER = /\?$|^#.+!$|^(tb[acd]|to ?do|skip(ped)?)$/;
/** Of the rows. Beside sentiments, a rarer label is more likely a remark than a class. */
const LEAST_SHARE = 0.01;

function slipRefusal({ file, examples }: Dataset, labels: string[]): string | undefined {
  const slip = findMisspelling(labels);
  if (!slip) return undefined;
  const { place } = examples.find(({ label }) => label === slip.wrong)!;
  return `${file}, ${place}: the label "${slip.wrong}" looks like a slip for "${slip.right}". Correct it, or give that class a more distinct name.`;
}

/** One such row would make a class that counts in macro-F1 as much as any, and leave every `score` null. */
function strayRefusal({ file, examples }: Dataset, labels: string[], reading: Reading): string | undefined {
  if (!labels.includes('positive') || !labels.includes('negative')) return undefined;
  const meant = new Set([...SENTIMENT_LABELS, ...Object.values(reading.labels ?? {}).map(labelKey)]);
  const counts = labelCounts(examples, labels);
  const isStray = (label: string): boolean =>
    !meant.has(labelKey(label)) &&
    (PLACEHOLDER.test(labelKey(label)) || counts[label]! < LEAST_SHARE * examples.length);
  const strays = new Set(labels.filter(isStray));
  if (strays.size === 0) return undefined;
  const rows = examples.filter(({ label }) => strays.has(label!));
  return (
    `${file}: ${[...strays].slice(0, 5).map(quoted).join(', ')} would be learnt beside the sentiments, from ${counted(rows.length, 'row')} (${firstPlaces(rows, 10)}). ` +
    'Label or remove those rows. To keep such a class, name it with --labels NAME=NAME.'
  );
}

function labelCountRefusal({ file }: Dataset, labels: string[]): string | undefined {
  if (labels.length >= 2 && labels.length <= MAX_LABELS) return undefined;
  const found =
    labels.length < 2 ? `every row has the label "${labels[0]}"` : `it has ${labels.length} different labels`;
  return `${file}: ${found}, but training needs from 2 to ${MAX_LABELS}. Check the label column.`;
}

/** Why no new model should have these labels. */
export function labelRefusals(dataset: Dataset, labels: string[], reading: Reading): string[] {
  return [
    slipRefusal(dataset, labels) ?? strayRefusal(dataset, labels, reading),
    labelCountRefusal(dataset, labels),
  ].filter((refusal) => refusal !== undefined);
}
