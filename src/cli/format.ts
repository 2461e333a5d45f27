import type { BehaviourScores } from '../evaluate/behaviour.js';
import type { Evaluation } from '../evaluate/evaluate.js';
import type { PredictionsEvaluation } from '../evaluate/evaluate-predictions.js';
import type { LabelMetrics, Metrics } from '../evaluate/metrics.js';
import { padColumns, printable } from '../report/text.js';

const fixed = (value: number): string => value.toFixed(3);

/** The first column is aligned left and the others right. */
export function table(rows: string[][]): string {
  const texts = rows.map((row) => row.map(printable));
  return padColumns(texts, (column) => column > 0)
    .map((row) => row.join('  '))
    .join('\n');
}

function headline({ count, accuracy, macroF1 }: Pick<Metrics, 'count' | 'accuracy' | 'macroF1'>): string {
  return `macro-F1 ${fixed(macroF1)}, accuracy ${fixed(accuracy)} on ${count} rows`;
}

export function formatMetrics(title: string, metrics: LabelMetrics): string {
  const { labels, perClass, confusion } = metrics;
  const scores = labels.map((label) => {
    const { precision, recall, f1, support } = perClass[label]!;
    return [label, ...[precision, recall, f1].map(fixed), String(support)];
  });
  return [
    `${title}: ${headline(metrics)}`,
    table([['', 'precision', 'recall', 'F1', 'rows'], ...scores]),
    table([
      ['true \\ predicted', ...labels],
      ...labels.map((label, row) => [label, ...confusion[row]!.map(String)]),
    ]),
  ].join('\n\n');
}

export function formatBehaviour({ all, ...checks }: BehaviourScores): string {
  const each = Object.entries(checks).map(([check, { accuracy }]) => `${check} ${fixed(accuracy)}`);
  return `Behaviour checks: accuracy ${fixed(all.accuracy)} on ${all.count} model-written rows\n  ${each.join(', ')}`;
}

/** Nothing for a single file. */
export function formatByFile(byFile?: Record<string, LabelMetrics>): string | undefined {
  const rows = Object.entries(byFile ?? {}).map(([file, { macroF1, accuracy, count }]) => [
    file,
    ...[macroF1, accuracy].map(fixed),
    String(count),
  ]);
  return byFile && table([['', 'macro-F1', 'accuracy', 'rows'], ...rows]);
}

export function formatEvaluation(
  evaluation: PredictionsEvaluation & Pick<Evaluation, 'byFile' | 'unnamed' | 'correlation' | 'cosine'>,
): string {
  const { conflicting, unnamed, correlation, cosine, setAside, crossEntropy, calibrationError, auc } =
    evaluation;
  const { endToEnd, endToEndF1 } = evaluation;
  const footer = [
    `Macro-F1's 95% interval, over the choice of texts: ${fixed(evaluation.interval.low)} to ${fixed(evaluation.interval.high)}`,
    crossEntropy !== null &&
      calibrationError !== null &&
      `Cross-entropy ${fixed(crossEntropy)}, calibration error ${fixed(calibrationError)}${auc === null ? '' : `, AUC ${fixed(auc)}`}`,
    conflicting && `Texts whose entities differ in label: ${headline(conflicting)}`,
    unnamed && `Entities that their text does not name: ${headline(unnamed)}`,
    cosine !== undefined &&
      `The model's score against the given ones: correlation ${correlation?.toFixed(3) ?? 'undefined'}, cosine ${cosine?.toFixed(3) ?? 'undefined'}`,
    endToEnd &&
      `Finding the entities: micro-F1 ${fixed(endToEndF1!)} (precision ${fixed(endToEnd.precision)}, recall ${fixed(endToEnd.recall)}; ` +
        `spans alone ${fixed(endToEnd.spanF1)}), with ${endToEnd.found} mentions found and ${endToEnd.marked} marked`,
    setAside.seen === null
      ? `Set aside: ${setAside.unusable} unusable rows. A bundle cannot tell which texts it has seen`
      : `Set aside: ${setAside.seen} rows whose texts the run has seen, ${setAside.unusable} unusable rows`,
  ];
  const parts = [
    formatMetrics('Evaluation', evaluation),
    formatByFile(evaluation.byFile),
    footer.filter(Boolean).join('\n'),
  ];
  return parts.filter(Boolean).join('\n\n');
}
