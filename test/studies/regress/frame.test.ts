import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { collectAll } from '../../../src/studies/input/collector.js';
import { asNumbers } from '../../../src/studies/input/numbers.js';
import { asUntyped } from '../../../src/studies/regress/cells.js';
import { readFrame } from '../../../src/studies/regress/frame.js';
import { studyRegress } from '../../../src/studies/regress/regress.js';
import { scratchFolder, writeFiles } from '../../support/machine.js';
import { seededPanel } from './panels.js';

const context = {
  head: [{ other: 0.5 }],
  refuse: (row: number, cause: string) => new Error(`${row}: ${cause}`),
};

test('untyped cells give the numbers of a typed column, and keep codes apart', () => {
  const plain = fc.stringMatching(/^-?\d{1,18}(\.\d{1,18})?$/);
  const cell = fc.oneof(
    plain,
    fc.double({ min: -1e9, max: 1e9, noNaN: true }),
    fc.constantFrom('', 'NA', '5%', '1e-05'),
  );
  fc.assert(
    fc.property(fc.array(cell, { minLength: 1 }), (cells) => {
      const untyped = collectAll(asUntyped, cells, context);
      const unsigned = (values: Float64Array) => values.map((value) => value + 0);
      expect(unsigned(untyped.numbers())).toEqual(unsigned(collectAll(asNumbers, cells, context)));
    }),
    { seed: 5, numRuns: 300 },
  );
  const codes = ['1', '000001', '1.10', '1.1', '9007199254740993', '9007199254740992'];
  expect(collectAll(asUntyped, [...codes, '1'], context).distinct((texts) => texts).values).toEqual(codes);
  expect([...collectAll(asUntyped, ['1.230', '2,5'], context).numbers()]).toEqual([1230, 2.5]);
  expect([...collectAll(asUntyped, ['1.230', '1.000.000'], context).numbers()]).toEqual([1230, 1e6]);
});

test.for([
  ['1 year', '2012', '2013', '2015'],
  ['1 year', '2012-12-31', '2013-12-31', '2015-06-30'],
  ['1 year', '20121231', '20131231', '20151231'],
  ['1 quarter', '2012Q4', '2013Q1', '2013Q3'],
  ['1 quarter', '31/12/2012', '31/03/2013', '30/09/2013'],
  ['1 quarter', '20124', '20131', '20133'],
  ['1 month', '201212', '201301', '201303'],
  ['1 week', '2015-W53', '2016-W01', '2016-W03'],
  ['1 weekday', '2016-01-08', '2016-01-11', '2016-01-13'],
  ['1 day', '2016-01-08', '2016-01-09', '2016-01-11'],
  ['1 period', '9', '10', '12'],
  ['5 years', '1985', '1990', '2000'],
])('a lag is %s among %s, %s and %s, in any order of rows', async ([step, first, second, afterGap]) => {
  const data = [
    ...[afterGap, second, first].map((period) => ({ firm: 'A', period })),
    { firm: 'B', period: second },
  ];
  const { panel } = await readFrame({ data }, []);
  expect([panel.step, ...panel.rowsBefore(1)]).toEqual([step, -1, 2, -1, -1]);
});

test.for([
  [
    'firm,year,y,x\n1,2012,1,2\n1,2013,2,3\n1,2012,3,5',
    /line 4: firm "1", year "2012" repeats the firm and year of line 2/,
  ],
  ['firm,date,y,x\n1,01/02/2012,1,2\n1,01/03/2012,2,3', /line 2, column "date".*--date-order/],
  [
    'firm,period,y,x\n1,2012Q1,1,2\n1,2013,2,3',
    /line 3, column "period": "2013" is not a period like "2012Q1"/,
  ],
  ['firm,year,quarter,y,x\n1,2012,1,1,2', /could be "year" or "quarter". Name it with --column period/],
  [
    'firm,date,y,x\n1,41274,1,2\n1,41639,2,3\n1,42005,2,3',
    /no firm has rows that far apart, as a lag is 1 period/,
  ],
  ['firm,t,y,x\n1,1,1,2\n2,1,2,3', /needs a column of periods/],
  ['firm,year,y,x\n1,2012,1,2\n1,2013,2,about 3', /line 3, column "x": "about 3" is not a number.*factor/],
] as const)('%j is refused', async ([text, message]) => {
  const folder = scratchFolder();
  writeFiles(folder, { 'panel.csv': text });
  await expect(studyRegress({ data: join(folder, 'panel.csv'), formula: 'y ~ l(x)' })).rejects.toThrow(
    message,
  );
});

test('files that write firms and periods in their own ways give the fit of one table', async () => {
  const rows = seededPanel(4).map((row) => ({
    ...row,
    code: Number(row.firm.slice(1)),
    mood: Math.sin(row.year),
  }));
  const [late, early] = [rows.filter(({ year }) => year > 2005), rows.filter(({ year }) => year < 2014)];
  const firms = new Map(rows.map(({ code, industry }) => [code, industry]));
  const data = [
    late.map(({ code, year, y }) => ({ firm: String(code).padStart(6, '0'), period: year, y })),
    early.map(({ code, year, x }) => ({ Stkcd: code, Accper: `${year}-12-31`, x })),
    [...firms].map(([id, industry]) => ({ id, industry })),
    [...new Set(rows.map(({ year }) => year))].map((year) => ({ year, mood: Math.sin(year) })),
  ];
  const model = { formula: 'y ~ l(x) + l(x):mood | firm + industry^year', cluster: 'firm' };
  const joined = await studyRegress({ ...model, data, columns: { firm: 'id' } });
  const whole = await studyRegress({ ...model, data: rows });
  expect(joined.observations).toBe(whole.observations);
  for (const [name, { estimate, se }] of Object.entries(whole.coefficients!))
    expect(joined.coefficients![name]).toMatchObject({
      estimate: expect.closeTo(estimate, 10),
      se: expect.closeTo(se, 10),
    });
  expect(joined.dropped!['not in the rows']).toBe(rows.length - late.length);
  expect(joined.files.slice(0, 2).map(({ unmatched }) => unmatched)).toEqual([
    rows.length - early.length,
    rows.length - late.length,
  ]);
});

test('a join refuses two frequencies, and a column that two files have', async () => {
  const yearly = [{ firm: 'A', period: '2012', y: 1, x: 1 }];
  await expect(
    studyRegress({ data: [yearly, [{ firm: 'A', period: '2012Q1' }]], formula: 'y ~ x' }),
  ).rejects.toThrow(/by year, but .* by quarter/);
  await expect(studyRegress({ data: [yearly, yearly], formula: 'y ~ x' })).rejects.toThrow(
    /both have a column "y"/,
  );
});

test('NA is a firm among tickers, and missing among numeric codes', async () => {
  const levels = async (...firms: string[]) =>
    (await readFrame({ data: firms.map((firm) => ({ firm })) }, [])).variable('firm', 'groups').levels;
  expect([await levels('NA', 'IBM'), await levels('NA', '10107')]).toEqual([['NA', 'IBM'], ['10107']]);
});

test('lags are those of a search through the rows, in full panels and in sparse ones', async () => {
  const panels = fc.constantFrom(4, 400).chain((span) =>
    fc.uniqueArray(fc.record({ firm: fc.nat(5), period: fc.integer({ min: -2, max: span }) }), {
      selector: ({ firm, period }) => `${firm} ${period}`,
    }),
  );
  await fc.assert(
    fc.asyncProperty(panels, fc.integer({ min: -3, max: 3 }), async (rows, lag) => {
      const known = [...rows, { firm: 9, period: 0 }, { firm: 9, period: 1 }];
      const { panel } = await readFrame({ data: [...known, { firm: 9 }, { period: 1 }] }, []);
      const expected = known.map((own) =>
        known.findIndex(({ firm, period }) => firm === own.firm && period === own.period - lag),
      );
      expect([...panel.rowsBefore(lag)]).toEqual([...expected, -1, -1]);
    }),
    { seed: 6, numRuns: 60 },
  );
});

test.for([
  ['Total,,9,7', 3],
  ['Grand Total,6039,7.0,6.01', 3],
  [',合计,,', 3],
  ['Total,2013,9,7', 4],
  ['D,2013,7,6', 4],
] as const)('a last row of %s leaves %i rows', async ([last, observations]) => {
  const folder = scratchFolder();
  writeFiles(folder, { 'panel.csv': `firm,year,y,x\nA,2012,1,2\nB,2013,2,1\nC,2014,4,3\n${last}` });
  const events: unknown[] = [];
  const data = join(folder, 'panel.csv');
  const fit = await studyRegress({
    data,
    formula: 'y ~ I(x + year)',
    onEvent: (event) => events.push(event),
  });
  expect(fit).toMatchObject({ observations, files: [{ rows: observations }] });
  const notice = { type: 'notice', message: expect.stringMatching(/line 5: left out, as it is the total/) };
  expect(events).toEqual(observations === 3 ? [notice] : []);
});

test('a total is found by a column that no formula reads', async () => {
  const data = [1, 2, 4, 7].map((y) => ({ state: y < 7 ? `S${y}` : 'Total', y }));
  expect((await studyRegress({ data, formula: 'y ~ 1' })).observations).toBe(3);
});

test.for([
  ['Subtotal', 2013],
  ['A Total', ''],
  ['A 汇总', ''],
])('a row of %s among the others is refused', async ([firm, year]) => {
  const rows = [1, 2, 4].map((y) => ({ firm: 'A Total', year: 2010 + y, y }));
  expect((await studyRegress({ data: rows, formula: 'y ~ 1' })).observations).toBe(3);
  const data = [...rows.slice(0, 2), { firm, year, y: 3 }, rows[2]!];
  await expect(studyRegress({ data, formula: 'y ~ 1' })).rejects.toThrow(/row 3: a subtotal/);
});

test("a firm's spellings are one firm in effects, clusters, lags and filters", async () => {
  const clean = seededPanel(3);
  const typed = clean.map((row, at) => ({ ...row, firm: at % 3 ? row.firm : row.firm.toLowerCase() }));
  const fit = async (data, name, options = {}) => {
    const { coefficients, observations } = await studyRegress({
      data: data.map(({ firm, ...row }) => ({ ...row, [name]: firm })),
      formula: `y ~ l(x) | ${name}`,
      cluster: name,
      filter: `${name} != "${data === clean ? 'F1' : 'f1'}" & !${name} %in% c("${data === clean ? 'F2' : 'f2'}")`,
      ...options,
    });
    return { coefficients, observations };
  };
  const expected = await fit(clean, 'firm');
  expect(await fit(typed, 'ticker')).toEqual(expected);
  expect(await fit(typed, 'issuer', { columns: { firm: 'issuer' } })).toEqual(expected);
  await expect(fit(typed, 'issuer', { formula: 'y ~ x | issuer' })).rejects.toThrow(
    /issuer has both "F\d+" and "F\d+", which may be one group or two/i,
  );
});
