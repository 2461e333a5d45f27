import type { Span } from '../data/rows/example.js';
import { codePointLength, sliceCodePoints } from '../data/text/spans.js';
import { type LabelMetrics, type Outcome } from '../evaluate/metrics.js';
import { likeliest } from '../infer/engines/engine.js';
import { type StyledCell, type Table, tabulate } from './tables.js';

export interface ScoredRow extends Outcome {
  text: string;
  /** Absent where the whole text is the target. */
  entity?: string;
  spans: Span[];
  /** Only in a run of several files. */
  file?: string;
}

export function labelScoresTable({ labels, perClass }: LabelMetrics, subject: string): Table {
  return {
    name: 'labels',
    caption: `Scores on the ${subject}, by label`,
    ...tabulate(labels, [
      ['Label', (label) => label],
      ['Rows', (label) => perClass[label]!.support],
      [{ header: 'Precision', digits: 3 }, (label) => perClass[label]!.precision],
      [{ header: 'Recall', digits: 3 }, (label) => perClass[label]!.recall],
      [{ header: 'F1', digits: 3 }, (label) => perClass[label]!.f1],
    ]),
  };
}

/** In characters. CSV keeps the whole text. */
const EXCERPT_LENGTH = 280;
const SHOWN_ERRORS = 15;

function excerpt({ text, entity, spans }: ScoredRow): StyledCell {
  const length = codePointLength(text);
  const start = Math.max(0, Math.min((spans[0]?.start ?? 0) - EXCERPT_LENGTH / 2, length - EXCERPT_LENGTH));
  const end = Math.min(length, start + EXCERPT_LENGTH);
  const [before, after] = [start > 0 ? '…' : '', end < length ? '…' : ''];
  const moved = (offset: number): number => Math.min(offset, end) - start + before.length;
  const shown = entity === undefined ? [] : spans.filter((span) => span.start < end);
  return {
    value: text,
    text: before + sliceCodePoints(text, { start, end }) + after,
    marks: shown.map((span) => ({ start: moved(span.start), end: moved(span.end) })),
  };
}

export function confidentErrorsTable(labels: string[], rows: ScoredRow[], subject: string): Table {
  const errors = rows
    .map((row) => ({
      row,
      predicted: likeliest(row.probabilities),
      confidence: Math.max(...row.probabilities),
    }))
    .filter(({ row, predicted }) => predicted !== row.truth)
    .sort((a, b) => b.confidence - a.confidence);
  const named = rows.some(({ entity }) => entity !== undefined);
  return {
    name: 'confident-errors',
    caption: `The most confident errors on the ${subject}`,
    ...tabulate(errors.slice(0, SHOWN_ERRORS), [
      [{ header: 'Text', prose: true }, ({ row }) => excerpt(row)],
      named && ['Entity', ({ row }) => row.entity],
      ['Label', ({ row }) => labels[row.truth]],
      ['Predicted', ({ predicted }) => labels[predicted]],
      [{ header: 'Probability', digits: 4 }, ({ confidence }) => confidence],
    ]),
    notes: [
      `${Math.min(SHOWN_ERRORS, errors.length)} of ${errors.length} errors. A confident error can be a mistake in the label.`,
    ],
  };
}
