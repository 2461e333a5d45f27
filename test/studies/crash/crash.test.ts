import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { seededRandom } from '../../../src/base/random.js';
import { csvLines } from '../../../src/io/table/write.js';
import { type CrashOptions, studyCrash } from '../../../src/studies/crash/crash.js';
import { measuresOf } from '../../../src/studies/crash/measures.js';
import { scratchFolder } from '../../data/files.js';
import { cli, expectFailure } from '../../support/cli.js';
import { askPython } from '../../support/python.js';
import { nearly, simulatedMarket, weekdays } from '../prices/simulated.js';

const { folder, write } = scratchFolder();
const csv = (name: string, rows: object[]) => write(name, [...csvLines(rows)].join(''));
const without = <Row extends { date: string }>(rows: Row[], from: string, to: string) =>
  rows.filter(({ date }) => date < from || date > to);

it('matches pandas through holidays, suspensions, missing days and gaps in the market', async () => {
  const dates = weekdays(1040).filter((date) => date < '2016-02-08' || date > '2016-02-12');
  const { prices, market } = simulatedMarket(['000001', '000002', '600000', 'NA', 'T'], dates);
  const random = seededRandom('gaps');
  const lacks: Record<string, (date: string) => boolean> = {
    '000002': () => random() < 0.2,
    600000: (date) => date > '2016-03-02' && date < '2016-12-06',
    NA: (date) => date > '2017-05-01' && date < '2017-05-12',
  };
  const files = {
    prices: csv('prices.csv', prices.filter(({ firm, date }) => !lacks[firm]?.(date)).reverse()),
    market: csv(
      'market.csv',
      without(without(market, '2017-09-04', '2017-09-08'), '2018-03-07', '2018-03-07'),
    ),
  };
  const expected = askPython<Record<string, { crash: number }[]>>('crash.py', files);
  for (const period of ['year', 'quarter'] as const) {
    expect((await studyCrash({ ...files, period })).rows).toEqual(nearly(expected[period]));
    expect(new Set(expected[period].map(({ crash }) => crash))).toEqual(new Set([0, 1]));
  }
});

it('works a small case as by hand', () => {
  // In hundredths, ΣW³ = -18 and ΣW² = 16, of which 10 is down.
  expect(measuresOf(Float64Array.of(-0.03, -0.01, 0.01, 0.01, 0.02))).toEqual(
    nearly({
      crash: 0,
      ncskew: (5 * 8 * 18) / (4 * 3 * 64),
      duvol: Math.log((2 * 10) / 6),
      ret: 0,
      sigma: 0.02,
    }),
  );
});

const { prices, market } = simulatedMarket(['A'], weekdays(259));
const only = async (options: Partial<CrashOptions>) =>
  (await studyCrash({ prices, market, ...options })).rows[0];

it('finds a planted fall, but not one that is spread over a suspension', async () => {
  const calm = market.map(({ date, adjclose }, at) => ({
    firm: 'A',
    date,
    adjclose: adjclose * (1 + (at % 3) / 100),
  }));
  const fallen = calm.map((row) => (row.date > '2015-06-10' ? { ...row, adjclose: row.adjclose / 2 } : row));
  expect(await only({ prices: calm })).toMatchObject({ crash: 0, weeks: 47 });
  expect(await only({ prices: fallen })).toMatchObject({ crash: 1, weeks: 47 });
  expect(await only({ prices: without(fallen, '2015-06-08', '2015-06-19') })).toMatchObject({
    crash: 0,
    weeks: 44,
  });
});

it('passes over a week of holiday, but does not reach across a hole in all the data', async () => {
  const closed = (to: string) =>
    only({ prices: without(prices, '2015-06-08', to), market: without(market, '2015-06-08', to) });
  expect((await closed('2015-06-12')).weeks).toBe(47 - 1);
  // The three weeks, the one after them, and two on each side.
  expect((await closed('2015-06-26')).weeks).toBe(47 - 3 - 1 - 4);
});

it("does not make a week of the market's returns when one is missing", async () => {
  const returns = market.map(({ date, adjclose }, at) => ({
    date,
    close: adjclose,
    return: adjclose / (market[at - 1]?.adjclose ?? 1) - 1,
  }));
  expect(await only({ market: returns })).toEqual(nearly(await only({})));
  expect((await only({ market: without(returns, '2015-06-10', '2015-06-10') })).weeks).toBe(47 - 5);
});

it('uses or counts every trading day', async () => {
  await fc.assert(
    fc.asyncProperty(fc.uniqueArray(fc.nat(258), { maxLength: 12 }), async (gaps) => {
      const kept = prices.filter((_, at) => !gaps.includes(at));
      const { rows, dropped } = await studyCrash({ prices: kept, market, period: 'quarter' });
      const counts = [...rows.map(({ days }) => days!), ...Object.values(dropped)];
      expect(counts.reduce((total, count) => total + count)).toBe(kept.length);
    }),
    { seed: 1, numRuns: 20 },
  );
});

it.each<[Partial<CrashOptions>, RegExp]>([
  [{ market: undefined }, /--market FILE/],
  [{ market: market.slice(0, 60) }, /cover the same dates.*under 15 weeks \(1\)/],
  [{ prices: prices.map((row) => ({ ...row, adjclose: 5 })) }, /no movement of their own \(1\)/],
  [{ minReturns: 6 }, /at least 9/],
])('names the cause of having nothing to measure: %#', async (options, message) => {
  await expect(only(options)).rejects.toThrow(message);
});

it('writes the table from the command line, and not over its input', async () => {
  const [file, out] = [csv('one.csv', prices), join(folder, 'crash.csv')];
  const command = ['study', 'crash', '--prices', file, '--market', csv('index.csv', market)];
  const { stdout, stderr } = await cli([...command, '--out', out]);
  expect(stdout + stderr).toMatch(/ncskew[^]*Dropped: /);
  expect(readFileSync(out, 'utf8')).toMatch(
    /^firm,period,crash,ncskew,duvol,ret,sigma,crash_lag,ncskew_lag,duvol_lag,kv,weeks\nA,2015,.*,,,,.*,47\n$/,
  );
  expectFailure(await cli([...command, '--out', file, '--overwrite']), 2, /is the input/);
});
