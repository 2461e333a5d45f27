import { sum, variance } from '../../stats/summary.js';
import type { Series } from '../prices/series.js';
import type { Strategy } from './settings.js';

export const VOLATILITY_DAYS = 20;

/** A position's size beside the others', signed. NaN if the returns before `entry` give no volatility. */
export function relativeSize(
  conviction: number,
  { returns }: Series,
  entry: number,
  { sizing }: Strategy,
): number {
  if (sizing === 'score' || conviction === 0) return conviction;
  if (sizing === 'equal') return Math.sign(conviction);
  const spread = entry > VOLATILITY_DAYS ? variance(returns.subarray(entry - VOLATILITY_DAYS, entry)) : NaN;
  return spread > 0 ? Math.sign(conviction) / Math.sqrt(spread) : NaN;
}

/** Shares `capital` out by size. A rank signal gives each side half. What the cap cuts off stays in cash. */
export function weightsOf(sizes: number[], capital: number, { signal, maxPosition }: Strategy): number[] {
  const [long, short] = [1, -1].map((side) => sum(sizes.map((size) => Math.max(0, side * size)))) as [
    number,
    number,
  ];
  return sizes.map((size) => {
    if (size === 0 || capital <= 0) return 0;
    const total = signal === 'rank' ? 2 * (size > 0 ? long : short) : long + short;
    return Math.sign(size) * Math.min(maxPosition, (capital * Math.abs(size)) / total);
  });
}
