import { InputError } from '../../errors.js';
import type { SIGNALS, SIZINGS } from '../choices.js';

/** A trading rule. Shares are fractions: 0.001 is 10 basis points. */
export interface Strategy {
  signal: (typeof SIGNALS)[number];
  /** Long above it and short below its negative: 0.2 for a score, and 1.5 for a z-score. */
  threshold: number;
  /** How many of a firm's scores a z-score looks at, the newest included. */
  window: number;
  /** The share of the ranked firms on each side. */
  fraction: number;
  /** Trading days that a score counts for. By default 1, or until the next period's score is due. */
  hold?: number;
  sizing: (typeof SIZINGS)[number];
  /** The largest share of the capital in one firm. */
  maxPosition: number;
  /** Both are shares of the value traded. */
  cost: number;
  slippage: number;
  /** The loss since entry that closes a position. */
  stopLoss?: number;
}

const ONLY_FOR: [keyof Strategy, Strategy['signal'][]][] = [
  ['threshold', ['threshold', 'zscore']],
  ['window', ['zscore']],
  ['fraction', ['rank']],
];

export function resolveStrategy(given: Partial<Strategy>): Strategy {
  const { signal = 'threshold', sizing = 'equal', window = 20, fraction = 0.2, hold, stopLoss } = given;
  const {
    threshold = signal === 'zscore' ? 1.5 : 0.2,
    maxPosition = 1,
    cost = 0.001,
    slippage = 0.0005,
  } = given;
  const rules: [flag: string, holds: boolean, fix: string][] = [
    ['threshold', threshold >= 0, 'give a number from 0'],
    ['window', Number.isInteger(window) && window >= 2, 'give a whole number from 2'],
    // A score is part of its own window, which bounds its z-score.
    [
      'window',
      signal !== 'zscore' || (window - 1) / Math.sqrt(window) > threshold,
      `no z-score among ${window} scores can pass ${threshold}. Give a longer window, or a lower --threshold`,
    ],
    ['fraction', fraction > 0 && fraction <= 0.5, 'give a share above 0 and up to 0.5'],
    ['hold', hold === undefined || (Number.isInteger(hold) && hold >= 1), 'give a whole number from 1'],
    ['max-position', maxPosition > 0 && maxPosition <= 1, 'give a share above 0 and up to 1'],
    ['cost', cost >= 0 && cost <= 0.1, 'give a share from 0 to 0.1; 0.001 is 10 basis points'],
    ['slippage', slippage >= 0 && slippage <= 0.1, 'give a share from 0 to 0.1; 0.001 is 10 basis points'],
    ['stop-loss', stopLoss === undefined || (stopLoss > 0 && stopLoss < 1), 'give a share; 0.05 is 5%'],
    ...ONLY_FOR.map(([name, signals]): [string, boolean, string] => [
      name,
      given[name] === undefined || signals.includes(signal),
      `it needs --signal ${signals.join(' or ')}`,
    ]),
  ];
  for (const [flag, holds, fix] of rules) if (!holds) throw new InputError(`--${flag}: ${fix}.`);
  return { signal, threshold, window, fraction, hold, sizing, maxPosition, cost, slippage, stopLoss };
}
