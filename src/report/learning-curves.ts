import { cut } from '../base/lists.js';
import type { LogLine } from '../evaluate/run-lines.js';
import type { LossName } from '../events.js';
import { LOSS_TERMS } from '../losses/losses.js';
import { mean } from '../stats/summary.js';
import { amount, type AxisEncoding, colourBy, type Figure } from './figure.js';
import { COLOURS, INK } from './theme.js';

type Point = [epoch: number, value: number];

interface Chart {
  name: string;
  caption: string;
  title: string;
  series: Record<string, Point[]>;
  zero: boolean;
}

/** More would hide the trend and swell the file. */
const MAX_POINTS = 200;
/** A series with no more than this has its points marked. */
const FEW_POINTS = 30;

/** Means of neighbours, where there are too many to draw. */
function thinned(points: Point[]): Point[] {
  const size = Math.ceil(points.length / MAX_POINTS);
  return cut(points, size).map((near) => [
    mean(near.map(([epoch]) => epoch)),
    mean(near.map(([, value]) => value)),
  ]);
}

/** Out to twentieths, so that a change in the fourth decimal does not fill the figure. */
function scoreRange(scores: number[]): [number, number] {
  return [
    Math.max(0, Math.floor(20 * Math.min(...scores) - 0.1) / 20),
    Math.min(1, Math.ceil(20 * Math.max(...scores) + 0.1) / 20),
  ];
}

function curveFigure(
  { name, caption, title, series, zero }: Chart,
  lastEpoch: number,
  bestEpoch?: number,
): Figure[] {
  const drawn = Object.entries(series).filter(([, points]) => points.length > 0);
  if (drawn.length === 0) return [];
  const values = drawn.flatMap(([label, points]) =>
    thinned(points).map(([epoch, value]) => ({ label, epoch, value, marked: points.length <= FEW_POINTS })),
  );
  const labels = drawn.map(([label]) => label);
  const x: AxisEncoding = {
    ...amount('epoch', 'Epoch'),
    scale: { domain: [0, lastEpoch], nice: false },
    axis: { format: '~g', ...(lastEpoch >= 2 && { tickMinStep: 1 }) },
  };
  const y: AxisEncoding = {
    ...amount('value', title),
    scale: zero ? { zero } : { domain: scoreRange(values.map(({ value }) => value)), nice: false },
  };
  const color = { ...colourBy('label', labels), ...(Object.keys(series).length === 1 && { legend: null }) };
  const best = bestEpoch === undefined ? [] : [{ epoch: bestEpoch }];
  const spec: Figure['spec'] = {
    data: { values },
    layer: [
      {
        data: { values: best },
        mark: { type: 'rule', color: COLOURS.grey, strokeDash: [4, 3] },
        encoding: { x },
      },
      {
        data: { values: best },
        mark: { type: 'text', text: 'best', color: INK.muted, align: 'right', dx: -4, y: 6 },
        encoding: { x },
      },
      { mark: 'line', encoding: { x, y, color } },
      // Shapes keep the series apart in black and white.
      { transform: [{ filter: 'datum.marked' }], mark: 'point', encoding: { x, y, color, shape: color } },
    ],
  };
  return [{ name, caption, spec }];
}

/** The figures that the log has lines for. */
export function learningCurves(log: LogLine[]): Figure[] {
  const training = log.filter((line) => line.type === 'train');
  const validation = log.filter((line) => line.type === 'validation');
  const points = <Line extends LogLine>(lines: Line[], value: (line: Line) => number): Point[] =>
    lines.map((line) => [line.epoch, value(line)]);
  const [first, ...others] = LOSS_TERMS.map(([name, { figure }]): Chart => {
    const values = points(training, (line) => line[name] ?? 0);
    const series = { Training: values.some(([, value]) => value > 0) ? values : [] };
    // Validation measures no other term.
    const checked = name === 'crossEntropy' && { Validation: points(validation, (line) => line[name]) };
    return { ...figure!, series: { ...series, ...checked }, zero: true };
  });
  const ownNames = Object.keys(training[0] ?? {}).filter(
    (name): name is LossName => name.endsWith('Loss') && !LOSS_TERMS.some(([builtIn]) => builtIn === name),
  );
  const charts: Chart[] = [
    first!,
    {
      name: 'validation-scores',
      caption: 'Scores on the validation rows. The dashed line marks the best checkpoint.',
      title: 'Validation score',
      series: {
        'Macro-F1': points(validation, (line) => line.macroF1),
        Accuracy: points(validation, (line) => line.accuracy),
      },
      zero: false,
    },
    ...others,
    {
      name: 'own-losses',
      caption: `The added terms of the loss, before they are weighted: ${ownNames.join(', ')}.`,
      title: 'Added loss',
      series: Object.fromEntries(ownNames.map((name) => [name, points(training, (line) => line[name] ?? 0)])),
      zero: true,
    },
  ];
  const bestEpoch = validation.findLast((line) => line.best)?.epoch;
  return charts.flatMap((chart) => curveFigure(chart, log.at(-1)?.epoch ?? 0, bestEpoch));
}
