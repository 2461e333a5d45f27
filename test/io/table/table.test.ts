import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, it } from 'vitest';
import writeXlsxFile from 'write-excel-file/node';
import { CsvRows } from '../../../src/io/table/csv-rows.js';
import { collect } from '../../../src/io/table/peek.js';
import { readSheets } from '../../../src/io/table/sheets.js';
import { readTable, type TableOptions } from '../../../src/io/table/table.js';
import { csvLines } from '../../../src/io/table/write.js';
import { scratchFolder } from '../../data/files.js';

const { write } = scratchFolder();
const headerScore = (cells: string[]) => cells.filter((cell) => ['date', 'close'].includes(cell)).length;
const entriesOf = async (file: string, options?: Partial<TableOptions>) =>
  (await collect(readTable(file, { headerScore, ...options }))).flat();
const linesOf = (text: string) => text.match(/[^\r\n]*(\r\n|\r|\n)|[^\r\n]+/g) ?? [];
const workbook = async (sheets: Record<string, unknown[][]>) =>
  write(
    'book.xlsx',
    await writeXlsxFile(
      Object.entries(sheets).map(([sheet, data]) => ({ sheet, data, dateFormat: 'dd/mm/yyyy' })),
    ).toBuffer(),
  );

describe('CSV', () => {
  const cell = fc.string({ unit: fc.constantFrom(...'a1 ,;"\r\n\t=-\'@é') });

  it('gives the rows of one strict parse, however the lines are batched', () => {
    const rows = fc.array(fc.array(cell, { minLength: 2, maxLength: 3 }), { maxLength: 300, size: 'max' });
    const property = fc.property(rows, fc.integer({ min: 1, max: 700 }), (cells, size) => {
      const written = cells.map(
        (row) => `${row.map((one) => (/[",\r\n]/.test(one) ? `"${one.replaceAll('"', '""')}"` : one))}\r\n`,
      );
      const lines = linesOf(written.join(''));
      const parser = new CsvRows({ delimiter: ',' });
      const read = [];
      for (let first = 0; first < lines.length; first += size)
        read.push(...parser.read(lines.slice(first, first + size)));
      let line = 1;
      const places = written.map((row) => `line ${(line += linesOf(row).length) - linesOf(row).length}`);
      expect([...read, ...parser.read([], true)]).toEqual(
        cells.map((row, at) => ({ place: places[at], cells: row })),
      );
    });
    fc.assert(property, { seed: 1, numRuns: 25 });
  });

  it('reads a line with bare quotes as the lenient parser does', () => {
    const line = fc.string({ unit: fc.constantFrom(...'a ,"'), minLength: 1, maxLength: 12 });
    const property = fc.property(line, (text) => {
      const [{ cells, fault }] = new CsvRows({ delimiter: ',' }).read([`${text}\n`], true);
      if (fault) expect(() => parse(text, { relax_quotes: true })).toThrow();
      else expect([cells]).toEqual(parse(text, { relax_quotes: true }));
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });

  it('reads a cell of many lines, and loses only the line of a quote that never closes', async () => {
    const long = 'line\n'.repeat(40_000);
    const entries = await entriesOf(
      write('a.csv', `date,close\n"${long}",1\n"open,2\n${'x,3\n'.repeat(600)}`),
    );
    expect(entries[0]!.fields).toEqual({ date: long, close: '1' });
    expect(entries.filter(({ fault }) => fault).map(({ place }) => place)).toEqual(['line 40003']);
    expect(entries).toHaveLength(602);
  });

  it('writes no formula, leaves numbers alone, and reads back what it wrote', async () => {
    const row = {
      '=a': '=1+1',
      b: -1.5,
      c: '-2e-3',
      d: '-1+2',
      e: 'x;@y',
      f: { p: 1 },
      g: false,
      'h.i': null,
    };
    expect([...csvLines([row])].join('')).toBe(
      `'=a,b,c,d,e,f,g,h.i\n'=1+1,-1.5,-2e-3,'-1+2,"x;@y","{""p"":1}",false,\n`,
    );
    const property = fc.asyncProperty(fc.array(cell, { minLength: 1 }), async (cells) => {
      const rows = cells.map((close) => ({ date: 'x', close }));
      const csv = [...csvLines(rows)].join('');
      for (const [, close] of parse(csv)) expect(close).not.toMatch(/^([=@\t\r]|-(?!\d+$))/);
      expect((await entriesOf(write('a.csv', csv))).map(({ fields }) => fields)).toEqual(rows);
    });
    await fc.assert(property, { seed: 1, numRuns: 50 });
  });
});

describe('JSON', () => {
  it('reads a list as JSON.parse does', async () => {
    const value = fc.oneof(
      fc.string({ unit: 'binary' }),
      fc.integer(),
      fc.array(fc.boolean()),
      fc.constantFrom('\ufeffa\ufeff', '\ud83d a', null, 0.1),
    );
    const property = fc.asyncProperty(fc.array(fc.dictionary(fc.string(), value)), async (items) => {
      const text = JSON.stringify(items, null, 1);
      expect((await entriesOf(write('a.json', text))).map(({ fields }) => fields)).toEqual(JSON.parse(text));
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  it('keeps a long id, and names the item where a list breaks', async () => {
    expect((await entriesOf(write('a.json', '[{"id": 1234567890123456789}]')))[0]!.fields.id).toBe(
      '1234567890123456789',
    );
    await expect(entriesOf(write('a.json', '[{"a": 1}, {"a": }]'))).rejects.toThrow(
      'not valid JSON at item 2',
    );
    await expect(entriesOf(write('a.json', '[{"a": 1}][{"a": 2}]'))).rejects.toThrow('more follows the list');
  });
});

describe('xlsx', () => {
  const prices = [[], ['Prices'], ['date', 'close'], [new Date('2024-02-01'), 1.5], [], [' x\r\ny ', false]];

  it('finds the sheet and the header, and counts rows as the sheet does', async () => {
    expect(await entriesOf(await workbook({ Notes: [['Read me']], Prices: prices }))).toMatchObject([
      { place: 'sheet "Prices", row 4', fields: { date: '2024-02-01', close: '1.5' } },
      {
        place: 'sheet "Prices", row 6',
        fields: { date: expect.stringMatching(/^ x\r?\ny $/), close: 'FALSE' },
      },
    ]);
  });

  const edited = (file: string, edit: (xml: string) => string) => {
    const parts = Object.entries(unzipSync(readFileSync(file)));
    const changed = parts.map(([name, xml]) => [name, strToU8(edit(strFromU8(xml)))]);
    return write('edited.xlsx', Buffer.from(zipSync(Object.fromEntries(changed))));
  };

  it('reads characters that are written as references, as openpyxl writes them', async () => {
    const file = await workbook({
      A: [
        ['date', 'close'],
        ['HERE', 'é'],
      ],
    });
    const written = '&#128640;&#x20BB7;&#19975;&amp;#128640; _x000D_ _x005F_x000D_';
    expect(await entriesOf(edited(file, (xml) => xml.replace('HERE', written)))).toMatchObject([
      { fields: { date: '🚀𠮷万&#128640; \r _x000D_', close: 'é' } },
    ]);
  });

  it('gives a merged cell to each of its rows that has something of its own', async () => {
    const far = Array<null>(27).fill(null);
    const tall = (value: string, rowSpan: number) => ({ value, rowSpan });
    const file = await workbook({
      'Notes & more': [['mergeCell'], [tall('other', 2), 1], [null, 2]],
      Prices: [
        [...far, 'date', 'close'],
        [...far, tall('Monday', 2), 1],
        [...far, null, 2],
        [...far, null, 3],
        [...far, tall('Tuesday', 2), tall('4', 2)],
        [...far, null, null],
        [...far, { value: 'wide', columnSpan: 2 }, null],
      ],
    });
    const rows = (await entriesOf(file)).map(({ fields }) => `${fields.date}|${fields.close}`);
    expect(rows).toEqual(['Monday|1', 'Monday|2', '|3', 'Tuesday|4', 'wide|']);
  });

  it('passes over a sheet that is a chart', async () => {
    const file = await workbook({ Chart: [['x']], Prices: prices });
    const charted = edited(file, (xml) =>
      xml.replace('relationships/worksheet"', 'relationships/chartsheet"'),
    );
    expect(await entriesOf(charted)).toHaveLength(2);
  });

  it('refuses a workbook that would unpack past the limit', async () => {
    const bytes = Buffer.from(zipSync({ 'a.xml': strToU8('<a/>') }, { level: 0 }));
    // The size that the archive's index gives for the part.
    bytes.writeUInt32LE(2 ** 29, bytes.indexOf('PK\x01\x02') + 24);
    await expect(entriesOf(write('big.xlsx', bytes))).rejects.toThrow('unpacked: larger than the limit');
  });

  it('asks which of several sheets', async () => {
    const file = await workbook({ A: prices, B: prices.slice(0, 4) });
    await expect(entriesOf(file)).rejects.toThrow('could be on sheet "A", "B". Choose one with --sheet.');
    for (const sheet of ['b', '2', 2]) expect(await entriesOf(file, { sheet })).toHaveLength(1);
    await expect(entriesOf(file, { sheet: 'C' })).rejects.toThrow('no sheet "C" among "A", "B"');
    expect((await readSheets(file)).map(({ name, rows }) => [name, rows.length])).toEqual([
      ['A', 4],
      ['B', 3],
    ]);
    await expect(entriesOf(write('cut.xlsx', readFileSync(file).subarray(0, 900)))).rejects.toThrow(
      'not a readable xlsx',
    );
  });
});

describe('Parquet', () => {
  const ids = Array.from({ length: 1500 }, (_, n) => BigInt(n) + (n === 1499 ? 2n ** 60n : 0n));
  const bytes = Buffer.from(
    parquetWriteBuffer({
      rowGroupSize: 700,
      columnData: [
        { name: 'id', data: ids, type: 'INT64' },
        { name: 'note', data: ids.map((id) => (id % 2n ? `第${id}` : null)), type: 'STRING' },
      ],
    }),
  );

  it('reads a 32-bit float as it was written, and NaN as missing', async () => {
    const data = [0.1, -0.3, 16777216, 1.2345678, NaN, null];
    const file = parquetWriteBuffer({ columnData: [{ name: 'score', data, type: 'FLOAT' }] });
    const entries = await entriesOf(write('a.parquet', Buffer.from(file)));
    expect(entries.map(({ fields }) => fields.score)).toEqual(data.with(4, null));
  });

  it('reads every row group, as values that JSON can hold', async () => {
    const entries = await entriesOf(write('a.parquet', bytes));
    expect(entries.map(({ fields }) => String(fields.id))).toEqual(ids.map(String));
    expect(entries.slice(700, 702)).toEqual([
      { place: 'row 701', fields: { id: 700, note: null } },
      { place: 'row 702', fields: { id: 701, note: '第701' } },
    ]);
    const [sheet] = await readSheets(write('a.parquet', bytes));
    expect(sheet!.rows.slice(0, 2).map(({ cells }) => cells)).toEqual([
      ['id', 'note'],
      ['0', ''],
    ]);
    await expect(entriesOf(write('cut.parquet', bytes.subarray(0, 900)))).rejects.toThrow(
      'not a readable Parquet',
    );
  });
});

it.each([
  ['a.txt', 'gain\n\nloss, net\nrise\n', [['gain'], ['loss, net'], ['rise']]],
  [
    'a.txt',
    ':)\t2\t[1, 2]\n:(\t-2\t[3, 4]',
    [
      [':)', '2', '[1, 2]'],
      [':(', '-2', '[3, 4]'],
    ],
  ],
  [
    'a.csv',
    'gain;0,5\rloss;-0,5',
    [
      ['gain', '0,5'],
      ['loss', '-0,5'],
    ],
  ],
  [
    'a.csv',
    'A,"a; b"\nB,"c; d",e',
    [
      ['A', 'a; b'],
      ['B', 'c; d', 'e'],
    ],
  ],
  ['a.csv', 'sep=|\na|b', [['a', 'b']]],
  ['a.csv', '', []],
])('gives the bare cells of %s: %j', async (name, text, cells) => {
  expect((await readSheets(write(name, text)))[0]!.rows.map((row) => row.cells)).toEqual(cells);
});

it('says what to do with a packed file', async () => {
  await expect(entriesOf(write('a.csv.gz', gzipSync('date,close')))).rejects.toThrow('Unpack it first');
});

describe('times', () => {
  const times = [
    '2015-07-31T16:00:00.000',
    '2015-07-31T09:31:00.000',
    '2015-07-31T15:10:00.000',
    '2015-07-31',
  ];
  const dates = times.map((time) => new Date(time.includes('T') ? `${time}Z` : time));

  it("gives a workbook's as they were typed, with no zone", async () => {
    const file = await workbook({ news: [['date'], ...dates.map((date) => [date])] });
    expect((await entriesOf(file)).map(({ fields }) => fields.date)).toEqual(times);
  });

  it.each([false, true])("gives Parquet's a zone only if they have one: %s", async (isAdjustedToUTC) => {
    const logical_type = { type: 'TIMESTAMP', isAdjustedToUTC, unit: 'MILLIS' } as const;
    const bytes = parquetWriteBuffer({
      columnData: [{ name: 'date', data: dates }],
      schema: [
        { name: 'root', num_children: 1 },
        {
          name: 'date',
          type: 'INT64',
          repetition_type: 'REQUIRED',
          converted_type: 'TIMESTAMP_MILLIS',
          logical_type,
        },
      ],
    });
    const entries = await entriesOf(write('a.parquet', Buffer.from(bytes)));
    expect(entries.map(({ fields }) => fields.date)).toEqual(
      isAdjustedToUTC ? dates.map((date) => date.toJSON()) : times,
    );
  });
});

it('takes the padding off cells, but not out of quotes', () => {
  const lines = [', a\r\n', ' "b, c", " d"\r', '"e\r\n', ' f", g\n', ' '];
  expect(new CsvRows({ delimiter: ',', ltrim: true }).read(lines, true).map(({ cells }) => cells)).toEqual([
    ['', 'a'],
    ['b, c', ' d'],
    ['e\r\n f', 'g'],
    [''],
  ]);
});
