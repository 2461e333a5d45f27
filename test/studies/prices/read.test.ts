import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { describe, expect, it } from 'vitest';
import { seededRandom, shuffled } from '../../../src/base/random.js';
import { dayFrom, isoDate } from '../../../src/studies/calendar.js';
import { type PriceInput, type PriceOptions, readPrices } from '../../../src/studies/prices/read.js';
import { abnormalReturn, type Series } from '../../../src/studies/prices/series.js';
import { scratchFolder } from '../../data/files.js';
import { nearly, simulatedMarket, weekdays } from './simulated.js';

const { folder, write } = scratchFolder();
let folders = 0;
function folderOf(files: Record<string, string | Buffer>): string {
  const name = `prices-${folders++}`;
  mkdirSync(join(folder, name));
  for (const [file, content] of Object.entries(files)) write(join(name, file), content);
  return join(folder, name);
}
const file = (...lines: string[]) => write('KO.csv', lines.join('\n'));

/** By day of the month. */
const returnsOf = ({ days, returns }: Series) =>
  Object.fromEntries(
    [...days].map((day, at) => [
      Number(isoDate(day).slice(8)),
      Number.isNaN(returns[at]) ? null : returns[at],
    ]),
  );

async function read(input: PriceInput, options?: PriceOptions) {
  const notices: string[] = [];
  const prices = await readPrices(input, {
    ...options,
    onEvent: (event) => event.type === 'notice' && notices.push(event.message),
  });
  const returns = Object.fromEntries([...prices.firms].map(([firm, series]) => [firm, returnsOf(series)]));
  return { ...prices, returns, notices };
}

describe('Yahoo', () => {
  const classic = [
    'Date,Open,Close,Adj Close,Volume',
    '2015-01-05,1,200,100,5',
    '2015-01-06,1,110,110,5',
    '2015-01-07,null,null,null,null',
    '2015-01-08,1,110,110,0',
    '2015-01-09,1,99,99,5',
  ].join('\n');

  it('takes the adjusted close, and counts the rows and files that it passes over', async () => {
    const prices = folderOf({
      'BRK.B.csv': classic,
      LICENSE: 'MIT',
      'README.txt': 'Prices',
      'GONE.csv': 'Date,Close\n',
    });
    const { returns, dropped, notices } = await read(prices);
    expect(returns).toEqual(nearly({ 'BRK.B': { 5: null, 6: 0.1, 9: -0.1 } }));
    expect(dropped).toEqual({
      'files that hold no prices': 3,
      'price rows with no price or return': 1,
      'price rows with no trading': 1,
    });
    expect(notices).toEqual([expect.stringContaining('LICENSE, README.txt, GONE.csv')]);
  });

  it('does not take the market for a firm when it lies in the same folder', async () => {
    const prices = folderOf({ 'KO.csv': classic, '^GSPC.csv': classic });
    expect([...(await read(prices, { market: join(prices, '^GSPC.csv') })).firms.keys()]).toEqual(['KO']);
  });

  it("reads yfinance's three header rows, whose close is adjusted", async () => {
    const { returns, notices } = await read(
      file('Price,Close,Volume', 'Ticker,PEP,PEP', 'Date,,', '2015-01-05,100,5', '2015-01-06,80,5'),
    );
    expect(returns).toEqual(nearly({ PEP: { 5: null, 6: -0.2 } }));
    expect(notices).toEqual([]);
  });
});

describe('CRSP', () => {
  it('reads the legacy codes, and the market beside the firms', async () => {
    const { returns, firms, market, dropped } = await read(
      file(
        'PERMNO,date,TICKER,PRC,VOL,RET,CFACPR,vwretd',
        '10001,20150105,A,20,5,C,2,0.01',
        '10001,20150106,A,-11,0,0.1,1,0.02',
        '10001,20150106,A,-11,0,0.1,1,0.02',
        '10001,20150107,A,0,-99,-99,1,0.03',
        '10001,20150108,B,12,5,-66.0,1,0.04',
        '10001,20150109,B,,,B,,0.05',
      ),
    );
    expect(returns).toEqual({ 10001: { 5: null, 6: 0.1, 8: null } });
    expect([...firms.get('10001')!.prices]).toEqual([10, 11, 12]);
    expect(returnsOf(market!)).toEqual({ 5: null, 6: 0.02, 7: 0.03, 8: 0.04, 9: 0.05 });
    expect(dropped).toEqual({ 'price rows that repeat another': 1, 'price rows with no price or return': 2 });
  });

  it('reads CIZ, and a file of market returns', async () => {
    const market = write(
      'dsi.csv',
      'DATE,vwretd,sprtrn,spindx\n2015-01-05,0.01,0.5,9\n2015-01-06,0.02,0.5,9',
    );
    const prices = await read(
      file(
        'PERMNO,DlyCalDt,DlyPrc,DlyClose,DlyRetx,DlyRet',
        '7,2015-01-05,1,1,0,0',
        '7,2015-01-06,1,1,0,0.1',
      ),
      { market },
    );
    expect(prices.returns).toEqual({ 7: { 5: null, 6: 0.1 } });
    expect(returnsOf(prices.market!)).toEqual({ 5: null, 6: 0.02 });
  });

  it('takes the S&P 500 for the market where there is no vwretd', async () => {
    const rows = ['7,A,2015-01-05,0,0.01', '7,A,2015-01-06,0,0.02', '8,B,2015-01-07,0,0.03'];
    const prices = file('PERMNO,Ticker,DlyCalDt,DlyRet,sprtrn', ...rows);
    for (const market of [undefined, prices])
      expect(returnsOf((await read(prices, { market })).market!)).toEqual({ 5: null, 6: 0.02, 7: 0.03 });
  });

  it('adjusts a price by its factor, and says that dividends are missing', async () => {
    const { returns, notices } = await read(
      file('PERMNO,date,PRC,CFACPR', '7,20150105,20,2', '7,20150106,-11,1'),
    );
    expect(returns).toEqual(nearly({ 7: { 5: null, 6: 0.1 } }));
    expect(notices).toEqual([expect.stringContaining('leaves out dividends')]);
  });
});

describe('CSMAR', () => {
  const part = (...rows: string[]) =>
    iconv.encode(
      [
        'Stkcd,Trddt,Clsprc,Dnshrtrd,Dretwd,Adjprcwd',
        '证券代码,交易日期,日收盘价,日个股交易股数,考虑现金红利再投资的日个股回报率,考虑现金红利再投资的收盘价的可比价格',
        '没有单位,没有单位,元/股,股,没有单位,元/股',
        ...rows,
      ].join('\r\n'),
      'gbk',
    );
  const prices = folderOf({
    'TRD_Dalyr.csv': part('000001,2015-01-05,20,5,0.3,100'),
    'TRD_Dalyr1.csv': part('000001,2015-01-06,11,5,0.1,110', '600000,2015-01-06,9,5,0,9'),
    'TRD_Dalyr[DES][csv].txt': 'Stkcd [证券代码] - 以交易所公布的为准',
  });

  it('joins parts in GBK, below their rows of descriptions', async () => {
    const { returns, find, firms, dropped } = await read(prices);
    expect(returns).toEqual({ '000001': { 5: null, 6: 0.1 }, 600000: { 6: null } });
    expect(find('1')).toBe(firms.get('000001'));
    expect(dropped).toEqual({ 'files that hold no prices': 1 });
  });

  it.each([
    ['Markettype,Trddt,Cdretwdeq,Cdretwdos,Cdretwdtl', '5'],
    ['Indexcd,Trddt,Opnindex,Retindex,Clsindex', '000300'],
  ])('asks which market of %s', async (header, marketId) => {
    const rows = [marketId, '21'].flatMap((id, at) =>
      [5, 6].map((day) => `${id},2015-01-0${day},1,0.${at + 1},1`),
    );
    const market = write('market.csv', [header, ...rows].join('\n'));
    await expect(read(prices, { market })).rejects.toThrow(/holds .*"21".*--market-id/);
    expect(returnsOf((await read(prices, { market, marketId })).market!)).toEqual({ 5: null, 6: 0.1 });
  });
});

it.each([
  [
    ['Date,Close', '2015-01-05,1', '2015-01-06,2', '2015-01-05,3'],
    /line 4: "KO" on 2015-01-05 is also at line 2/,
  ],
  [['Stkcd,Trddt,Clsprc', '1,2015-01-05,1'], /"Clsprc" is not adjusted/],
  [
    ['Date,KO,PEP', '2015-01-05,1,2'],
    /no column of returns or closing prices among "Date", "KO".*stack them/,
  ],
  [['Date,Close', '2015-01-04T16:00:00.000Z,1'], /line 2, column "Date".*midnight of the next day/],
  [['Date,Return', '2015-01-05,-2.5'], /line 2, column "Return".*Write 5% as 0.05/],
  [['Date,Adj Close', '2015-01-05,-2'], /line 2, column "Adj Close": a price below 0/],
  [['Date,Close', '01/02/2015,1', '01/03/2015,1'], /line 2.*--date-order/],
  [
    ['Date,Close', ...[5, 12, 19, 26, 27].map((day) => `2015-01-${day},1`), '2015-02-02,1'],
    /weeks or months apart/,
  ],
  [['Price,Close,Close', 'Ticker,KO,PEP', 'Date,,', '2015-01-05,1,2'], /several tickers side by side/],
])('refuses %j', async (lines, message) => {
  await expect(read(file(...lines))).rejects.toThrow(message);
});

it("takes the adjusted close before a return of unknown origin, and the user's choice before both", async () => {
  const prices = file('Date,Adj Close,Return', '2015-01-05,10,', '2015-01-06,11,-0.45');
  expect((await read(prices)).returns).toEqual(nearly({ KO: { 5: null, 6: 0.1 } }));
  expect((await read(prices, { columns: { return: 'Return' } })).returns.KO[6]).toBe(-0.45);
});

it.each([
  ['yfinance', 'Date,Close', '2015-01-05 00:00:00-05:00,10', '2015-01-06 00:00:00-05:00,11'],
  ['R', 'Date,Close,Adj.Close', '2015-01-05,20,10', '2015-01-06,11,11'],
  ['Nasdaq', 'Date,Close/Last', '01/06/2015,$11', '01/05/2015,$10'],
])('reads a file that %s saved', async (_, ...lines) => {
  expect((await read(file(...lines), { dateOrder: 'mdy' })).returns).toEqual(
    nearly({ KO: { 5: null, 6: 0.1 } }),
  );
});

it('joins a firm whose code has lost its zeros in one part', async () => {
  const parts = {
    'a.csv': 'Stkcd,Trddt,Dretwd\n1,2015-01-05,0',
    'b.csv': 'Stkcd,Trddt,Dretwd\n000001,2015-01-06,0.1',
  };
  expect((await read(folderOf(parts))).returns).toEqual({ '000001': { 5: null, 6: 0.1 } });
});

it("settles a short file's date order by the other files", async () => {
  const { returns } = await read(
    folderOf({ 'A.csv': 'Date,Close\n05/01/2015,1', 'B.csv': 'Date,Close\n13/01/2015,1' }),
  );
  expect(returns).toEqual({ A: { 5: null }, B: { 13: null } });
});

it('gives the same series for any order and any repeats of the rows', async () => {
  const { prices } = simulatedMarket(['A', 'B'], weekdays(10));
  const { firms } = await readPrices(prices);
  await fc.assert(
    fc.asyncProperty(fc.nat(), fc.subarray(prices), async (seed, repeats) => {
      const mixed = await readPrices(shuffled([...prices, ...repeats], seededRandom(seed)));
      expect([...mixed.firms]).toEqual([...firms]);
      expect(mixed.dropped['price rows that repeat another'] ?? 0).toBe(repeats.length);
    }),
    { seed: 1, numRuns: 25 },
  );
});

it("gives the abnormal return over the market's trading days", async () => {
  const closes = (values: (number | null)[]) =>
    weekdays(8).map((date, at) => ({ firm: 'A', date, adjclose: values[at] }));
  const { find, market } = await readPrices(closes([1, 1, 1, 1, 100, 90, null, 120]), {
    market: closes([1, 1, 1, 1, 100, 101, 102, 105]),
  });
  const over = (day: number, window: [number, number]) =>
    abnormalReturn(find('A')!, market!, dayFrom(2015, 1, day)!, window);
  // Saturday's day 0 is Monday the 12th.
  expect(over(10, [0, 2])).toBeCloseTo(0.2 - 0.05, 12);
  expect(over(9, [1, 1])).toBeCloseTo(-0.1 - 0.01, 12);
  for (const lacking of [over(10, [0, 1]), over(10, [0, 3]), over(5, [0, 1]), over(1, [1, 2])])
    expect(lacking).toBeUndefined();
});
