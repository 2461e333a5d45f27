import { amount, type AxisEncoding, type Figure } from '../../report/figure.js';
import { COLOURS, INK, PLOT_WIDTH } from '../../report/theme.js';
import type { Interval } from '../../stats/interval.js';

/** Arms of a grid differ at the ends of their names, which must not be cut off. */
export const WHOLE_NAMES = { labelLimit: 0 };
/** In characters. Two of these fit across a figure. */
const SHORT_NAME = 30;
/** In pixels, between the lines' points at one place, so that their intervals do not hide each other. */
const DODGE = 5;

export interface Line {
  label: string;
  points: (Interval & { at: number })[];
}

interface LineChart {
  name: string;
  caption: string;
  xTitle: string;
  yTitle: string;
  /** Drawn as a level line. */
  reference?: { label: string; value: number };
  domain?: [number, number];
}

/** Estimates and their intervals along a log scale; nothing if there is no point. */
export function lineFigures(
  lines: Line[],
  { name, caption, xTitle, yTitle, reference, domain }: LineChart,
): Figure[] {
  const drawn = lines.filter(({ points }) => points.length > 0);
  if (!drawn.some(({ points }) => points.some(({ at }) => at > 0))) return [];
  const ticks = [...new Set(drawn.flatMap(({ points }) => points.map(({ at }) => at)))].sort((a, b) => a - b);
  const logs = ticks.filter((at) => at > 0).map(Math.log10);
  // A log scale has no place for 0, so it stands apart on the left, joined by a dotted line.
  const gap = Math.max(0.5, (logs.at(-1)! - logs[0]!) / 4);
  const placeOf = (at: number): number => (at > 0 ? Math.log10(at) : logs[0]! - gap);
  const places = ticks.map(placeOf);
  const dodge = (DODGE * (places.at(-1)! - places[0]!)) / PLOT_WIDTH;
  const values = drawn.flatMap(({ label, points }, line) =>
    points
      .toSorted((a, b) => a.at - b.at)
      .map(({ at, estimate, low, high }, order, [first]) => ({
        ...{ label, at, estimate, low, high },
        place: placeOf(at) + dodge * (line - (drawn.length - 1) / 2),
        bridge: first!.at === 0 && order < 2,
      })),
  );
  const x: AxisEncoding = {
    ...amount('place', `${xTitle} (log scale)`),
    scale: { zero: false, nice: false, padding: 14 },
    axis: {
      values: places,
      labelExpr: `${JSON.stringify(ticks.map(String))}[indexof(${JSON.stringify(places)}, datum.value)]`,
      labelOverlap: 'greedy',
    },
  };
  const y: AxisEncoding = {
    ...amount('estimate', yTitle),
    scale: domain ? { domain, clamp: true } : { zero: false, padding: 10 },
  };
  const scale = { domain: drawn.map(({ label }) => label) };
  const legend = { ...WHOLE_NAMES, columns: scale.domain.some(({ length }) => length > SHORT_NAME) ? 1 : 2 };
  const color = { field: 'label', type: 'nominal', title: null, scale, legend } as const;
  const stroke = { ...color, legend: null };
  const level = { values: reference ? [{ label: reference.label, estimate: reference.value }] : [] };
  const spec: Figure['spec'] = {
    data: { values },
    layer: [
      { data: level, mark: { type: 'rule', color: COLOURS.grey, strokeDash: [4, 3] }, encoding: { y } },
      {
        data: level,
        mark: { type: 'text', color: INK.muted, align: 'left', x: 'width', dx: 4 },
        encoding: { y, text: { field: 'label' } },
      },
      {
        mark: { type: 'rule', opacity: 0.5, strokeWidth: 1.25 },
        encoding: { x, y: { ...y, field: 'low' }, y2: { field: 'high' }, stroke },
      },
      {
        transform: [{ filter: 'datum.bridge' }],
        mark: { type: 'line', strokeDash: [2, 3] },
        encoding: { x, y, stroke },
      },
      { transform: [{ filter: 'datum.at > 0' }], mark: 'line', encoding: { x, y, stroke } },
      { mark: 'point', encoding: { x, y, color, shape: color } },
    ],
    resolve: { legend: { stroke: 'independent' } },
  };
  return [{ name, caption, spec }];
}
