import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { seededRandom } from '../../../src/base/random.js';
import { csvLines } from '../../../src/io/table/write.js';
import { type BacktestOptions, studyBacktest } from '../../../src/studies/backtest/backtest.js';
import { resolveStrategy } from '../../../src/studies/backtest/settings.js';
import { convictions } from '../../../src/studies/backtest/signals.js';
import { dayFrom, isoDate, periodLabel, periodOf } from '../../../src/studies/calendar.js';
import { SIGNALS, SIZINGS } from '../../../src/studies/choices.js';
import { scratchFolder } from '../../data/files.js';
import { cli, expectFailure } from '../../support/cli.js';
import { askPython } from '../../support/python.js';
import { nearly, simulatedMarket, weekdays } from '../prices/simulated.js';

const FREE = { cost: 0, slippage: 0 };
const MONDAY = dayFrom(2015, 1, 5)!;
const closes = (firm: string, values: (number | null)[]) =>
  weekdays(values.length).map((date, at) => ({ firm, date, adjclose: values[at] }));
const news = (day: number, score: number, firm = 'A') => ({
  firm,
  date: `2015-01-${String(day).padStart(2, '0')}`,
  score,
});
const orders = async (options: BacktestOptions) =>
  (await studyBacktest(options)).positions.map(
    ({ date, firm, weight }) => `${date.slice(5)} ${firm} ${weight}`,
  );

function randomScores(firms: string[], days: number, seed: number) {
  const random = seededRandom('scores', seed);
  const all = firms.flatMap((firm) =>
    Array.from({ length: days }, (_, at) => ({ firm, date: isoDate(MONDAY + at), score: 2 * random() - 1 })),
  );
  return all.filter(() => random() < 0.6);
}

it('works a small case as by hand', async () => {
  const result = await studyBacktest({
    prices: closes('A', [50, 100, 110, 99, 108.9]),
    scores: [news(5, 0.5), news(6, 0.2), news(7, -0.5)],
    cost: 0.006,
    slippage: 0.004,
    outOfSample: '2015-01-08',
  });
  // Buy on Tuesday, sell 10% up on Wednesday, and short on Thursday. Friday's 10% rise makes the short 1.1 / 0.9.
  const returns = [-0.01, 1.1 * 0.99 - 1, -0.01, 0.9 - 0.011 - 1];
  const average = returns.reduce((total, value) => total + value) / 4;
  const deviation = Math.hypot(...returns.map((value) => value - average)) / Math.sqrt(3);
  expect(result.curve.map((point) => point.return)).toEqual(nearly(returns));
  expect(result.all).toMatchObject(
    nearly({
      totalReturn: 0.99 * 1.089 * 0.99 * 0.889 - 1,
      sharpe: (average / deviation) * Math.sqrt(252),
      maxDrawdown: 1 - 0.99 * 0.889,
      trades: 2,
      hitRate: 0.5,
    }) as object,
  );
  expect(result.inSample).toMatchObject({ to: '2015-01-07', hitRate: 1 });
  expect(result.outOfSample).toMatchObject({ from: '2015-01-08', hitRate: 0 });
});

it('compares with the market where it covers the test, and otherwise with all the firms', async () => {
  const options = {
    prices: [...closes('A', [50, 100, 110, 99, 99]), ...closes('B', [1, 10, 13, 13, 13])],
    scores: [news(5, 0.5)],
    hold: 2,
  };
  const curves = async (market?: (number | null)[]) => {
    const { benchmark, curve } = await studyBacktest({ ...options, market: market && closes('M', market) });
    return [benchmark, curve.map((point) => point.benchmark), curve.map((point) => point.beforeCosts)];
  };
  const beforeCosts = [1, 1.1, 0.99];
  expect(await curves([7, 10, null, 12, 1])).toEqual(nearly(['market', [1, 1, 1.2], beforeCosts]));
  for (const market of [undefined, [7, 10, 11]])
    expect(await curves(market)).toEqual(nearly(['equal', [1, 1.2, 1.2 * 0.95], beforeCosts]));
});

it('matches pandas for each signal and sizing', async () => {
  const firms = [...'ABCDEFGHIJ'];
  const { prices } = simulatedMarket(firms, weekdays(100));
  const scores = randomScores(firms, 125, 0);
  const cases = (
    [
      { signal: 'threshold', threshold: 0.2, sizing: 'equal', hold: 1, maxPosition: 1 },
      { signal: 'threshold', threshold: 0.5, sizing: 'volatility', hold: 3, maxPosition: 0.25 },
      { signal: 'zscore', threshold: 1.2, window: 8, sizing: 'score', hold: 2, maxPosition: 1 },
      { signal: 'rank', fraction: 0.25, sizing: 'equal', hold: 2, maxPosition: 1 },
    ] as const
  ).map((own) => ({ ...own, cost: 0.001, slippage: 0.0005, outOfSample: '2015-04-01' }));
  const expected = askPython<object[]>('backtest.py', { prices, scores, cases });
  for (const [at, options] of cases.entries())
    expect(await studyBacktest({ prices, scores, ...options })).toMatchObject(nearly(expected[at]) as object);
});

it('lets no later price or news change an earlier position', async () => {
  const cases = fc.record({
    seed: fc.nat(),
    cut: fc.integer({ min: 30, max: 70 }),
    laterFirms: fc.subarray([...'ABCDEFGH']),
    isWeekly: fc.boolean(),
    signal: fc.constantFrom(...SIGNALS),
    sizing: fc.constantFrom(...SIZINGS),
    hold: fc.constantFrom(undefined, 4),
    stopLoss: fc.constantFrom(undefined, 0.01),
  });
  let compared = 0;
  await fc.assert(
    fc.asyncProperty(cases, async ({ seed, cut, laterFirms, isWeekly, ...strategy }) => {
      const last = isoDate(MONDAY + cut);
      const world = (firms: string[], own: number) => {
        const random = seededRandom('gaps', own);
        const prices = simulatedMarket(firms, weekdays(60), own).prices.filter(() => random() < 0.85);
        return { prices, scores: randomScores(firms, 84, own) };
      };
      const past = world([...'ABCDEF'], seed);
      // Other firms, or none, list and have news after the cut. News of the last day itself is not yet known.
      const run = async (future: typeof past) => {
        const scores = [
          ...past.scores.filter(({ date }) => date < last),
          ...future.scores.filter(({ date }) => date >= last),
        ];
        const week = (date: string) => periodLabel(periodOf(Date.parse(date) / 864e5, 'week'), 'week');
        const { positions } = await studyBacktest({
          ...strategy,
          ...(strategy.signal === 'zscore' && { window: 3, threshold: 0.5 }),
          prices: [
            ...past.prices.filter(({ date }) => date <= last),
            ...future.prices.filter(({ date }) => date > last),
          ],
          scores: isWeekly ? scores.map((row) => ({ ...row, date: week(row.date) })) : scores,
        });
        return positions.filter(({ date }) => date <= last);
      };
      const positions = await run(past);
      expect(await run(world(laterFirms, seed + 1))).toEqual(positions);
      compared += positions.length;
    }),
    { seed: 1, numRuns: 80 },
  );
  expect(compared).toBeGreaterThan(2000);
});

describe('the first trade', () => {
  const { prices } = simulatedMarket(['A'], weekdays(140));
  const exchange = { closeTime: '16:00', timezone: 'America/New_York' };
  it.each([
    ['2015-01-06', '01-07', '01-08'],
    ['2015-01-06 00:00:00', '01-07', '01-08'],
    ['2015-01-06 15:59', '01-06', '01-07'],
    ['2015-01-06 16:00', '01-07', '01-08'],
    ['2015-01-06T20:30:00Z', '01-06', '01-07'],
    ['2015-01-06 14:00-08:00', '01-07', '01-08'],
    ['2015-01-09', '01-12', '01-13'],
    ['2015-01-10 09:00', '01-12', '01-13'],
    ['2015-W02', '01-12', '01-19'],
    ['2015M01', '02-02', '03-02'],
    ['2015Q1', '04-01', '07-01'],
  ])('on a score of %s is at the close of %s, and lasts until %s', async (date, entry, exit) => {
    expect(await orders({ prices, scores: [{ firm: 'A', date, score: 1 }], ...exchange })).toEqual([
      `${entry} A 1`,
      `${exit} A 0`,
    ]);
  });

  it('waits a day where the time of the close is not given', async () => {
    expect((await orders({ prices, scores: [{ firm: 'A', date: '2015-01-06 15:30', score: 1 }] }))[0]).toBe(
      '01-07 A 1',
    );
  });
});

it('fills a stop at the close, however far beyond it, and stays out until newer news', async () => {
  const prices = closes('A', [100, 100, 97, 80, 120, 100, 110]);
  const { positions, all } = await studyBacktest({
    prices,
    scores: [news(5, 1), news(9, 1)],
    hold: 9,
    stopLoss: 0.05,
    ...FREE,
  });
  expect(positions.map(({ date, weight, reason }) => [date.slice(8), weight, reason])).toEqual([
    ['06', 1, 'signal'],
    ['08', 0, 'stop-loss'],
    ['12', 1, 'signal'],
  ]);
  expect(all.totalReturn).toBeCloseTo(0.8 * 1.1 - 1, 12);
});

it('cannot leave a suspended firm, or spend the capital that it ties up', async () => {
  const prices = [...closes('A', [9, 100, null, null, 50]), ...closes('B', [9, 9, 9, 9, 9])];
  const options = { prices, scores: [news(5, 1), news(6, 1, 'B')], maxPosition: 0.75, ...FREE };
  expect(await orders(options)).toEqual(['01-06 A 0.75', '01-07 B 0.25', '01-08 B 0', '01-09 A 0']);
  expect((await studyBacktest(options)).all.totalReturn).toBe(-0.375);
});

it('ends when a short position has lost all the capital', async () => {
  const { all } = await studyBacktest({ prices: closes('A', [1, 1, 3, 1]), scores: [news(5, -1)], hold: 5 });
  expect(all).toMatchObject({ to: '2015-01-07', totalReturn: -1, maxDrawdown: 1 });
});

it.each([
  [
    [1, 1, 1, 0, -1],
    [1, 1, 1, 0, -1],
  ],
  [
    [0, 0, 0, 0, 0, 0, 0, 0, 0, 1],
    [0, 0, 0, 0, 0, 0, 0, 0, 0, 1],
  ],
  [
    [3, 3],
    [0, 0],
  ],
  [[3], [0]],
])('treats tied ranks alike: %j', (values, sides) => {
  expect(convictions(values, resolveStrategy({ signal: 'rank' })).map(Math.sign)).toEqual(sides);
});

it('trades on first days once a time says that the scores were known then', async () => {
  const scores = ['02', '03', '04'].map((month) => ({ ...news(1, 1), date: `2015-${month}-01 23:59` }));
  expect((await orders({ prices: simulatedMarket(['A'], weekdays(30)).prices, scores }))[0]).toBe(
    '02-02 A 1',
  );
});

it('does not let the rounding of a mean pass the threshold', async () => {
  expect(await orders({ prices: closes('A', [1, 2, 3]), scores: Array(3).fill(news(5, 0.2)) })).toEqual([]);
});

it('names the firms that have no prices', async () => {
  const events = [];
  const scores = [news(5, 1), news(5, 1, 'BRK.B')];
  await studyBacktest({ prices: closes('A', [1, 2, 3]), scores, onEvent: (event) => events.push(event) });
  expect(events).toEqual([{ type: 'notice', message: 'No prices for BRK.B. The firms in the rows are A.' }]);
});

it('counts the scores that it cannot trade', async () => {
  const scores = [
    news(5, 1, '1'),
    news(5, 1, 'X'),
    news(30, 1, '1'),
    news(5, NaN, '1'),
    { ...news(5, 1, '1'), date: '2014-06-02' },
  ];
  expect((await studyBacktest({ prices: closes('000001', [1, 2, 3]), scores })).dropped).toEqual({
    'scores with no firm, date or value': 1,
    'scores of firms with no prices': 1,
    'scores with no close in the next 14 days': 2,
  });
});

it.each<[Partial<BacktestOptions>, RegExp]>([
  [{ scores: [news(5, 1, 'X')] }, /no score can be traded.*no prices \(1\)/],
  [{ scores: [news(5, 1), { ...news(5, 1), date: '2015Q1' }] }, /row 2.*not the same kind/],
  [{ scores: [{ ...news(5, 1), period: '2015Q1' }] }, /could be "date" or "period"/],
  [{ scores: [{ ...news(5, 1), date: '2015-01-05T10:00Z' }] }, /--timezone/],
  [{ prices: [{ date: '2015-01-05', last: 1 }] }, /--price-column return=NAME/],
  [
    { scores: ['01', '02', '03'].map((month) => ({ ...news(1, 1), date: `2015-${month}-01` })) },
    /first day of a month.*2015M01/,
  ],
  [
    { scores: [0, 1, 2, 3, 4].map((week) => ({ ...news(1, 1), date: isoDate(MONDAY + 7 * week) })) },
    /first day of a week.*2015-W02/,
  ],
  [{ scores: [{ ...news(5, 0.97), label: 'negative' }] }, /"score" looks like a classifier's confidence/],
  [
    { scores: [0, 1, 2].map((index) => ({ index, firm: 'A', date: '2015-01-05', compound: -1 })) },
    /row numbers.*--column score=/,
  ],
  [{ signal: 'zscore', window: 4 }, /no z-score among 4 scores can pass 1.5/],
  [{ cost: 10 }, /--cost.*basis points/],
  [{ window: 5 }, /--window: it needs --signal zscore/],
  [{ outOfSample: '01/02/2015' }, /--out-of-sample.*--date-order/],
  [{ closeTime: '4pm' }, /write it as 16:00/],
])('refuses %j', async (options, message) => {
  await expect(
    studyBacktest({ prices: closes('A', [1, 2, 3]), scores: [news(5, 1)], ...options }),
  ).rejects.toThrow(message);
});

const { folder, write } = scratchFolder();

it("reports on study index's table from the command line, and keeps an earlier report", async () => {
  const prices = write('prices.csv', [...csvLines(closes('A', [1, 2, 3, 2, 1]))].join(''));
  const scores = write('index.csv', 'firm,period,index,equal,count\nA,2015-01-05,0.5,0.5,2\n');
  const out = join(folder, 'backtest');
  const command = ['study', 'backtest', '--scores', scores, '--prices', prices, '--hold', '2', '--out', out];
  expect((await cli(command)).stdout).toMatch(/Maximum drawdown.*33\.4%/);
  expect(readFileSync(join(out, 'positions.csv'), 'utf8')).toBe(
    'date,firm,weight,reason\n2015-01-06,A,1,signal\n2015-01-08,A,0,signal\n',
  );
  expect(readFileSync(join(out, 'report.html'), 'utf8')).toMatch(/Sharpe ratio[^]*<figure/);
  expectFailure(await cli(command), 2, /not empty/);
});
