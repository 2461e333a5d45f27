import { groupBy } from '../../base/group-by.js';
import { amount, type AxisEncoding, type Figure } from '../../report/figure.js';
import { COLOURS } from '../../report/theme.js';
import type { Interval } from '../../stats/interval.js';
import type { Analysis, Question, Standing } from '../analysis/analysis.js';
import { labeller } from '../labels.js';
import type { Arm } from '../sweep-folder.js';
import { curveLabels, hasSizes } from './cross-tables.js';
import { type Line, lineFigures, WHOLE_NAMES } from './lines.js';
import { labelsOf } from './tables.js';

/** More could not be told apart. */
const MAX_CURVES = 6;
const NO_GAIN = { estimate: 0, low: 0, high: 0 };

interface Curve {
  label: string;
  points: { at: number; standing: Standing }[];
}

/** Of too many curves, those that do best on validation. */
function bestCurves(curves: Curve[]): Curve[] {
  const best = ({ points }: Curve): number =>
    Math.max(...points.map(({ standing }) => standing.validationMacroF1));
  const drawn = curves.filter(({ points }) => points.length > 1);
  const kept = drawn.toSorted((a, b) => best(b) - best(a)).slice(0, MAX_CURVES);
  return drawn.filter((curve) => kept.includes(curve));
}

function linesOf(curves: Curve[], valueOf: (standing: Standing) => Interval | null): Line[] {
  return curves.map(({ label, points }) => ({
    label,
    points: points.flatMap(({ at, standing }) => {
      const value = valueOf(standing);
      return value ? { at, ...value } : [];
    }),
  }));
}

/** Arms that differ only in λ. */
function lambdaCurves(arms: Arm[], { standings }: Analysis): Curve[] {
  const weighted = groupBy(
    arms.filter(({ lambda }) => lambda > 0),
    ({ name }) => name.replace(/ ?λ=\S+/, ''),
  );
  const labelOf = labeller([...weighted.keys()]);
  return [...weighted].map(([name, own]) => ({
    label: labelOf(name),
    points: [...arms.filter(({ id }) => id === own[0]!.lossControl), ...own].flatMap(
      ({ id, lambda, lexiconSha256 }) =>
        standings
          .filter(({ arm }) => arm === id)
          .map((standing) => ({
            at: lambda,
            // A control that reads no dictionary is shared, and its attention may be on another's words.
            standing:
              lexiconSha256 === own[0]!.lexiconSha256 ? standing : { ...standing, attentionMass: null },
          })),
    ),
  }));
}

const barsOf = ({ standings }: Analysis): string =>
  `Bars are 95% intervals over texts${standings.some(({ seeds }) => seeds.length > 1) ? ' and seeds' : ', for one seed'}.`;

const inPoints = ({ estimate, low, high }: Interval): Interval => ({
  estimate: 100 * estimate,
  low: 100 * low,
  high: 100 * high,
});

/** Macro-F1 and attention mass against λ; none if no arm was run at two values of it. */
export function lambdaFigures(arms: Arm[], analysis: Analysis): Figure[] {
  const { part, uniformAttention } = analysis;
  const curves = bestCurves(lambdaCurves(arms, analysis));
  const isPaired = curves.every(({ points }) =>
    points.every(({ at, standing }) => at === 0 || standing.lossGain),
  );
  const scores = isPaired
    ? {
        caption: `Each model's macro-F1 on the ${part} rows, less its own at λ = 0 with the same seed. ${barsOf(analysis)}`,
        yTitle: `Change in ${part} macro-F1, in points`,
        reference: { label: '', value: 0 },
      }
    : {
        caption: `Macro-F1 on the ${part} rows against λ, with no run at λ = 0 to pair it with. ${barsOf(analysis)}`,
        yTitle: `Macro-F1, ${part}`,
      };
  const xTitle = 'Weight of the dictionary loss, λ';
  return [
    ...lineFigures(
      linesOf(curves, ({ lossGain, macroF1 }) => (isPaired ? inPoints(lossGain ?? NO_GAIN) : macroF1)),
      { name: 'f1-by-lambda', xTitle, ...scores },
    ),
    ...lineFigures(
      linesOf(curves, ({ attentionMass }) => attentionMass),
      {
        name: 'attention-by-lambda',
        caption: `The semantic channel's attention on words of each arm's real dictionary, in the ${part} rows that have one. ${barsOf(analysis)}`,
        xTitle,
        yTitle: 'Attention on dictionary words',
        reference: uniformAttention === null ? undefined : { label: 'uniform', value: uniformAttention },
        domain: [0, 1],
      },
    ),
  ];
}

/** Macro-F1 against the number of training rows; none unless the sweep has several. */
export function learningCurveFigures(analysis: Analysis): Figure[] {
  if (!hasSizes(analysis)) return [];
  const { part, standings } = analysis;
  const labels = curveLabels(standings);
  const curves = [...groupBy(standings, ({ name }) => labels.get(name)!)].map(([label, own]) => ({
    label,
    points: own.map((standing) => ({ at: standing.trainingRows, standing })),
  }));
  return lineFigures(
    linesOf(bestCurves(curves), ({ macroF1 }) => macroF1),
    {
      name: 'learning-curve',
      caption: `Macro-F1 on the ${part} rows against the number of training rows. ${barsOf(analysis)} Models share their rows, so paired differences can be surer than the bars suggest.`,
      xTitle: 'Training rows',
      yTitle: `Macro-F1, ${part}`,
    },
  );
}

export function differencesFigure({ name, question, comparisons }: Question, analysis: Analysis): Figure {
  const [{ part }, labelOf] = [analysis, labelsOf(analysis)];
  const values = comparisons.map((comparison) => ({ arm: labelOf(comparison.arm), ...inPoints(comparison) }));
  const x: AxisEncoding = {
    ...amount('estimate', `Difference in ${part} macro-F1, in points`),
    scale: { padding: 8 },
  };
  const y: AxisEncoding = {
    field: 'arm',
    type: 'nominal',
    title: null,
    sort: null,
    axis: { ...WHOLE_NAMES, ticks: false, domain: false, labelPadding: 8 },
  };
  return {
    name: `differences-${name}`,
    caption: `${question} Each arm less its control, with 95% intervals that hold together.`,
    spec: {
      data: { values },
      height: { step: 22 },
      layer: [
        {
          data: { values: [{ estimate: 0 }] },
          mark: { type: 'rule', color: COLOURS.grey, strokeDash: [4, 3] },
          encoding: { x },
        },
        {
          mark: { type: 'rule', color: COLOURS.blue, strokeWidth: 1.5 },
          encoding: { x: { ...x, field: 'low' }, x2: { field: 'high' }, y },
        },
        { mark: 'point', encoding: { x, y } },
      ],
    },
  };
}
