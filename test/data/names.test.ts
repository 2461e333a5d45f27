import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { convertData } from '../../src/data/convert.js';
import { finderFor } from '../../src/data/entities/aliases.js';
import { Locator } from '../../src/data/entities/locator.js';
import { datasetFromRows, readDataset, streamDataset } from '../../src/data/rows/dataset.js';
import { type Dataset, isUnnamed, type Row } from '../../src/data/rows/example.js';
import { splitData } from '../../src/data/split.js';
import { sliceCodePoints } from '../../src/data/text/spans.js';
import { scratchFolder } from './files.js';

const { folder, write } = scratchFolder();
const lines = (rows: object[]) => rows.map((row) => JSON.stringify(row)).join('\n');
/** The wording of each row's mentions. */
const wordings = ({ examples }: Dataset) =>
  examples.map(({ text, spans }) => spans.map((span) => sliceCodePoints(text, span)).join('|'));
const wording = (row: Row) => wordings(datasetFromRows([row], { labelled: false }))[0];

describe('a registered name', () => {
  it.each([
    ['Orla PLC', "Orla's sales rise as Orla expands", 'Orla|Orla'],
    ['ORLA HOLDINGS, INC. /DE/', 'Orla Raises Forecast', 'Orla'],
    ['Kite-Cola Company (The)', '🚀 Kite Cola gains', 'Kite Cola'],
    ['The Kite Group N.V. Class A', 'Kite gains', 'Kite'],
    ['Vexa Mobil Corporation', 'VexaMobil gains', 'VexaMobil'],
    ['Orla.com Inc', 'Orla gains', 'Orla'],
    ['McOrla&#39;s Corp.', 'McOrla’s gains', 'McOrla’s'],
    ['Finch & Wren Co', 'Finch and Wren gains', 'Finch and Wren'],
    ['Finch & Wren Co', 'F&W gains', 'F&W'],
    ['Bank of Upper Tarn', 'BUT gains, but slowly', 'BUT'],
    ['Orla Steel AG', "Britain's Orla CEO resigns", 'Orla'],
    ['白鹤能源集团股份有限公司', '看好白鹤能源', '白鹤能源'],
    ['News Corporation', 'News Corp gains', 'News'],
    ['Orla Steel AG', 'Orla Motors gains', ''],
    ['Orla Steel AG', 'Kite Orla gains', ''],
    ['Summit Corp', 'Leaders meet at a summit', ''],
    ['General Kite Co', 'General strike hits output', ''],
    ['Upper Spirits Ltd', 'US sales fall', ''],
  ])('%s in "%s" is "%s"', (entity, text, expected) => {
    expect(wording({ text, entity })).toBe(expected);
  });

  it('fits offsets that hold its short form, even if the text has it in full too', () => {
    const text = 'Orla PLC fell, then Orla rose';
    const { examples, repaired } = datasetFromRows([{ text, entity: 'Orla PLC', start: 20, end: 24 }], {
      labelled: false,
    });
    expect([examples[0]!.spans, repaired]).toEqual([[{ start: 20, end: 24 }], []]);
  });

  it('is found alike whether or not a long text has been indexed', () => {
    const word = fc.constantFrom(
      ...['Orla', 'ORLA', 'Orlas', 'Steel', 'Kite-Cola', 'KiteCola', 'Finch & Wren', 'Finch and Wren', 'F&W'],
      ...['(Ré)', 'Re\u0301', 'Ｏｒｌａ', '白鹤', '白 鹤', '🚀', 'Inc.', ',', 'and', 'ΟΔΟΣ'],
    );
    const names = [
      'Orla',
      'orla steel',
      'Orla Steel AG',
      'Kite Cola Inc',
      'Finch & Wren Co',
      '(Ré)',
      'Ré',
      '白鹤',
      'οδος',
      'rla',
    ];
    const property = fc.property(fc.array(word, { maxLength: 12, minLength: 1 }), (words) => {
      const text = `${words.join(' ')} ${'the news '.repeat(130)}${words.join(' ')}`;
      const findAll = () => names.map((name) => new Locator().find(text, name));
      const plain = names.map((name) => {
        new Locator().find('another text '.repeat(100), name);
        return new Locator().find(text, name);
      });
      for (let round = 0; round < 7; round++) findAll();
      expect(findAll()).toEqual(plain);
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });
});

describe('an entity that its text does not name', () => {
  const named = { text: 'Orla gains', entity: 'Orla', label: 'positive' };
  const unnamed = { text: 'The brewer slumps', entity: 'Kite AG', label: 'negative' };

  it('is kept and counted, unless names must be exact', async () => {
    const notices: unknown[] = [];
    const data = write('unnamed.jsonl', lines([named, unnamed]));
    const { examples } = await readDataset(data, { labelled: true, onEvent: (event) => notices.push(event) });
    expect(examples.map(isUnnamed)).toEqual([false, true]);
    expect(notices).toMatchObject([
      { message: expect.stringMatching(/in 1 row the text does not name.*line 2/) },
    ]);
    const exact = await readDataset(data, { labelled: true, exactNames: true });
    expect(exact.unusable).toMatchObject([{ cause: '"Kite AG" is not in the text' }]);
  });

  it.each([true, false])('in nearly every row shows a misnamed column (labelled: %s)', async (labelled) => {
    const rows = [named, ...Array(5).fill({ ...unnamed, entity: 'Newswire' })];
    await expect(readDataset(write('source.jsonl', lines(rows)), { labelled })).rejects.toThrow(
      /in 5 of 6 rows the entity is not in the text \(line 2: "Newswire"\).*data.columns.entity/,
    );
  });

  it('stops a long stream at its first chunk', async () => {
    const rows = Array.from({ length: 5000 }, (_, row) => ({ ...unnamed, entity: `Desk ${row}x` }));
    await expect(streamDataset(rows, { labelled: true }).next()).rejects.toThrow('in 2048 of 2048 rows');
  });
});

describe('aliases', () => {
  const aliases = write(
    'aliases.csv',
    'ticker,name\nA,Arden Tools Inc\nKT,Kite;the brewer\nKM,Kite;Kite Motors\nZ,Zeta Corp',
  );
  const rows = [
    { text: 'A gain for Arden Tools', entity: 'A' },
    { text: 'Kite slumps, and the brewer warns', entity: 'kt' },
    { text: 'Kite slumps', entity: 'KM' },
    { text: 'A quiet day', entity: 'A' },
    { text: 'Kite Motors and Kite Motors', entity: 'KM', start: 16, end: 27 },
    { text: 'Orla gains', entity: 'Orla' },
  ].map((row) => ({ ...row, label: 'neutral' }));
  const expected = ['Arden Tools', 'Kite|the brewer', 'Kite', '', 'Kite Motors', 'Orla'];
  const data = write('tickers.jsonl', lines(rows));

  it("give a row's entity its other names, and never look for its code", async () => {
    expect(wordings(await readDataset(data, { labelled: true, aliases }))).toEqual(expected);
  });

  it('are looked for without their legal suffixes, unless another entity has that name', async () => {
    const finder = await finderFor({ aliases: ['Orla PLC', 'Kite AG', 'Kite', 'News Corp'] });
    expect(finder!.find('News of Orla and Kite').map(({ name }) => name)).toEqual(['Orla PLC', 'Kite']);
  });

  it.each(['jsonl', 'csv'])('are not needed again for rows that were converted to %s', async (format) => {
    const out = join(folder, `converted.${format}`);
    await convertData({ data, aliases, out });
    expect(wordings(await readDataset(out, { labelled: true }))).toEqual(expected);
  });
});

describe('mentions', () => {
  const text = 'The brewer gains as Zeta slumps';
  const mentions = [{ start: 0, end: 10 }];

  it.each([
    ['say where the entity is', { text, entity: 'Kite', mentions }, 'The brewer'],
    ['give way to an entity that was corrected', { text, entity: 'Zeta', mentions }, 'Zeta'],
    ['give way if the text was edited', { text: `Oh, Kite gains`, entity: 'Kite', mentions }, 'Kite'],
    ['of a tweet are no spans', { text, entity: 'Zeta', mentions: ['@kite'] as never }, 'Zeta'],
  ])('%s', (_, row, expected) => expect(wording(row)).toBe(expected));
});

describe('other columns', () => {
  it('follow the canonical ones, under another name if theirs is taken', async () => {
    const data = write(
      'own.csv',
      'Day,Headline,text,Firm,sentiment,score\n9-1,Orla gains,long,Orla,good,0.5',
    );
    const { rows } = await convertData({ data, thresholds: 0, columns: { text: 'Headline' } });
    expect(JSON.stringify(rows)).toBe(
      '[{"text":"Orla gains","entity":"Orla","label":"positive","Day":"9-1","input_text":"long","input_sentiment":"good","score":"0.5"}]',
    );
  });

  it('do not turn whole texts into entities, or get their file refused', async () => {
    const rows = Array.from({ length: 10 }, (_, id) => ({
      id,
      text: `Orla ${id}`,
      company: 'Orla',
      label: 'pos',
    }));
    const { files } = await splitData({
      data: write('whole.jsonl', lines(rows)),
      wholeText: true,
      out: join(folder, 'parts'),
    });
    expect(readFileSync(files.validation, 'utf8')).toMatch(/"id":\d,"company":"Orla"/);
    const { examples } = await readDataset(files.test, { labelled: true });
    expect(examples.map(({ entity }) => entity)).toEqual([undefined, undefined]);
  });

  it('never change what is read, whatever they are called', async () => {
    const name = fc.constantFrom(
      ...'id company Entities Polarity from to start body tag score mentions prediction input_start'.split(
        ' ',
      ),
    );
    const columns = { text: 'T', entity: 'E', label: 'L', start: 'S', end: 'X' };
    const property = fc.asyncProperty(
      fc.uniqueArray(name),
      fc.constantFrom('x', '3'),
      async (names, value) => {
        const others = Object.fromEntries(names.map((column) => [column, value]));
        const row = { T: 'Orla, then Orla', E: 'Orla', L: 'neg', S: 11, X: 15, ...others };
        const { rows } = await convertData({ data: write('any.jsonl', lines([row])), columns });
        expect(Object.keys(rows[0]!)).toHaveLength(5 + names.length);
        expect(datasetFromRows(rows, { labelled: true }).examples).toMatchObject([
          { text: row.T, entity: 'Orla', label: 'negative', spans: [{ start: 11, end: 15 }] },
        ]);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
});
