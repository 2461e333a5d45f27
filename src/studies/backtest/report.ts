import { counted } from '../../base/counted.js';
import { amount, colourBy, type Figure } from '../../report/figure.js';
import type { NumberFormat, Table, TableCell } from '../../report/tables.js';
import { COLOURS } from '../../report/theme.js';
import type { Report } from '../../report/write.js';
import { droppedSection } from '../dropped.js';
import type { Performance, Returns } from './metrics.js';
import type { BacktestResult } from './results.js';
import type { Strategy } from './settings.js';

const percent = (share: number): string => `${Number((100 * share).toPrecision(6))}%`;

function describeStrategy(strategy: Strategy): string {
  const { signal, threshold, window, fraction, hold, sizing, maxPosition, cost, slippage, stopLoss } =
    strategy;
  const rule = {
    threshold: `Scores beyond ±${threshold}`,
    zscore: `Z-scores over ${window} scores beyond ±${threshold}`,
    rank: `The top and bottom ${percent(fraction)} by rank`,
  }[signal];
  const parts = [
    rule,
    hold !== undefined && `held for ${counted(hold, 'day')}`,
    sizing === 'equal' ? 'equal sizes' : `sized by ${sizing}`,
    maxPosition < 1 && `at most ${percent(maxPosition)} a firm`,
    stopLoss !== undefined && `stop-loss ${percent(stopLoss)}`,
    `cost ${percent(cost)}`,
    `slippage ${percent(slippage)}`,
  ];
  return parts.filter(Boolean).join(', ');
}

type Line<Of> = [label: string, key: keyof Of, format?: NumberFormat];

const PERCENT = { percent: true, digits: 1 };
const RETURNS: Line<Returns>[] = [
  ['Total return', 'totalReturn', PERCENT],
  ['Annual return', 'annualReturn', PERCENT],
  ['Sharpe ratio', 'sharpe', { digits: 2 }],
  ['Its standard error', 'sharpeSe', { digits: 2 }],
  ['Maximum drawdown', 'maxDrawdown', PERCENT],
];
const FIGURES: Line<Omit<Performance, 'beforeCosts' | 'benchmark'>>[] = [
  ['From', 'from'],
  ['To', 'to'],
  ['Trading days', 'days', { digits: 0 }],
  ...RETURNS,
  ['Closed trades', 'trades', { digits: 0 }],
  ['Hit rate', 'hitRate', PERCENT],
  ['Information coefficient', 'informationCoefficient', { digits: 3 }],
  ['Cross-sectional IC', 'crossSectionalIc', { digits: 3 }],
  ['Daily turnover', 'turnover', PERCENT],
];
const CURVES = { equity: 'After costs', beforeCosts: 'Before costs', benchmark: 'Benchmark' } as const;
const BENCHMARKS = { market: "the market's index", equal: 'all the firms in equal shares, at no cost' };

export function performanceTable({ strategy, benchmark, inSample, outOfSample, all }: BacktestResult): Table {
  const row = (
    label: string,
    valueOf: (sample: Performance) => string | number | null,
    format?: NumberFormat,
  ): TableCell[] => [
    label,
    ...[inSample, outOfSample, all].map((sample) => ({
      value: (sample && valueOf(sample)) ?? NaN,
      ...format,
    })),
  ];
  const compared = (['beforeCosts', 'benchmark'] as const).flatMap((curve) =>
    RETURNS.map(([label, key, format]) =>
      row(
        `${CURVES[curve]}: ${label.replace(/^[^S]/, (first) => first.toLowerCase())}`,
        (sample) => sample[curve][key],
        format,
      ),
    ),
  );
  return {
    name: 'performance',
    caption: describeStrategy(strategy),
    columns: ['', 'In sample', 'Out of sample', 'All'].map((header) => ({ header })),
    rows: [
      ...FIGURES.map(([label, key, format]) => row(label, (sample) => sample[key], format)),
      ...compared,
    ],
    groupStarts: [FIGURES.length, FIGURES.length + RETURNS.length],
    notes: [`The benchmark is ${BENCHMARKS[benchmark]}.`],
  };
}

function equityFigure({ curve, inSample, outOfSample }: BacktestResult): Figure {
  const axis = { format: '%Y-%m-%d', tickCount: Math.min(5, curve.length - 1) };
  const x = { field: 'date', type: 'temporal', title: null, axis, scale: { type: 'utc' } } as const;
  const values = inSample && outOfSample ? [{ date: outOfSample.from }] : [];
  const split = { data: { values }, mark: { type: 'rule' as const, strokeDash: [4, 3] }, encoding: { x } };
  const equity = { ...amount('equity', 'Equity'), scale: { zero: false } } as const;
  const lines = curve.flatMap((point) =>
    Object.entries(CURVES).map(([key, series]) => ({
      date: point.date,
      series,
      equity: point[key as keyof typeof CURVES],
    })),
  );
  const color = colourBy('series', Object.values(CURVES), [COLOURS.blue, COLOURS.orange, COLOURS.grey]);
  const drawdown = {
    ...amount('drawdown', 'Drawdown'),
    scale: { reverse: true },
    axis: { format: '~%', tickCount: 3 },
  } as const;
  return {
    name: 'equity',
    caption: `Equity, and its fall from the last peak after costs.${values.length > 0 ? ' The days from the dashed line on are out of sample.' : ''}`,
    spec: {
      data: { values: curve.map((point) => ({ ...point })) },
      vconcat: [
        {
          width: 560,
          layer: [{ data: { values: lines }, mark: 'line', encoding: { x, y: equity, color } }, split],
        },
        {
          width: 560,
          height: 100,
          layer: [
            { mark: { type: 'area', color: COLOURS.vermilion, opacity: 0.6 }, encoding: { x, y: drawdown } },
            split,
          ],
        },
      ],
    },
  };
}

export function backtestReport(result: BacktestResult): Report {
  const { firms, all, dropped } = result;
  const timing =
    'Each score is traded at the first close by which it was surely known, and earns from that close on. ' +
    'The Sharpe ratio takes 252 days a year and no risk-free rate.';
  return {
    title: 'Backtest',
    subtitle: `${counted(firms, 'firm')}, ${all.from} to ${all.to}`,
    sections: [
      { heading: 'Performance', blocks: [timing, performanceTable(result), equityFigure(result)] },
      droppedSection(dropped),
    ],
  };
}
