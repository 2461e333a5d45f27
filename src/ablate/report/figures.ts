import { groupBy } from '../../base/group-by.js';
import { amount, type AxisEncoding, type Figure } from '../../report/figure.js';
import { COLOURS, INK } from '../../report/theme.js';
import type { Interval } from '../../stats/interval.js';
import type { Analysis, Question, Standing } from '../analysis/analysis.js';
import type { Arm } from '../sweep-folder.js';

/** More could not be told apart. */
const MAX_CURVES = 6;
/** Arms of a grid differ at the ends of their names, which must not be cut off. */
const WHOLE_NAMES = { labelLimit: 0 };
/** In characters. Three of these fit across a figure. */
const SHORT_NAME = 20;

interface Curve {
  label: string;
  points: { lambda: number; standing: Standing }[];
}

/** Arms that differ only in λ. Of too many curves, those that do best on validation. */
function curvesOf(arms: Arm[], { standings }: Analysis): Curve[] {
  const weighted = arms.filter(({ lambda }) => lambda > 0);
  const curves = [...groupBy(weighted, ({ name }) => name.replace(/ ?λ=\S+/, ''))].map(([label, own]) => ({
    label,
    points: [...arms.filter(({ id }) => id === own[0]!.lossControl), ...own].flatMap(
      ({ id, lambda, lexiconSha256 }) =>
        standings
          .filter(({ arm }) => arm === id)
          .map((standing) => ({
            lambda,
            // A control that reads no dictionary is shared, and its attention may be on another's words.
            standing:
              lexiconSha256 === own[0]!.lexiconSha256 ? standing : { ...standing, attentionMass: null },
          })),
    ),
  }));
  const best = ({ points }: Curve): number =>
    Math.max(...points.map(({ standing }) => standing.validationMacroF1));
  const drawn = curves.filter(({ points }) => points.length > 1);
  const kept = drawn.toSorted((a, b) => best(b) - best(a)).slice(0, MAX_CURVES);
  return drawn.filter((curve) => kept.includes(curve));
}

interface LambdaChart {
  name: string;
  caption: string;
  title: string;
  valueOf: (standing: Standing) => Interval | null;
  /** Drawn as a level line. */
  reference?: { label: string; value: number };
  domain?: [number, number];
}

function lambdaFigure(
  curves: Curve[],
  { name, caption, title, valueOf, reference, domain }: LambdaChart,
): Figure[] {
  const lambdas = [...new Set(curves.flatMap(({ points }) => points.map(({ lambda }) => lambda)))].sort(
    (a, b) => a - b,
  );
  const logs = lambdas.filter((lambda) => lambda > 0).map(Math.log10);
  // A log scale has no place for 0, so it stands apart on the left, joined by a dotted line.
  const gap = Math.max(0.5, (logs.at(-1)! - logs[0]!) / 4);
  const placeOf = (lambda: number): number => (lambda > 0 ? Math.log10(lambda) : logs[0]! - gap);
  const values = curves.flatMap(({ label, points }) =>
    points
      .toSorted((a, b) => a.lambda - b.lambda)
      .flatMap(({ lambda, standing }, order) => {
        const value = valueOf(standing);
        return value
          ? { label, lambda, place: placeOf(lambda), ...value, bridge: points[0]!.lambda === 0 && order < 2 }
          : [];
      }),
  );
  if (values.length === 0) return [];
  const places = lambdas.map(placeOf);
  const x: AxisEncoding = {
    ...amount('place', 'λ (log scale)'),
    scale: { zero: false, nice: false, padding: 14 },
    axis: {
      values: places,
      labelExpr: `${JSON.stringify(lambdas.map(String))}[indexof(${JSON.stringify(places)}, datum.value)]`,
      labelOverlap: 'greedy',
    },
  };
  const y: AxisEncoding = {
    ...amount('estimate', title),
    scale: domain ? { domain } : { zero: false, padding: 10 },
  };
  const scale = { domain: [...new Set(values.map(({ label }) => label))] };
  const legend = { ...WHOLE_NAMES, columns: scale.domain.some(({ length }) => length > SHORT_NAME) ? 1 : 3 };
  const color = { field: 'label', type: 'nominal', title: null, scale, legend } as const;
  const level = { values: reference ? [{ label: reference.label, estimate: reference.value }] : [] };
  const spec: Figure['spec'] = {
    data: { values },
    layer: [
      {
        mark: { type: 'area', opacity: 0.3 / (1 + curves.length) },
        encoding: { x, y: { ...y, field: 'low' }, y2: { field: 'high' }, fill: { ...color, legend: null } },
      },
      { data: level, mark: { type: 'rule', color: COLOURS.grey, strokeDash: [4, 3] }, encoding: { y } },
      {
        data: level,
        mark: { type: 'text', color: INK.muted, align: 'left', x: 'width', dx: 4, lineBreak: ' ' },
        encoding: { y, text: { field: 'label' } },
      },
      {
        transform: [{ filter: 'datum.bridge' }],
        mark: { type: 'line', strokeDash: [2, 3] },
        encoding: { x, y, stroke: { ...color, legend: null } },
      },
      {
        transform: [{ filter: 'datum.lambda > 0' }],
        mark: 'line',
        encoding: { x, y, stroke: { ...color, legend: null } },
      },
      { mark: 'point', encoding: { x, y, color, shape: color } },
    ],
    resolve: { legend: { fill: 'independent', stroke: 'independent' } },
  };
  return [{ name, caption, spec }];
}

/** Macro-F1 and attention mass against λ; none if no arm was run at two values of it. */
export function lambdaFigures(arms: Arm[], analysis: Analysis): Figure[] {
  const { part, standings, questions, uniformAttention } = analysis;
  const curves = curvesOf(arms, analysis);
  const control = questions.find(({ name }) => name === 'dictionary')?.chosen?.control;
  const without = standings.find(({ name }) => name === control);
  const bands = `Bands are 95% intervals over texts${standings.some(({ seeds }) => seeds.length > 1) ? ' and seeds' : ', for one seed'}.`;
  const charts: LambdaChart[] = [
    {
      name: 'f1-by-lambda',
      caption: `Macro-F1 on the ${part} rows against λ. ${bands} All arms share the texts, so paired differences can be surer than the bands suggest.`,
      title: `Macro-F1, ${part}`,
      valueOf: ({ macroF1 }) => macroF1,
      reference: without && { label: without.name, value: without.macroF1.estimate },
    },
    {
      name: 'attention-by-lambda',
      caption: `The semantic channel's attention on words of each arm's real dictionary, in the ${part} rows that have one. ${bands}`,
      title: 'Attention on dictionary words',
      valueOf: ({ attentionMass }) => attentionMass,
      reference:
        uniformAttention === null ? undefined : { label: 'uniform attention', value: uniformAttention },
      domain: [0, 1],
    },
  ];
  return charts.flatMap((chart) => lambdaFigure(curves, chart));
}

export function differencesFigure({ name, question, comparisons }: Question, { part }: Analysis): Figure {
  const values = comparisons.map(({ arm, estimate, low, high }) => ({
    arm,
    estimate: 100 * estimate,
    low: 100 * low,
    high: 100 * high,
  }));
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
