import { quoted } from '../../base/lists.js';
import { InputError } from '../../errors.js';
import { quantileOf } from '../../stats/sorted.js';
import { isoDate } from '../calendar.js';
import type { PricePart } from './part.js';
import { returnBetween, type Series } from './series.js';

/**
 * Falls beyond the market's that an issue of shares could explain. One new share for ten takes 9% off the price, but
 * so does many a bad day, and only the volume tells them apart. One for five takes 17%.
 */
const SUSPECT_FALL = { withVolume: -0.08, withoutVolume: -0.13 };
/** Two shares for three add 50%. */
const SUSPECT_RISE = 0.4;
/** Halving or doubling in a day is so much more often a split that no volume clears it. */
const isExtreme = (change: number): boolean => change < -0.47 || change > 0.9;
/** News multiplies the money that changes hands, and a split does not. */
const NEWS_TURNOVER = 2.5;
const USUAL_DAYS = 20;
/** More than the rounding of a return or of its prices. */
const ADJUSTMENT = 0.01;

function median(values: Float64Array): number {
  const known = values.filter((value) => value > 0 && value < Infinity).sort();
  return known.length > 0 ? quantileOf(known, 0.5) : NaN;
}

const closeChange = ({ prices }: Series, at: number): number => prices[at]! / (prices[at - 1] ?? NaN) - 1;

/** The day's turnover over that of the days before; NaN without volumes. */
function relativeTurnover({ prices, volumes }: Series, at: number): number {
  const from = Math.max(0, at - USUAL_DAYS);
  const before = volumes.subarray(from, at).map((volume, day) => volume * prices[from + day]!);
  return (volumes[at]! * prices[at]!) / median(before);
}

function looksLikeSplit(series: Series, at: number, market?: Series): boolean {
  const change = series.returns[at]!;
  if (!(change < SUSPECT_FALL.withVolume || change > SUSPECT_RISE)) return false;
  const shared = (market && returnBetween(market, series.days[at - 1]!, series.days[at]!)) || 0;
  const own = (1 + change) / (1 + shared) - 1;
  if (isExtreme(own)) return true;
  const turnover = relativeTurnover(series, at);
  if (turnover >= NEWS_TURNOVER) return false;
  return own > SUSPECT_RISE || own < SUSPECT_FALL[Number.isNaN(turnover) ? 'withoutVolume' : 'withVolume'];
}

/** Returns that somewhere depart from the change of the close were not worked out from it. */
const showsAdjustment = (series: Series): boolean =>
  series.returns.some((change, at) => Math.abs(change - closeChange(series, at)) > ADJUSTMENT);

interface Firm {
  firm: string;
  series: Series;
  part: PricePart;
}

/** A plain close may be adjusted or not. One that jumps like a split needs the user's word. */
function refuseSplits(firms: Firm[], market?: Series): void {
  const unsure = firms.filter(({ part }) => part.basis.mayHoldSplits);
  const cleared = new Set(
    unsure.filter(({ series }) => showsAdjustment(series)).map(({ part }) => part.basis.column),
  );
  for (const { firm, series, part } of unsure) {
    const { column, role } = part.basis;
    const at = cleared.has(column)
      ? -1
      : series.days.findIndex((_, at) => looksLikeSplit(series, at, market));
    if (at < 0) continue;
    const change = `${Math.round(100 * series.returns[at]!)}% on ${isoDate(series.days[at]!)}`;
    throw new InputError(
      `${part.file}: ${quoted(column)} of ${firm} moves by ${change}, as it would at a split or a bonus issue. ` +
        'Give adjusted prices or returns; if these are adjusted, say so with ' +
        `--column ${role === 'return' ? role : 'adjusted'}=${column}.`,
    );
  }
}

/** Vendors write a day's change in per cent or as a fraction under one name. On most days the closes show which. */
function fromPercent(series: Series): void {
  const scale = median(series.returns.map((change, at) => change / closeChange(series, at)));
  if (!(scale < 10)) series.returns.forEach((change, at) => (series.returns[at] = change / 100));
}

/** Scales the earlier closes to agree with the returns. The last stays as it was quoted. */
function adjustCloses({ prices, returns }: Series): void {
  let factor = 1;
  let implied = NaN;
  for (let at = prices.length - 1; at >= 0; at--) {
    if (Number.isFinite(implied / prices[at]!)) factor = implied / prices[at]!;
    prices[at]! *= factor;
    implied = (prices[at]! || implied) / (1 + returns[at]!);
  }
}

/** Leaves no split in the firms' returns or prices, or refuses those in which one could pass for a crash. */
export function allowForSplits(series: Map<string, Series>, parts: PricePart[], market?: Series): void {
  const partOf = new Map(parts.flatMap((part) => part.firms.levels.map((firm) => [firm, part] as const)));
  const firms = [...series].map(([firm, own]) => ({ firm, series: own, part: partOf.get(firm)! }));
  for (const { series, part } of firms) if (part.basis.role === 'change') fromPercent(series);
  refuseSplits(firms, market);
  for (const { series, part } of firms) if (part.returns && part.hasPlainCloses) adjustCloses(series);
}
