import { remembering } from '../../base/remembering.js';
import { type Frequency, periodLabel, periodOf } from '../calendar.js';
import type { Moments } from '../input/moments.js';

/** One entry for each firm of each scored item, in the file's order. */
export interface Mentions extends Moments {
  /** Sorted. `firm` holds places in it. */
  firms: string[];
  firm: Int32Array;
  /** Of the news table, from 0. */
  row: Int32Array;
  score: Float64Array;
}

/** One entry for each firm and day with news, sorted by both. */
export interface FirmDays {
  firms: string[];
  firm: Int32Array;
  day: Int32Array;
  count: Int32Array;
  /** The sum of the scores above 0, and of the sizes of those below. */
  positive: Float64Array;
  negative: Float64Array;
}

export interface IndexRow {
  firm: string;
  period: string;
  /** The daily means, each weighted by its day's share of the period's items. It is `positive` − `negative`. */
  index: number;
  /** The plain mean of the daily means, over the days with news. */
  equal: number;
  /** The sum of the scores above 0, and of the sizes of those below, over `count`. */
  positive: number;
  negative: number;
  count: number;
  /** `positive` and `negative` with each day weighted equally, so `equal` is the first less the second. */
  equal_positive: number;
  equal_negative: number;
}

export const INDEX_COLUMNS = [
  'firm',
  'period',
  'index',
  'equal',
  'positive',
  'negative',
  'count',
  'equal_positive',
  'equal_negative',
];

export function sumByFirmDay({ firms, firm, days, score }: Mentions): FirmDays {
  const order = new Int32Array(firm.length)
    .map((_, at) => at)
    .sort((a, b) => firm[a]! - firm[b]! || days[a]! - days[b]! || a - b);
  const isFirst = (at: number): boolean =>
    at === 0 || firm[order[at]!] !== firm[order[at - 1]!] || days[order[at]!] !== days[order[at - 1]!];
  const length = order.reduce((total, _, at) => total + Number(isFirst(at)), 0);
  const sums = {
    firms,
    firm: new Int32Array(length),
    day: new Int32Array(length),
    count: new Int32Array(length),
    positive: new Float64Array(length),
    negative: new Float64Array(length),
  };
  let entry = -1;
  order.forEach((mention, at) => {
    if (isFirst(at)) entry++;
    sums.firm[entry] = firm[mention]!;
    sums.day[entry] = days[mention]!;
    sums.count[entry]!++;
    (score[mention]! > 0 ? sums.positive : sums.negative)[entry]! += Math.abs(score[mention]!);
  });
  return sums;
}

/** A row for each firm and period that has news, sorted by both. */
export function indexByPeriod(sums: FirmDays, frequency: Frequency): IndexRow[] {
  const labelOf = remembering((day: number) => periodLabel(periodOf(day, frequency), frequency));
  const rows: IndexRow[] = [];
  for (let first = 0, next = 0; first < sums.firm.length; first = next) {
    const [firm, period] = [sums.firm[first]!, labelOf(sums.day[first]!)];
    let [count, positive, negative, dailyMeans, dailyPositive, dailyNegative] = [0, 0, 0, 0, 0, 0];
    for (; sums.firm[next] === firm && labelOf(sums.day[next]!) === period; next++) {
      count += sums.count[next]!;
      positive += sums.positive[next]!;
      negative += sums.negative[next]!;
      dailyMeans += (sums.positive[next]! - sums.negative[next]!) / sums.count[next]!;
      dailyPositive += sums.positive[next]! / sums.count[next]!;
      dailyNegative += sums.negative[next]! / sums.count[next]!;
    }
    rows.push({
      firm: sums.firms[firm]!,
      period,
      index: (positive - negative) / count,
      equal: dailyMeans / (next - first),
      positive: positive / count,
      negative: negative / count,
      count,
      equal_positive: dailyPositive / (next - first),
      equal_negative: dailyNegative / (next - first),
    });
  }
  return rows;
}
