import { quoted } from '../../base/lists.js';
import { type Fields, isObject } from '../../io/table/entry.js';

/** The fields in which tools say that an answer is not to be used, though they export it with its label. */
const REJECTIONS = Object.entries({
  // Prodigy.
  answer: /^(reject|ignore)$/,
  // Argilla.
  status: /^discarded$/i,
  // Mechanical Turk.
  AssignmentStatus: /^rejected$/i,
  // Label Studio.
  last_action: /^(rejected|skipped)$/,
});

/** Label Studio keeps every review. An annotation that was revised after its last one is a new answer. */
function failedReview({ reviews, last_action }: Fields): boolean {
  if (!Array.isArray(reviews) || last_action === 'updated') return false;
  const inOrder = reviews.filter(isObject).sort((a, b) => Number(a.id) - Number(b.id));
  return inOrder.at(-1)?.accepted === false;
}

/** Why the label of a row, a span or an annotation is not to be used, if its fields say so. */
export function rejectionOf(fields: Fields): string | undefined {
  for (const [name, pattern] of REJECTIONS) {
    const value = fields[name];
    if (typeof value === 'string' && pattern.test(value)) return `its ${name} is ${quoted(value)}`;
  }
  return failedReview(fields) ? 'a reviewer rejected it' : undefined;
}
