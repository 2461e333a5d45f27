import { groupBy } from '../base/group-by.js';
import type { Metrics, Outcome } from '../evaluate/metrics.js';
import { likeliest } from '../infer/engines/engine.js';
import { mean, sum } from '../stats/summary.js';
import { amount, type AxisEncoding, type Figure } from './figure.js';
import { formatNumber } from './tables.js';
import { drawnWidth } from './text.js';
import { COLOURS, INK } from './theme.js';

/** `subject` names the rows in the caption, as in "validation rows". */
export function confusionFigure(
  { labels, confusion }: Pick<Metrics, 'labels' | 'confusion'>,
  subject: string,
): Figure {
  const values = confusion.flatMap((row, truth) => {
    const support = sum(row);
    return row.map((count, predicted) => {
      const share = support === 0 ? 0 : count / support;
      const percent = support === 0 ? '' : formatNumber(share, { percent: true });
      return { truth, predicted, count, share, percent, ink: share > 0.6 ? 'white' : INK.text };
    });
  });
  const step = Math.max(44, Math.floor(228 / labels.length));
  const crowded = labels.some((label) => drawnWidth(label, 11) > step - 4);
  // Places stand for labels in the data, so that no label can be mistaken for a property or an expression.
  const axis = { labelExpr: 'labels[datum.value]', domain: false, ticks: false, labelPadding: 6 };
  const color = { field: 'ink', type: 'nominal', scale: null } as const;
  return {
    name: 'confusion-matrix',
    caption: `Confusion matrix of the ${subject}. Shades and percentages are shares of each true label.`,
    spec: {
      data: { values },
      params: [{ name: 'labels', value: labels }],
      width: { step },
      height: { step },
      encoding: {
        x: {
          field: 'predicted',
          type: 'ordinal',
          title: 'Predicted label',
          axis: { ...axis, labelAngle: crowded ? -40 : 0 },
        },
        y: { field: 'truth', type: 'ordinal', title: 'True label', axis },
      },
      layer: [
        {
          mark: { type: 'rect', stroke: 'white', strokeWidth: 2 },
          encoding: {
            fill: {
              field: 'share',
              type: 'quantitative',
              scale: { domain: [0, 1], range: ['#f1f6fa', '#004c7f'] },
              legend: null,
            },
          },
        },
        { mark: { type: 'text', dy: -7, fontSize: 14 }, encoding: { text: { field: 'count' }, color } },
        { mark: { type: 'text', dy: 9, fontSize: 10 }, encoding: { text: { field: 'percent' }, color } },
      ],
    },
  };
}

const RELIABILITY_BINS = 10;
const Z_95 = 1.959964;

interface ReliabilityBin {
  count: number;
  confidence: number;
  accuracy: number;
  /** Wilson's 95% interval of the accuracy. */
  low: number;
  high: number;
}

/** Outcomes by the probability of their likeliest label. A bin holds its upper edge, and empty ones are left out. */
export function reliabilityBins(outcomes: Outcome[]): ReliabilityBin[] {
  const confidenceOf = ({ probabilities }: Outcome): number => Math.max(...probabilities);
  const bins = groupBy(outcomes, (outcome) =>
    Math.min(RELIABILITY_BINS, Math.ceil(confidenceOf(outcome) * RELIABILITY_BINS)),
  );
  return [...bins.values()]
    .map((members) => {
      const count = members.length;
      const confidence = mean(members.map(confidenceOf));
      const accuracy =
        members.filter(({ truth, probabilities }) => likeliest(probabilities) === truth).length / count;
      const pull = Z_95 ** 2 / count;
      const centre = (accuracy + pull / 2) / (1 + pull);
      const reach = Math.sqrt(pull * (accuracy * (1 - accuracy) + pull / 4)) / (1 + pull);
      return { count, confidence, accuracy, low: centre - reach, high: centre + reach };
    })
    .sort((a, b) => a.confidence - b.confidence);
}

export function reliabilityFigure(outcomes: Outcome[], subject: string): Figure {
  const bins = reliabilityBins(outcomes);
  const least = Math.floor(Math.min(0.5, ...bins.map(({ confidence }) => confidence - 0.02)) * 10) / 10;
  const x: AxisEncoding = {
    ...amount('confidence', 'Probability of the predicted label'),
    scale: { domain: [least, 1] },
  };
  const y: AxisEncoding = { ...amount('accuracy', 'Accuracy'), scale: { domain: [0, 1] } };
  return {
    name: 'reliability',
    caption:
      `Reliability on the ${subject}, in bins of 0.1, with each bin's count and 95% Wilson interval. ` +
      'Below the dashed line, the model is surer than it should be.',
    spec: {
      data: { values: bins },
      encoding: { x, y },
      layer: [
        {
          data: { values: [least, 1].map((value) => ({ confidence: value, accuracy: value })) },
          mark: { type: 'line', color: COLOURS.grey, strokeDash: [4, 3], strokeWidth: 1 },
        },
        {
          mark: { type: 'rule', color: COLOURS.blue, opacity: 0.45, strokeWidth: 1.5 },
          encoding: { y: { ...y, field: 'low' }, y2: { field: 'high' } },
        },
        { mark: 'line' },
        { mark: 'point' },
        {
          mark: { type: 'text', color: INK.muted, fontSize: 10 },
          encoding: { y: { value: -9 }, text: { field: 'count' } },
        },
      ],
    },
  };
}
