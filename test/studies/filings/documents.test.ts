import { basename, join, relative } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { collect } from '../../../src/io/table/peek.js';
import { type DocumentOptions, readDocuments } from '../../../src/studies/filings/documents.js';
import { factsInName } from '../../../src/studies/filings/facts.js';
import { readFiling } from '../../../src/studies/filings/filing.js';
import { findMda } from '../../../src/studies/filings/mda.js';
import { rowFinder } from '../../../src/studies/filings/tables.js';
import { folderOf, INLINE_XBRL, submission, TYPED } from './samples.js';

const read = (path: string, options?: DocumentOptions) => collect(readDocuments([path], options));
const readOne = async (name: string, text: string, options?: DocumentOptions) =>
  (await read(folderOf({ [name]: text }), options))[0]!;
const paragraphsOf = async (text: string) => (await readFiling(text)).paragraphs!;

const MDA = [
  '• Demand was weak in 2015.',
  'The loss for the year includes a charge for closing the mill.',
  'Item 1A. Risk Factors',
  'Our margins fell because of higher costs.',
];

describe('prose', () => {
  test('of inline XBRL has no markup, hidden facts, furniture or numeric tables', async () => {
    const { text, ...facts } = await readOne('acme-20151231.htm', INLINE_XBRL);
    expect(text!.split('\n\n')).toEqual([
      'FORM 10-K for December 31, 2015 of ACM and ACM26',
      'ITEM 1. BUSINESS',
      'We make anvils & hammers .',
      'Item 7, “Management’s Discussion and Analysis” has more.',
      'ITEM 7. MANAGEMENT’S DISCUSSION AND ANALYSIS OF FINANCIAL CONDITION',
      ...MDA,
      'ITEM 7A. MARKET RISK',
      'Rates may rise.',
    ]);
    expect(facts).toMatchObject({
      firm: 'ACM',
      cik: '42',
      form: '10-K',
      periodEnd: '2015-12-31',
      date: undefined,
    });
  });

  test.each([
    ['IMS', '\n'],
    ['SEC', '\r\n'],
  ])('of a typed %s submission is the form alone', async (header, lineEnd) => {
    const { text, ...facts } = await readOne('a.txt', submission(TYPED, header).replaceAll('\n', lineEnd));
    expect(text!.split('\n\n')).toEqual([
      'Item 1. Financial Statements',
      "Item 2. Management's Discussion and Analysis of Financial Condition and Results of Operations",
      'Sales fell in the quarter, and the company took a one-time charge for the closing of its oldest mill.',
      'PART II - OTHER INFORMATION',
      'Item 1. Legal Proceedings',
      'A suit is pending.',
      'Item 2. Changes in Securities',
    ]);
    expect(facts).toMatchObject({
      company: 'ACME ANVIL CO',
      firm: '42',
      date: '1994-03-21',
      sic: '3420',
      sector: 'Manufacturing',
    });
  });

  test('inside a submission is as it is alone', async () => {
    expect(await paragraphsOf(submission(`<XBRL>\n${INLINE_XBRL}\n</XBRL>`))).toEqual(
      await paragraphsOf(INLINE_XBRL),
    );
    expect(await paragraphsOf(`<html><pre>${TYPED.replace(/<TABLE>.*<\/TABLE>/s, '')}</pre></html>`)).toEqual(
      await paragraphsOf(submission(TYPED)),
    );
  });

  test('has no numeric table whose headings take several lines, or whose figures have units', async () => {
    const heading = '<tr><td></td><td>Year<br>ended<br>on<br>the<br>last<br>day</td></tr>';
    const tables = [
      `${heading}<tr><td>Loss</td><td>12</td></tr>`,
      '<tr><td>Loss</td><td>$1.2 million</td></tr>',
    ];
    for (const rows of tables)
      expect(await paragraphsOf(`<html><p>One.</p><table>${rows}</table>`)).toEqual(['One.']);
  });

  test('keeps justified lines, whose gaps are no columns', async () => {
    const lines = 'Net  losses   in   1997   were   high,\nas   in   1996   too.';
    expect(await paragraphsOf(submission(lines))).toEqual(['Net losses in 1997 were high, as in 1996 too.']);
  });

  test('survives elements that are left open or nested deeply', async () => {
    expect(await paragraphsOf('<html><p hidden>Secret.<p>One.<img style="display:none"><p>Two.')).toEqual([
      'One.',
      'Two.',
    ]);
    expect(
      await paragraphsOf(`<html>${'<table><td><b>'.repeat(20_000)}Deep.${'</i>'.repeat(20_000)}`),
    ).toEqual(['Deep.']);
  });

  test('keeps a word whole wherever inline tags cut it', async () => {
    const piece = fc.tuple(
      fc.stringMatching(/^[a-z ]{1,6}$/),
      fc.constantFrom('span', 'b', 'font', 'ix:nonNumeric'),
    );
    const property = fc.asyncProperty(fc.array(piece), async (pieces) => {
      const html = pieces.map(([text, tag]) => `<${tag} class="a>b">${text}</${tag}>`).join('');
      const plain = `Start${pieces.map(([text]) => text).join('')}.`.replace(/ +/g, ' ');
      expect(await paragraphsOf(`<div>Start${html}.</div>`)).toEqual([plain]);
    });
    await fc.assert(property, { seed: 1 });
  });

  test('of plain text loses nothing', async () => {
    const piece = fc.constantFrom(
      'loss',
      'Net',
      ' ',
      '    ',
      '\n',
      '\r\n',
      '12',
      '-3-',
      'a < b',
      'Item 7.',
      ':)',
    );
    const property = fc.asyncProperty(fc.array(piece), async (pieces) => {
      expect((await paragraphsOf(pieces.join(''))).join('').replace(/\s/g, '')).toBe(
        pieces.join('').replace(/\s/g, ''),
      );
    });
    await fc.assert(property, { seed: 1 });
  });
});

describe('the MD&A', () => {
  const HEADING =
    "Item 7. Management's Discussion and Analysis of Financial Condition and Results of Operations";
  const END = 'Item 8. Financial Statements';

  test("is a 10-K's item 7 and a 10-Q's item 2", async () => {
    expect((await readOne('k.htm', INLINE_XBRL, { section: 'mda' })).text).toBe(MDA.join('\n\n'));
    expect((await readOne('q.txt', submission(TYPED), { section: 'mda' })).text).toMatch(
      /^Sales fell.*oldest mill\.$/,
    );
  });

  test.each([
    ['contents without page numbers', [HEADING, 'Overview', END, HEADING, 'Sales fell.', END]],
    ['a title on the next line', ['ITEM 7', 'MANAGEMENT’S DISCUSSION & ANALYSIS', 'Sales fell.', END]],
    ['text on the same line', [`${HEADING}. Sales fell.`, END]],
    [
      'a sentence that starts with its name',
      [`${HEADING} has more to say.`, 'A far longer text.', HEADING, 'Sales fell.'],
    ],
    [
      'a title in pieces',
      ['ITEM 7.', "MANAGEMENT'S DISCUSSION AND", 'ANALYSIS OF FINANCIAL', 'CONDITION', 'Sales fell.', END],
    ],
    ['titles in lower case', [HEADING.toLowerCase(), 'Sales fell.', END.toLowerCase(), 'Notes.']],
    [
      'one heading with item 7A',
      [
        `${HEADING.replace('7.', '7 and Item 7A.')}; Quantitative and Qualitative Disclosures About Market Risk`,
        'Sales fell.',
        END,
      ],
    ],
    ["item 7A's heading right under it", [HEADING, 'Item 7A. Market Risk', 'Sales fell.', END]],
    ["an amendment's lack of later items", [HEADING, 'Sales fell.', 'PART IV', 'Exhibits follow.']],
    [
      "a 10-Q's bare second part",
      [HEADING.replace('7', '2'), 'Sales fell.', 'II. OTHER INFORMATION', 'A suit.'],
    ],
    ['a false start', [HEADING, 'A far longer text.', 'Item 2. Properties', HEADING, 'Sales fell.', END]],
  ])('is found despite %s', (_, paragraphs) => {
    expect(findMda(paragraphs)).toEqual({ paragraphs: ['Sales fell.'] });
  });

  test.each([
    ['a line', 'It is in the notes in Part II,\nItem 8. Financial Statements.'],
    ['a page', 'It is in the notes under\n<PAGE>\nItem 8. Financial Statements.'],
    ['a word in lower case', 'eBay grew.'],
  ])('goes on where %s could pass for the edge of a heading', async (_, text) => {
    const filing = submission(`${HEADING}\n\n${text}\n\nSales fell.\n\n${END}`);
    expect((await readOne('k.txt', filing, { section: 'mda' })).text).toBe(
      `${text.replace(/\n(<PAGE>\n)?/, ' ')}\n\nSales fell.`,
    );
  });

  test.each([
    [`${END} and Supplementary Data, Note 4, describes the loss.`],
    [`${END} describes the loss.`, 'Item 15. Exhibits lists the contract.'],
  ])('goes on after a paragraph that opens with a later item: %s', (...references) => {
    const paragraphs = ['Sales fell.', ...references, 'Costs rose.'];
    for (const end of ['Item 7A. Market Risk', END, `${END} are on page F-1.`])
      expect(findMda([HEADING, ...paragraphs, end, 'Notes.', 'Item 9. Changes'])).toEqual({ paragraphs });
  });

  test.each([`${END}. These are on page F-1.`, 'Item 8. Financial statements and supplementary data.'])(
    'ends at a heading whose item is named again later: %s',
    (end) => {
      expect(findMda([HEADING, 'Sales fell.', end, 'Notes.', END])).toEqual({ paragraphs: ['Sales fell.'] });
    },
  );

  const LONG = 'Sales fell again in the year. '.repeat(50).trim();

  test.each([
    'Items 3 Total',
    'Items 9',
    'Item 8 Total',
    'Item 9 Labs Corp.',
    'Item 1A. Risk Factors',
    'Item 6. Selected Financial Data',
  ])('is whole where "%s" stands between its running headers', (line) => {
    const body = [LONG, line, 'Costs rose.', line, 'Demand was weak.'];
    const filing = ['Item 6. Reserved', HEADING, ...body.toSpliced(3, 0, HEADING), END, 'Notes.'];
    expect(findMda(filing)).toEqual({ paragraphs: body });
  });

  test("takes no column's heading for an item's, whatever its footnote", async () => {
    const column = fc.tuple(fc.constantFrom('Item', 'Items'), fc.integer({ min: 1, max: 15 }));
    const property = fc.asyncProperty(column, fc.constantFrom(2, 7), async ([word, note], item) => {
      const top = `<p>${HEADING.replace('7', String(item))}</p>`;
      const table = `<table><tr><td>Other<br>${word} <small>${note}</small></td><td>Net</td></tr><tr><td>Rent</td><td>4</td></tr></table>`;
      const html = `<html>${top}<p>Sales fell.</p>${table}<hr>${top}<p>Costs rose.</p><p>Signatures</p>`;
      expect(findMda(await paragraphsOf(html))).toEqual({ paragraphs: ['Sales fell.', 'Costs rose.'] });
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test('does not begin at a reference in an earlier item, nor pass a heading of unusual title', () => {
    const before = ['Item 1. Business', HEADING, LONG, 'Item 2. Properties', 'Item 5. Market for Our Shares'];
    const after = [
      'Item 8. Our Accounts',
      'Notes.',
      'Item 8. Our Accounts',
      'Item 9. Changes in Accountants',
    ];
    expect(findMda([...before, HEADING, 'Sales fell.', ...after])).toEqual({ paragraphs: ['Sales fell.'] });
  });

  test("is a 20-F's item 5, with its lettered parts", () => {
    const paragraphs = ['Item 5.A. Operating Results', 'Sales fell.', 'Item 5B. Liquidity', 'Cash ran low.'];
    const heading = 'ITEM 5. OPERATING AND FINANCIAL REVIEW AND PROSPECTS';
    expect(findMda([heading, ...paragraphs, 'Item 6. Directors', 'We have five.'])).toEqual({ paragraphs });
  });

  test.each([
    ['no MD&A section', [`${HEADING} 12`, `${END} 20`, 'Sales fell.']],
    ['no MD&A section', [HEADING, END, 'Item 1. Business', 'We make anvils.']],
    ['no MD&A section', [HEADING, 'Not applicable.', END]],
    [
      'MD&A only by reference',
      [HEADING, 'This is in Exhibit 13 and is incorporated herein by reference.', END],
    ],
    ['MD&A only by reference', [HEADING, 'The discussion appears on pages 50 to 160.', END]],
    ['MD&A only by reference', [HEADING, 'It is on pages 18 through 30 of the Annual Report.', END]],
    ['MD&A only by reference', [HEADING, 'The response to this item is a separate section.', END]],
    [
      'MD&A only by reference',
      [HEADING, 'Exhibit 13 is incorporated by reference.', 'Results may differ. '.repeat(100), END],
    ],
  ])('says "%s"', (lacking, paragraphs) => {
    expect(findMda(paragraphs)).toEqual({ lacking });
  });
});

describe('files', () => {
  test('that give no text keep their place, with a notice, and the rest are read', async () => {
    const notices: string[] = [];
    const folder = folderOf({
      'a.txt': Buffer.from([0x1f, 0x8b, 8, 0]),
      'b.txt': ' \n',
      'c.txt': '<DOCUMENT>\n<TYPE>EX-21\n<TEXT>\nSubsidiaries\n</TEXT>\n</DOCUMENT>',
      'deep/d.txt': 'Fine.',
      'logo.png': '',
      '.DS_Store': '',
    });
    const documents = await collect(
      readDocuments([folder, join(folder, 'b.txt')], {
        onEvent: (event) => event.type === 'notice' && notices.push(event.message),
      }),
    );
    expect(documents.map(({ text, problem }) => text ?? problem)).toEqual([
      'unreadable',
      'no text',
      'only exhibits or attachments',
      'Fine.',
    ]);
    expect(notices.join('\n')).toMatch(
      /1 file.*logo\.png.*\n.*a\.txt: compressed.*\n.*b\.txt: no text.*\n.*c\.txt: only/,
    );
    await expect(read(join(folder, 'absent'))).rejects.toThrow(/no such file or folder/);
    await expect(read(folder, { encoding: 'nope' })).rejects.toThrow(/not an encoding/);
  });

  test('that are large enough for threads read as small ones do, in the same order', async () => {
    const outcomeAt = async (bytes: number) => {
      const padding = `<!--${' '.repeat(bytes)}-->`;
      const folder = folderOf({
        'a.htm': INLINE_XBRL + padding,
        'b.txt': submission(TYPED),
        'c.htm': `\0${padding}`,
        'd.htm': Buffer.from(`<p>Caf\xe9 sales fell.</p>${padding}`, 'latin1'),
      });
      const events: unknown[] = [];
      const documents = await read(folder, { section: 'mda', onEvent: (event) => events.push(event) });
      return JSON.stringify({ documents, events }).replaceAll(folder, '').replaceAll(basename(folder), '');
    };
    const small = await outcomeAt(100);
    expect(small).toMatch(/Demand was weak.*oldest mill.*unreadable.*no MD&A section.*not UTF-8/);
    expect(await outcomeAt(11e6)).toBe(small);
  });

  test.each([
    ['ko-10-k-2025-02-20.html', { ticker: 'KO', form: '10-K', date: '2025-02-20' }],
    [
      '19940321_10-K_edgar_data_37996_0000037996-94-000005_1.txt',
      { cik: '37996', form: '10-K', date: '1994-03-21' },
    ],
    ['baba-20-f-2024-05-23.html', { ticker: 'BABA', form: '20-F', date: '2024-05-23' }],
    ['ko-20241231.htm', { periodEnd: '2024-12-31' }],
    ['notes-2024-01-05.txt', { date: '2024-01-05' }],
    ['0000037996-94-000005.txt', {}],
  ])('named %s', (name, facts) => {
    expect(factsInName(name)).toEqual(facts);
  });

  test('take their firm, date and sector from the metadata first', async () => {
    const folder = folderOf({ 'x/a.txt': submission(TYPED), 'y/a.txt': 'One.', 'z.txt': 'Two.' });
    const metadata = [
      { file: 'x/a.txt', firm: 'ACM', date: '', sector: 'Tools' },
      { file: 'z', firm: '000001', date: '31/07/2015' },
    ];
    expect(await read(folder, { metadata })).toMatchObject([
      { firm: 'ACM', date: '1994-03-21', sector: 'Tools' },
      { firm: undefined },
      { firm: '000001', date: '2015-07-31' },
    ]);
    await expect(read(folder, { metadata: [...metadata, { file: 'z' }] })).rejects.toThrow(
      /row 3.*also at row 2/,
    );
  });

  test('are named without the folders above them, as far as that tells them apart', async () => {
    const folder = folderOf({ 'x/a.txt': 'One.', 'y/a.txt': 'Two.' });
    const [x, y] = [join(folder, 'x/a.txt'), join(folder, 'y/a.txt')];
    const idsOf = async (...inputs: string[]) => (await collect(readDocuments(inputs))).map(({ id }) => id);
    expect(await idsOf(x)).toEqual(['a.txt']);
    expect(await idsOf(relative('.', x))).toEqual(['a.txt']);
    expect(await idsOf(join(folder, 'x/'))).toEqual(['x/a.txt']);
    expect(await idsOf(x, y)).toEqual(['x/a.txt', 'y/a.txt']);
    const metadata = [y, x].map((file, at) => ({ file, firm: `F${at}` }));
    expect(await read(x, { metadata })).toMatchObject([{ id: 'a.txt', firm: 'F1' }]);
    const rowOf = rowFinder({ codes: Int32Array.of(0, 1), levels: [x, y] }, { file: '', placeOf: String });
    expect(['y/a.txt', 'a.txt'].map(rowOf)).toEqual([1, undefined]);
  });

  test('that are tables give a document for each row', async () => {
    const file = join(
      folderOf({ 't.csv': 'Ticker,Date,Headline\nKO,01/02/2015,<b>Up</b> &amp; away\nT,13/02/2015,\n' }),
      't.csv',
    );
    expect(await read(file)).toMatchObject([
      { id: 't.csv#1', firm: 'KO', date: '2015-02-01', text: 'Up & away' },
      { id: 't.csv#2', problem: 'no text' },
    ]);
  });
});
