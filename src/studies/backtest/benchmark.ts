import { notify, type Observed } from '../../events.js';
import { firstFrom } from '../../stats/sorted.js';
import type { Prices } from '../prices/read.js';
import { compounded, LONGEST_CLOSURE_DAYS, type Series } from '../prices/series.js';

export interface Benchmark {
  /** The market's index, or all the firms of the prices in equal shares, which are restored daily at no cost. */
  kind: 'market' | 'equal';
  /** For each day of the test. Like the strategy, it is bought at the first day's close. */
  changes: Float64Array;
}

/** NaN where the index does not cover a day. */
function marketChanges(market: Series, days: number[]): Float64Array {
  const closes = days.map((day) => firstFrom(market.days, day + 1) - 1);
  return Float64Array.from(days, (day, at) => {
    if (day > market.days.at(-1)! || !(day - market.days[closes[at]!]! <= LONGEST_CLOSURE_DAYS)) return NaN;
    return at === 0 ? 0 : compounded(market, closes[at - 1]!, closes[at]!);
  });
}

function equalChanges(firms: Iterable<Series>, days: number[]): Float64Array {
  const places = new Map(days.map((day, at) => [day, at]));
  const [sums, counts] = [new Float64Array(days.length), new Int32Array(days.length)];
  for (const series of firms) {
    series.returns.forEach((change, entry) => {
      const at = places.get(series.days[entry]!) ?? 0;
      if (at === 0 || Number.isNaN(change)) return;
      sums[at]! += change;
      counts[at]!++;
    });
  }
  return sums.map((total, at) => total / (counts[at] || 1));
}

export function benchmarkOf({ market, firms }: Prices, days: number[], { onEvent }: Observed): Benchmark {
  if (market) {
    const changes = marketChanges(market, days);
    if (!changes.some(Number.isNaN)) return { kind: 'market', changes };
    notify(
      onEvent,
      "The market's returns do not cover the test, so the benchmark is all the firms in equal shares.",
    );
  }
  return { kind: 'equal', changes: equalChanges(firms.values(), days) };
}
