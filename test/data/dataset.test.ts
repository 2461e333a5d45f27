import { createHash } from 'node:crypto';
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, it } from 'vitest';
import { datasetFromRows, readDataset, type ReadOptions } from '../../src/data/rows/dataset.js';
import type { Dataset } from '../../src/data/rows/example.js';
import { labelOrder } from '../../src/data/rows/labels.js';
import { reportNotes } from '../../src/data/rows/notes.js';
import { InputError } from '../../src/errors.js';
import { MAX_FILE_BYTES } from '../../src/io/table/source.js';
import { scratchFolder } from './files.js';

const { folder, write } = scratchFolder();
const read = (name: string, content: string | Buffer, options?: Partial<ReadOptions>): Promise<Dataset> =>
  readDataset(write(name, content), { labelled: true, ...options });
const summary = ({ examples }: Dataset): unknown[] =>
  examples.map(({ text, entity, label, spans }) => ({ text, entity, label, spans }));
function datasetNotices(dataset: Dataset): string[] {
  const messages: string[] = [];
  reportNotes(dataset, { onEvent: (event) => event.type === 'notice' && messages.push(event.message) });
  return messages;
}
const json = JSON.stringify;

const text = "Nestlé up, Moody's down";
const rows = [
  { text, entity: 'Nestlé', label: 'positive' },
  { text, entity: "Moody's", label: 'negative' },
];
const expected = [
  { ...rows[0], spans: [{ start: 0, end: 6 }] },
  { ...rows[1], spans: [{ start: 11, end: 18 }] },
];
const csv = `text,entity,label\n"${text}",Nestlé,positive\n"${text}",Moody's,negative\n`;
const jsonLines = rows.map((row) => `${json(row)}\n`).join('');
const delimitedBy = (delimiter: string): string =>
  [['text', 'entity', 'label'], ...rows.map(Object.values)].map((cells) => cells.join(delimiter)).join('\n');

describe('formats', () => {
  it.each<[string, string | Buffer]>([
    ['plain.csv', csv],
    ['bom-crlf.csv', `\ufeff${csv.replaceAll('\n', '\r\n')}`],
    ['bare-cr.csv', csv.replaceAll('\n', '\r')],
    ['utf-16le.csv', Buffer.from(`\ufeff${csv}`, 'utf16le')],
    ['utf-16be.csv', Buffer.from(`\ufeff${csv}`, 'utf16le').swap16()],
    ['no-bom.csv', Buffer.from(csv, 'utf16le')],
    ['latin-1.csv', Buffer.from(csv, 'latin1')],
    ['semicolons.csv', delimitedBy(';')],
    ['tabs.tsv', delimitedBy('\t')],
    ['title.csv', `[draft] Labels, by desk\nNews\n\n${csv}`],
    ['empty-rows.csv', csv.replaceAll('\n', '\n\n,,\n')],
    ['empty-columns.csv', csv.replaceAll('\n', ',,\n')],
    ['joined.csv', csv.replace('positive\n', 'positive\ntext,entity,label\n')],
    ['padded.csv', `text, entity, label\n"${text}", "Nestlé", positive\n"${text}", Moody's, negative`],
    ['usual-names.csv', csv.replace('text,entity,label', ' Headline ,Company_Name,SENTIMENT')],
    ['python-dict.csv', `Title,Decisions\n"${text}","{'Nestlé': 'positive', 'Moody's': 'negative'}"`],
    ['python-repr.tsv', `text\tentities\n${text}\t{'Nestlé': 'pos', "Moody's": 'neg'}`],
    ['lines.jsonl', `\n${jsonLines.replaceAll('\n', '\r\n')}`],
    ['lines.json', jsonLines],
    ['list.txt', json(rows, null, 2)],
    ['keyed.json', json({ a7: rows[0], b2: rows[1] }, null, 2)],
    ['keyed-line.json', json({ a7: rows[0], b2: rows[1] })],
    [
      'pandas.json',
      json({
        text: { 0: text, 1: text },
        entity: { 0: 'Nestlé', 1: "Moody's" },
        label: { 0: 'pos', 1: 'neg' },
      }),
    ],
    ['one-row.json', json({ text, entities: { Nestlé: 'positive', "Moody's": 'negative' } }, null, 2)],
    ['mail.csv', csv.replace('label', 'label,From,To').replaceAll('ive\n', 'ive,wire,desk\n')],
    ['sender.csv', csv.replace('label', 'label,from').replaceAll('ive\n', 'ive,4417\n')],
    ['map.jsonl', json({ text, entities: { Nestlé: 'positive', "Moody's": 'negative' } })],
    [
      'nested.json',
      json([
        {
          content: text,
          annotations: [
            { value: 'Nestlé', start: 0, end: 6, label: 'Positive', tag: 'Positive' },
            { start: 11, end: 18, label: 'Negative', tag: 'Negative' },
          ],
        },
      ]),
    ],
  ])('reads %s', async (name, content) => {
    const dataset = await read(name, content);
    expect(summary(dataset)).toEqual(expected);
    expect(dataset.sha256).toBe(createHash('sha256').update(content).digest('hex'));
    expect(datasetNotices(dataset)).toEqual([]);
  });

  it('gives the line that a row starts on, and keeps its fields', async () => {
    const { examples } = await read(
      'a.csv',
      'Title\r\nid,text,entity,label\r\n7,"A\r\nB",B,pos\r\n\r\n8,C,C,neg',
    );
    expect(examples.map(({ index, place, fields }) => [index, place, fields])).toEqual([
      [0, 'line 3', { id: '7', text: 'A\r\nB', entity: 'B', label: 'pos' }],
      [1, 'line 6', { id: '8', text: 'C', entity: 'C', label: 'neg' }],
    ]);
  });

  it('reads unescaped quotes that stay on their line', async () => {
    const { examples } = await read('a.tsv', 'text\n"Buy" Acme, he says\nA 5" screen', { labelled: false });
    expect(examples.map(({ text }) => text)).toEqual(['"Buy" Acme, he says', 'A 5" screen']);
  });

  it.each([...'\t,;'])('loses no row between two stray quotes, with %j', async (delimiter) => {
    const lines = [
      ['text', 'entity', 'label'],
      ['"No sale, says Orb', 'Orb', 'pos'],
      ['Kite owes 1,200'.replace(delimiter, ''), 'Kite', 'neg'],
      ['Lark ships a 27"', 'Lark', 'neu'],
    ];
    const content = lines.map((cells) => cells.join(delimiter)).join('\n');
    await expect(read('a.csv', content)).rejects.toThrow('line 2: a double quote is out of place');
    const { examples, unusable } = await read('a.csv', content, { labelled: false });
    expect(examples.map(({ entity }) => entity)).toEqual(['Kite', 'Lark']);
    expect(unusable.map(({ place }) => place)).toEqual(['line 2']);
  });

  it("does not take a decimal comma above a label for a row's end", async () => {
    const story = 'Orb grew by 3,5\nKite did not';
    const { examples } = await read('a.csv', `text,label\n"${story}",positive`);
    expect(examples.map(({ text }) => text)).toEqual([story]);
  });

  it.each([
    [',', 'Orb is up, positive\nKite too'],
    [',', '公司公告,利润增长\n股价上涨'],
    [',', 'Sales of 1,000\nrose'],
    [',', 'Orb paid EUR4 ,000 .\nKite did not'],
    [',', 'Orb rose by 0,2 7\nKite did not'],
    ['\t', '\tAn indented line\nand another'],
  ])('keeps a text of several lines that holds %j: %j', async (delimiter, story) => {
    const content = `text${delimiter}label\n"${story}"${delimiter}1`;
    const { examples } = await read('a.csv', content, { labels: { 1: 'positive' } });
    expect(examples.map((example) => example.text)).toEqual([story]);
  });

  it('reads back any texts written as CSV', async () => {
    const unit = fc.constantFrom(...'ab ,;\t"\r\n{é🚀\ufffd');
    const texts = fc.array(
      fc.string({ unit }).map((text) => `${text}x`),
      { minLength: 1 },
    );
    const property = fc.asyncProperty(texts, fc.constantFrom(...',;\t'), async (texts, delimiter) => {
      const lines = texts.map((text) => `"${text.replaceAll('"', '""')}"${delimiter}neutral`);
      const { examples } = await read('a.csv', [`text${delimiter}label`, ...lines].join('\r\n'));
      expect(examples.map(({ text }) => text)).toEqual(texts);
    });
    await fc.assert(property, { seed: 1, numRuns: 50 });
  });
});

describe('columns', () => {
  it('takes the columns that the settings name', async () => {
    const content = csv.replace('text,entity,label', 'Story,text,mood');
    const columns = { text: 'story', entity: 'text', label: 'mood' };
    expect(summary(await read('a.csv', content, { columns }))).toEqual(expected);
  });

  it.each([
    ['entities', 'org', 'org'],
    ['orgs', 'text', 'orgs'],
  ])('finds a list %j of %j from the setting %j', async (list, field, entity) => {
    const content = json({ text, [list]: rows.map((row) => ({ [field]: row.entity, label: row.label })) });
    expect(summary(await read('a.jsonl', content, { columns: { entity } }))).toEqual(expected);
  });

  it('labels whole texts for a file of text and label, or when told to', async () => {
    const whole = { text: '🚀 up', label: 'positive', spans: [{ start: 0, end: 4 }] };
    expect(summary(await read('a.csv', 'label,text\npos,🚀 up'))).toEqual([whole]);
    expect(summary(await read('a.csv', 'text,entity,label\n🚀 up,B,pos', { wholeText: true }))).toEqual([
      whole,
    ]);
  });
});

describe('labels', () => {
  const labelsOf = (...labels: string[]): unknown[] =>
    datasetFromRows(
      labels.map((label) => ({ text, label })),
      { labelled: true },
    ).examples.map(({ label }) => label);

  it('knows the usual spellings', () => {
    expect(labelsOf(' NEG ', 'Bearish', 'neu', 'Neutral.', 'bullish', 'ｐｏｓ').join(' ')).toBe(
      'negative negative neutral neutral positive positive',
    );
  });

  it('keeps other names, in one spelling whatever the order', () => {
    expect(labelsOf('hawkish ', 'Hawkish', 'none')).toEqual(['Hawkish', 'Hawkish', 'none']);
    expect(labelsOf('Hawkish', 'hawkish')).toEqual(['Hawkish', 'Hawkish']);
  });

  describe("Parquet's own class names", () => {
    const classes = (...names: string[]) => ({ _type: 'ClassLabel', names });
    const parquet = (columns: Record<string, unknown[]>, features: object) =>
      Buffer.from(
        parquetWriteBuffer({
          columnData: Object.entries(columns).map(([name, data]) => ({ name, data })),
          kvMetadata: [{ key: 'huggingface', value: json({ info: { features } }) }],
        }),
      );
    const labelled = (...label: number[]) =>
      parquet({ text: label.map(() => text), label }, { label: classes('Bearish', 'Bullish', 'Neutral') });
    const labelsIn = async (bytes: Buffer, options?: Partial<ReadOptions>) =>
      (await read('a.parquet', bytes, options)).examples.map(({ label }) => label).join(' ');

    it('are the labels, and -1 is none', async () => {
      expect(await labelsIn(labelled(0, 1, 2))).toBe('negative positive neutral');
      await expect(labelsIn(labelled(0, -1))).rejects.toThrow('row 2: the label is blank');
    });

    it('may be renamed, but not swapped by number', async () => {
      expect(await labelsIn(labelled(0, 1, 2), { labels: { 0: 'neg', 1: 'up', neutral: 'flat' } })).toBe(
        'negative up flat',
      );
      await expect(labelsIn(labelled(0, 1), { labels: { 1: 'neutral' } })).rejects.toThrow(
        'the file says that 1 is Bullish, but --labels says neutral',
      );
    });

    it('name the tags of tokens too', async () => {
      const tags = { _type: 'Sequence', feature: classes('O', 'B-NEG', 'B-POS') };
      expect(
        await labelsIn(parquet({ tokens: [['Orb', 'beats', 'Kite']], tags: [[2, 0, 1]] }, { tags })),
      ).toBe('positive negative');
    });
  });

  it('orders by code unit', () => {
    expect(labelOrder([{ label: 'b' }, {}, { label: 'a' }, { label: 'Z' }, { label: 'a' }])).toEqual([
      'Z',
      'a',
      'b',
    ]);
  });
});

describe('rows set aside or mended', () => {
  const absent = { text, entity: '404', label: 'neutral' };
  const good = (count: number): typeof rows => Array.from({ length: count }, () => rows[0]!);

  it('reports both, and returns the mended offsets', () => {
    const dataset = datasetFromRows([absent, { ...rows[1]!, start: 10, end: 17 }], { labelled: true });
    expect(dataset.examples).toMatchObject([{ index: 1, start: 11, end: 18, fields: { start: 10 } }]);
    expect(datasetNotices(dataset)).toEqual([
      'rows: set aside 1 row (row 1: "404" is not in the text)',
      `rows: mended 1 row (row 2: offsets 10-17 hold " Moody'", not "Moody's"; moved to 11-18)`,
    ]);
  });

  it('tells apart two mentions of one name, and names that overlap', () => {
    const story = 'Ford Motor up, Oxford flat, Ford down';
    const given = [
      { entity: 'Ford', start: 0, end: 4, label: 'pos' },
      { entity: 'Ford', start: 26, end: 30, label: 'neg' },
      { entity: 'FORD MOTOR', label: 'pos' },
    ];
    const { examples } = datasetFromRows(
      given.map((row) => ({ text: story, ...row })),
      { labelled: true },
    );
    expect(examples.map(({ spans }) => spans)).toEqual([
      [{ start: 0, end: 4 }],
      [{ start: 28, end: 32 }],
      [{ start: 0, end: 10 }],
    ]);
  });

  it('bears 5% of absent entities and no more', () => {
    expect(datasetFromRows([absent, absent, ...good(38)], { labelled: true }).unusable).toHaveLength(2);
    expect(() => datasetFromRows([absent, absent, ...good(37)], { labelled: true })).toThrow('2 of 39 rows');
    expect(() => datasetFromRows([absent], { labelled: true })).toThrow('1 of 1 rows');
  });

  it('does not hold texts with no entities against the file', async () => {
    const lines = [[], [], ['Nestlé']].map((entities) => json({ text, entities, label: 'pos' }));
    const dataset = await read('a.jsonl', lines.join('\n'));
    expect(summary(dataset)).toEqual([expected[0]]);
    expect(dataset.unusable.map(({ place }) => place)).toEqual(['line 1', 'line 2']);
  });

  it('without labels, sets blanks aside and ignores the label column', async () => {
    const content = 'text,entity,label\n,A,0\nA,,\nA,7,1\nA,A,2';
    const { examples, unusable } = await read('a.csv', content, { labelled: false });
    expect(examples.map(({ index, label }) => [index, label])).toEqual([[3, undefined]]);
    expect(unusable.map(({ cause }) => cause)).toEqual([
      'the text is blank',
      'the entity is blank',
      '"7" is not in the text',
    ]);
  });
});

describe('refusals', () => {
  const header = 'text,entity,label\n';
  const offsets = 'text,start,end,label\n';

  it.each<[string, string | Buffer, string]>([
    ['empty.jsonl', ' \n', ': no rows.'],
    ['header.csv', header, ': no rows.'],
    ['nul.csv', `${csv}A\0,A,pos`, ', line 4: holds NUL bytes'],
    ['cut.json', '[{"text":', ': not valid JSON'],
    ['cut.jsonl', `${jsonLines}{"text":`, ', line 3: not valid JSON'],
    [
      'same-key.json',
      `{"7": ${json(rows[0])}, "7": ${json(rows[1])}}`,
      ', line 1: not valid JSON (Duplicate key',
    ],
    ['strings.json', '["A"]', ', item 1: not an object.'],
    ['comma.csv', `${header}A, up,A,pos`, ', line 2: 4 cells, but the header has 3.'],
    ['quote.csv', `${header}"A up,A,pos\nB "down",B,neg`, ', line 2: a double quote is out of place.'],
    ['twice.csv', 'text,label,label\nA,pos,neg', ', line 1: two columns are named "label".'],
    [
      'no-text.csv',
      'a;b\nUp;Target',
      ': no text column among "a", "b". Name it with --set data.columns.text=NAME, or name the columns',
    ],
    ['no-label.csv', 'text,entity\nA,A', ': no label column'],
    [
      'misnamed.csv',
      'text,who,label\nA,A,pos',
      ': no entity column among "text", "who", "label". Name it with --set data.columns.entity=NAME, or label whole texts with --set data.wholeText=true.',
    ],
    [
      'misnamed.jsonl',
      json({ text, entities: [{ who: 'A', label: 'pos' }] }),
      ': no entity column among "who"',
    ],
    ['two-texts.csv', 'title,body,label\nA,B,pos', ': the text column could be "title" or "body".'],
    [
      'two-labels.csv',
      'text,label,sentiment\nA,ORG,pos',
      ': the label column could be "label" or "sentiment".',
    ],
    ['no-words.csv', `${header} ,A,pos`, ', line 2: the text is blank.'],
    ['no-name.csv', `${header}A,A,pos\nA,,pos`, ', line 3: the entity is blank.'],
    ['blank.csv', `${header}A,A,`, ', line 2: the label is blank.'],
    ['nan.csv', `${header}A,A,NaN`, ', line 2: the label is blank.'],
    ['number.jsonl', json({ text, label: -1 }), ', line 1: the label "-1" is a number'],
    ['labels.jsonl', json({ text, label: ['pos'] }), ', line 1: the label is ["pos"].'],
    ['dict.csv', "text,entities\nA,{'A': 'pos'", ', line 2: cannot read the entities'],
    ['half.csv', `${offsets}A,0,,pos`, ', line 2: start "0" and end "" are not offsets.'],
    ['reversed.csv', `${offsets}A,1,0,pos`, ', line 2: start "1" and end "0" are not offsets.'],
    ['past.csv', `${offsets}A,0,2.0,pos`, ", line 2: end 2 is past the text's 1 characters."],
  ])('refuses %s', async (name, content, message) => {
    const reading = read(name, content);
    await expect(reading).rejects.toThrow(InputError);
    await expect(reading).rejects.toThrow(name + message);
  });

  it('names the other faulty rows too, up to ten', async () => {
    await expect(read('a.csv', `${header}A,A,\nA,A,pos\n,A,pos\nA,,pos`)).rejects.toThrow(
      /line 2: the label is blank.* More rows have faults: line 4; line 5$/,
    );
    await expect(read('a.csv', header + 'A,A,\n'.repeat(12))).rejects.toThrow(/line 11; line 12; …$/);
  });

  it('refuses a named column that is not there', async () => {
    await expect(read('a.csv', csv, { columns: { entity: 'firm' } })).rejects.toThrow('no column "firm"');
  });

  it('refuses a missing file, a folder and a file past the limit', async () => {
    const large = write('large.csv', csv);
    truncateSync(large, MAX_FILE_BYTES + 1);
    await expect(readDataset(join(folder, 'none'), { labelled: true })).rejects.toThrow(
      'none: no such file.',
    );
    await expect(readDataset(folder, { labelled: true })).rejects.toThrow('this is a folder.');
    await expect(readDataset(large, { labelled: true })).rejects.toThrow('larger than the limit of 256 MiB.');
  });
});
