import type { Dataset } from '../../data/example.js';
import { findMisspelling } from '../../data/labels.js';

/** More is almost surely a column of ids or names taken for the labels. */
const MAX_LABELS = 256;

export function slipRefusal({ file, examples }: Dataset, labels: string[]): string | undefined {
  const slip = findMisspelling(labels);
  if (!slip) return undefined;
  const { place } = examples.find(({ label }) => label === slip.wrong)!;
  return `${file}, ${place}: the label "${slip.wrong}" looks like a slip for "${slip.right}". Correct it, or give that class a more distinct name.`;
}

export function labelCountRefusal({ file }: Dataset, labels: string[]): string | undefined {
  if (labels.length >= 2 && labels.length <= MAX_LABELS) return undefined;
  const found =
    labels.length < 2 ? `every row has the label "${labels[0]}"` : `it has ${labels.length} different labels`;
  return `${file}: ${found}, but training needs from 2 to ${MAX_LABELS}. Check the label column.`;
}
