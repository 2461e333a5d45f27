import { amount, colourBy, type Figure } from '../../report/figure.js';
import { COLOURS } from '../../report/theme.js';
import { SIDES } from '../choices.js';
import type { MergedEffect } from './merging.js';
import type { Gap } from './numerics/gap.js';

export function gapFigure({ curve }: Gap, taken: number): Figure {
  const values = curve.map(({ k, gap, error }) => ({ k, gap, low: gap - error, high: gap + error }));
  const y = { type: 'quantitative', title: 'Gap', scale: { zero: false } } as const;
  return {
    name: 'gap',
    caption: 'The gap statistic, ± its error. The dot is the number of contexts that was taken.',
    spec: {
      data: { values },
      encoding: {
        x: { ...amount('k', 'Contexts'), scale: { zero: false }, axis: { tickMinStep: 1 } },
      },
      layer: [
        {
          mark: { type: 'area', opacity: 0.2 },
          encoding: { y: { ...y, field: 'low' }, y2: { field: 'high' } },
        },
        { mark: 'line', encoding: { y: { ...y, field: 'gap' } } },
        {
          transform: [{ filter: { field: 'k', equal: taken } }],
          mark: { type: 'point', color: COLOURS.vermilion },
          encoding: { y: { ...y, field: 'gap' } },
        },
      ],
    },
  };
}

export function mergingFigure(merged: MergedEffect[]): Figure {
  const x = {
    ...amount('contexts', 'Contexts merged'),
    scale: { zero: false, nice: false },
    axis: { tickMinStep: 1 },
  } as const;
  const y = { type: 'quantitative', title: 'Coefficient' } as const;
  const color = colourBy('side', [...SIDES], [COLOURS.vermilion, COLOURS.blue]);
  return {
    name: 'merging',
    caption:
      'The coefficients of the negative and the positive share as random contexts are merged: the median of the ' +
      'draws, and the middle 80%. At the right is the document-level model.',
    spec: {
      // Vega marks the rows that it is given.
      data: { values: structuredClone(merged) },
      layer: [
        {
          mark: { type: 'area', opacity: 0.15 },
          encoding: { x, y: { ...y, field: 'low' }, y2: { field: 'high' }, color },
        },
        { mark: 'rule', data: { values: [{}] }, encoding: { y: { datum: 0, type: 'quantitative' } } },
        { mark: 'line', encoding: { x, y: { ...y, field: 'median' }, color } },
      ],
    },
  };
}
