import fc from 'fast-check';
import { expect, it } from 'vitest';
import { type PriceOptions, readPrices } from '../../../src/studies/prices/read.js';
import { nearly, weekdays } from './simulated.js';

const dates = weekdays(40);
const DAY = 30;

/** A firm with one event: `ratio` new shares for each old one, a true `fall`, and `surge` times its turnover. */
function firm({ ratio = 1, fall = 0, surge = 1 }) {
  let value = 80;
  return dates.map((date, at) => {
    const change = at === DAY ? fall : 0.01 * Math.sin(at);
    const shares = at >= DAY ? ratio : 1;
    const [previous, close] = [value / shares, (value *= 1 + change) / shares];
    return { date, change, shares, previous, close, value, volume: ((at === DAY ? surge : 1) * 1e6) / close };
  });
}
type Day = ReturnType<typeof firm>[number];

async function read(days: Day[], columnsOf: (day: Day) => object, options?: PriceOptions) {
  const rows = days.map((day) => ({ firm: 'A', date: day.date, close: day.close, ...columnsOf(day) }));
  return (await readPrices(rows.reverse(), options)).find('A')!;
}
const bare = () => ({});
const withVolume = ({ volume }: Day) => ({ volume });

it.each<[string, (day: Day) => object]>([
  ['a previous close', ({ previous }) => ({ pre_close: previous })],
  ['a change in per cent', ({ change }) => ({ pctChg: 100 * change })],
  ['a change as a fraction', ({ change }) => ({ 涨跌幅: change })],
  ['a factor that multiplies', ({ shares }) => ({ adj_factor: shares })],
  ['a true return', ({ change }) => ({ RET: change })],
  ['a previous close beside a false return', ({ previous }) => ({ 前收盘: previous, return: 0 })],
])('takes no split for a crash, and keeps every true one, given %s', async (_, columnsOf) => {
  const events = fc.record({
    ratio: fc.constantFrom(0.1, 1.05, 1.2, 1.5, 2, 10),
    fall: fc.constantFrom(0, -0.1, -0.2, -0.5),
  });
  const property = fc.asyncProperty(events, async (event) => {
    const days = firm(event);
    const { returns, prices } = await read(days, columnsOf);
    expect([...returns].slice(1)).toEqual(nearly(days.slice(1).map(({ change }) => change)));
    expect(prices.at(-1)! / prices[0]).toBeCloseTo(days.at(-1)!.value / days[0].value, 9);
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

it.each([1.2, 1.25, 1.3, 4 / 3, 1.5, 5 / 3, 2, 10, 2 / 3, 0.1])(
  'stops at a plain close with %d shares for one',
  async (ratio) => {
    for (const columnsOf of [bare, withVolume])
      await expect(read(firm({ ratio, fall: 0.02 }), columnsOf)).rejects.toThrow(
        new RegExp(`"close" of A moves by .* on ${dates[DAY]}.*--column adjusted=close`),
      );
  },
);

it('tells a small bonus issue from a bad day by the volume', async () => {
  await expect(read(firm({ ratio: 1.1 }), withVolume)).rejects.toThrow(/moves by -9%/);
  for (const fall of [-0.09, -0.2, -1 / 3])
    expect((await read(firm({ fall, surge: 4 }), withVolume)).returns[DAY]).toBeCloseTo(fall, 9);
  await expect(read(firm({ ratio: 2, surge: 4 }), withVolume)).rejects.toThrow(/moves by -50%/);
});

it("counts a fall that the market shares, or that the vendor's layout or the user vouches for", async () => {
  const days = firm({ fall: -0.2 });
  const market = firm({ fall: -0.15 }).map(({ date, close }) => ({ date, close }));
  for (const { returns } of [
    await read(days, bare, { market }),
    await read(days, bare, { columns: { adjusted: 'close' } }),
    await read(days, () => ({ 'Stock Splits': 0 })),
    await read(days, ({ previous }) => ({ pre_close: previous })),
  ])
    expect(returns[DAY]).toBeCloseTo(-0.2, 9);
});

it('stops at a return that was worked out from an unadjusted close', async () => {
  const derived = ({ date, change }: Day) => ({ return: date === dates[DAY] ? -0.2 : change });
  const days = firm({ ratio: 1.25 });
  await expect(read(days, derived)).rejects.toThrow(/"return" of A moves by -20%.*--column return=return/);
  expect((await read(days, derived, { columns: { return: 'return' } })).returns[DAY]).toBe(-0.2);
});
