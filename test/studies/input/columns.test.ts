import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isoDate } from '../../../src/studies/calendar.js';
import { rowFinder } from '../../../src/studies/filings/tables.js';
import { readColumns } from '../../../src/studies/input/columns.js';
import { asDays } from '../../../src/studies/input/dates.js';
import { asFirms, asGroups, asIds, firmFinder } from '../../../src/studies/input/ids.js';
import { asNumbers } from '../../../src/studies/input/numbers.js';
import { DATE_NAMES, FIRM_NAMES } from '../../../src/studies/input/roles.js';
import { asUntyped } from '../../../src/studies/regress/cells.js';
import { scratchFolder } from '../../support/machine.js';

async function column(type, cells, options = {}) {
  return (
    await readColumns(
      cells.map((x) => ({ x, other: 1 })),
      { x: { type } },
      options,
    )
  ).values.x;
}
const numbers = async (...cells) => [...(await column(asNumbers, cells))];
const dates = async (cells, options?) =>
  [...(await column(asDays, cells, options))].map((day) => (isNaN(day) ? null : isoDate(day)));

describe('numbers', () => {
  test('are read as people write them', async () => {
    expect(
      await numbers(
        '1,234.5',
        '(2.5)',
        '−3',
        '12%',
        '$ 4',
        '1e-3',
        '.5',
        '+1',
        'NA',
        '.',
        '',
        null,
        7,
        '1,000',
      ),
    ).toEqual([1234.5, -2.5, -3, 0.12, 4, 0.001, 0.5, 1, NaN, NaN, NaN, NaN, 7, 1000]);
    expect(await numbers('1.234', '1,234', '0,5', '1 234,5', '1.234.567')).toEqual([
      1234, 1.234, 0.5, 1234.5, 1234567,
    ]);
  });

  test("come back from any locale's format", () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.integer({ min: -1e9, max: 1e9 })),
        fc.constantFrom('en-US', 'de-DE', 'fr-FR', 'de-CH', 'en-IN', 'sv-SE'),
        async (whole, locale) => {
          const values = [...whole.map((value) => value / 1000), 0.5];
          expect(await numbers(...values.map((value) => value.toLocaleString(locale)))).toEqual(values);
        },
      ),
      { seed: 3 },
    ));

  test.each([
    [['1', '1,234'], /row 2, column "x": the comma in "1,234" could mark/],
    [['1.5', '2,5'], /row 2.*different decimal marks/],
    [['1', '0x10'], /row 2.*not a number/],
    [['inf'], /not a number/],
  ])('%j is refused', (cells, message) => expect(numbers(...cells)).rejects.toThrow(message));
});

describe.for([
  ['typed', asNumbers, (values) => values],
  ['untyped', asUntyped, (cells) => cells.numbers()],
] as const)('a %s column that shows no decimal mark', ([, type, numbersOf]) => {
  async function sales(text) {
    const file = join(scratchFolder(), 'table.csv');
    writeFileSync(file, text);
    return [...numbersOf((await readColumns(file, { sales: { type } })).values.sales)];
  }

  test.for([
    ['sales;margin\n412;0,25\n3.071;1\n', [412, 3071]],
    ['sales;margin;since\n-3.070;1.204,5;31.07.2015\n(2.500);NA;01.08.2015\n', [-3070, -2500]],
    ['sales,margin\n"412 €","0,25"\n"3.071 €",1\n', [412, 3071]],
    ['sales;margin\n412;0.25\n3.071;1\n', [412, 3.071]],
    ['sales;margin\n412;0.25\n3,071;1\n', [412, 3071]],
    ['sales;margin\n412;0,25\n3,071;1\n', [412, 3.071]],
    ['sales,note\n4.120,"1,5"\n3.071,see above\n', [4.12, 3.071]],
  ])("takes that of the file's other columns: %j", async ([text, values]) =>
    expect(await sales(text)).toEqual(values),
  );

  test('is not one where a single value shows it', async () =>
    expect(await sales('sales;margin\n4.1200;0,25\n(3.071);1\n')).toEqual([4.12, -3.071]));

  test.for([
    [
      'sales,year\n412,2014\n3.071,2015\n',
      /line 3, column "sales": the point in "3.071" could mark thousands/,
    ],
    ['sales;year\n4.120;2014\n3.071;2015\n', /line 2.*no other column shows which/],
    ['sales;a;b\n3.071;0,5;0.5\n', /line 2.*the other columns use both marks/],
  ] as const)('is refused where they do not settle it: %j', ([text, message]) =>
    expect(sales(text)).rejects.toThrow(message),
  );

  test('is never in doubt where the format holds numbers', async () => {
    const rows = [412, 3.071].map((sales) => ({ sales, margin: '0,25' }));
    expect([...numbersOf((await readColumns(rows, { sales: { type } })).values.sales)]).toEqual([412, 3.071]);
  });

  test("comes back from any locale's format", () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.integer({ min: -999_999, max: 999_999 }), { minLength: 1 }),
        fc.constantFrom('en-US', 'de-DE', 'pt-BR', 'fr-FR'),
        async (values, locale) => {
          const lines = values.map((value) =>
            [value, 0.5].map((own) => own.toLocaleString(locale)).join(';'),
          );
          expect(await sales(['sales;margin', ...lines].join('\n'))).toEqual(values);
        },
      ),
      { seed: 4, numRuns: 40 },
    ));
});

describe('dates', () => {
  test.each([
    '2015-07-31',
    '2015/7/31',
    '20150731',
    20150731,
    '2015年7月31日',
    '31.07.2015',
    '7/31/15',
    '31-Jul-15',
    '31jul2015',
    'July 31st, 2015',
    'Fri, 31 Jul 2015 14:00:00 GMT',
    '2015-07-31T16:30:00-04:00',
    '7/31/2015 4:30 PM',
    '2015-07-31 00:00:00-04:00',
    '2015-07-31 00:00:00+08:00',
    '2015-07-31T04:00:00.000Z',
    '2015-07-31T13:30:00.000Z',
    new Date('2015-07-31'),
  ])('%s is read', async (cell) => expect(await dates([cell, 'NA'])).toEqual(['2015-07-31', null]));

  test('a time on the hour is no midnight among other times', async () => {
    expect(await dates(['2015-07-30T16:00:00Z', '2015-07-31T16:02:11Z'])).toEqual([
      '2015-07-30',
      '2015-07-31',
    ]);
  });

  test('a later date, or the user, settles the order', async () => {
    expect(await dates(['01/02/2015', '13/02/2015'])).toEqual(['2015-02-01', '2015-02-13']);
    expect(await dates(['01/02/2015'], { dateOrder: 'mdy' })).toEqual(['2015-01-02']);
    expect(await dates(['15/02/03'], { dateOrder: 'ymd' })).toEqual(['2015-02-03']);
  });

  test.each([
    [['01/01/2015', '01/02/2015'], /row 2.*--date-order/],
    [['13/01/2015', '01/13/2015'], /row 2.*order dmy of the dates above/],
    [['2015-02-30'], /not a date/],
    [['', '2015-07-30T16:00:00.000Z'], /row 2.*midnight of the next day/],
    [['2015-07-30 18:30:00+00:00'], /midnight of the next day/],
    [['42216'], /spreadsheet's count of days/],
  ])('%j is refused', (cells, message) => expect(dates(cells)).rejects.toThrow(message));
});

test('codes stay text, and NA is a ticker but not an industry', async () => {
  const cells = ['000001', 'NA', '', '000001'];
  expect(await column(asIds, cells)).toEqual({ codes: Int32Array.of(0, 1, -1, 0), levels: ['000001', 'NA'] });
  expect(await column(asGroups, cells)).toEqual({ codes: Int32Array.of(0, -1, -1, 0), levels: ['000001'] });
});

test("a firm's spellings are one firm, under the same one in any order of rows", async () => {
  const firms = {
    MSFT: ['msft', '$MSFT', 'Msft', 'MSFT'],
    '002594': ['2594', '2594.0', '002594'],
    'BF-B': ['bf.b', 'BF-B'],
    'Zeta Steel': ['Zeta  Steel', 'zeta steel', 'Zeta Steel'],
    '00700': ['00700'],
    '000700': ['000700'],
  };
  const rows = Object.entries(firms).flatMap(([firm, cells]) => cells.map((cell) => ({ firm, cell })));
  await fc.assert(
    fc.asyncProperty(fc.shuffledSubarray(rows, { minLength: rows.length }), async (own) => {
      const { codes, levels } = await column(asFirms, [...own.map(({ cell }) => cell), '']);
      expect([...codes].map((code) => levels[code])).toEqual([...own.map(({ firm }) => firm), undefined]);
      expect(levels).toHaveLength(6);
    }),
    { seed: 6, numRuns: 20 },
  );
  await expect(column(asFirms, ['00700', '000700', '700'])).rejects.toThrow(
    /row 3.*"700" could be "00700" or "000700"/,
  );
});

test('a code in full width is the same firm, and a name keeps its spelling', async () => {
  expect(await column(asIds, ['ＫＯ', 'KO', '万科Ａ'])).toEqual({
    codes: Int32Array.of(0, 0, 1),
    levels: ['KO', '万科Ａ'],
  });
  expect(['ｋｏ', '０００００１'].map(firmFinder(['KO', '000001']))).toEqual([0, 1]);
});

test('a name is one firm, and finds its row, however its accents are encoded', async () => {
  const spellings = ['Nestl\u00e9', 'Nestle\u0301'];
  expect((await column(asIds, spellings)).levels).toEqual(['Nestlé']);
  const rowOf = rowFinder(await column(asIds, [spellings[1]]), { file: '', placeOf: String });
  expect(spellings.map((name) => rowOf(`filings/${name}.txt`))).toEqual([0, 0]);
});

test('a firm is found without its zeros, unless two fit', () => {
  expect(['1', '$ko', '00005', '5', 'T'].map(firmFinder(['000001', 'KO', '00005', '000005']))).toEqual([
    0,
    1,
    2,
    undefined,
    undefined,
  ]);
});

describe('columns', () => {
  const specs = {
    firm: { names: FIRM_NAMES, type: asIds },
    date: { names: DATE_NAMES, type: asDays },
    size: { type: asNumbers, optional: true },
  } as const;
  function read(text, options?) {
    const file = join(scratchFolder(), 'table.csv');
    writeFileSync(file, text);
    return readColumns(file, specs, options);
  }

  test('go by their usual names, under a title, and a bad cell by its line', async () => {
    const text = 'Sizes\n\nTicker;Trddt;Size\nA;2015-01-02;1,5\n\nB;2015-01-05;2\n';
    expect((await read(text)).values.size).toEqual(Float64Array.of(1.5, 2));
    await expect(read(`${text}C;2015-01-06;big\n`)).rejects.toThrow(/line 7, column "Size": "big"/);
  });

  test('two that fit, or none, ask for a choice', async () => {
    const text = 'ticker,symbol,date\nA,B,2015-01-02\n';
    await expect(read(text)).rejects.toThrow(/could be "ticker" or "symbol".*--column firm=/);
    expect((await read(text, { columns: { firm: 'symbol' } })).values.firm.levels).toEqual(['B']);
    await expect(read('ticker,when\nA,2015-01-02\n')).rejects.toThrow(
      /no date column among "ticker", "when"/,
    );
  });

  test('an optional one may first appear far into JSON Lines', async () => {
    const file = join(scratchFolder(), 'table.jsonl');
    const row = { firm: 'A', date: '2015-01-02' };
    writeFileSync(file, `${JSON.stringify(row)}\n`.repeat(5000) + JSON.stringify({ ...row, size: 3 }));
    expect([...(await readColumns(file, specs)).values.size!]).toEqual([...Array(5000).fill(NaN), 3]);
  });
});
