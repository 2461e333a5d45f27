import { existsSync, readdirSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { predict } from '../../../src/infer/predict/predict.js';
import { FREQUENCIES } from '../../../src/studies/calendar.js';
import { indexByPeriod } from '../../../src/studies/news/aggregate.js';
import { mentionRows, studyIndex } from '../../../src/studies/news/news-index.js';
import { scoreNews } from '../../../src/studies/news/score-news.js';
import { STORED_ROWS } from '../../fixtures/stored-run.js';
import { countingModel } from '../../infer/counting-model.js';
import { cli, expectFailure } from '../../support/cli.js';
import { scratchFolder, writeFiles } from '../../support/machine.js';
import { askPython } from '../../support/python.js';
import { expectRefusal } from '../../train/toy.js';

const date = '2015-07-31';
const aliases = [
  { name: '000001', aliases: ['Acme', '平安银行'] },
  { name: 'B', aliases: ['Bolt', 'Gain Capital', '万科'] },
  { name: 'C', aliases: ['Acme Cargo'] },
];

function folderWith(files = {}) {
  const folder = scratchFolder();
  writeFiles(folder, { 'words.csv': 'word,polarity\ngain,positive\nloss,negative\n', ...files });
  return (name: string) => join(folder, name);
}

async function scores(news, options = {}) {
  const lexicon = [folderWith()('words.csv')];
  const { mentions } = await scoreNews({ news, lexicon, ...options });
  return mentionRows(mentions).map(({ firm, score }) => `${firm} ${score}`);
}

test("a firm's spellings in the firm column are one firm", async () => {
  const news = ['pg', 'PG;2594', '002594'].map((firm, at) => ({ firm, date, text: `A gain on day ${at}` }));
  expect((await scores(news)).sort()).toEqual(['002594 1', '002594 1', 'PG 1', 'PG 1']);
});

test('every frequency matches pandas, from one scoring', async () => {
  const item = fc.record({
    firm: fc.constantFrom('000001', '2', 'NA'),
    minute: fc.integer({ min: 0, max: 130 * 1440 }),
    gains: fc.nat(3),
    losses: fc.nat(3),
  });
  const items = fc
    .sample(item, { seed: 1, numRuns: 900, unbiased: true })
    .map(({ firm, minute, gains, losses }) => ({
      firm,
      date: new Date(Date.UTC(2015, 10, 20, 0, minute, 1)).toISOString(),
      text: `A ${'gain '.repeat(gains)}${'loss '.repeat(losses)}`,
      score: (gains - losses) / (gains + losses || 1),
    }));
  const { firmDays } = await scoreNews({
    news: items,
    lexicon: [folderWith()('words.csv')],
    score: 'probability',
    repeats: 'keep',
    timezone: 'Asia/Shanghai',
  });
  const expected = askPython<Record<string, object[]>>('news_index.py', items);
  const close = (row) =>
    Object.fromEntries(
      Object.entries(row).map(([name, value]) => [
        name,
        typeof value === 'number' ? expect.closeTo(value, 12) : value,
      ]),
    );
  for (const frequency of FREQUENCIES)
    expect(indexByPeriod(firmDays, frequency)).toEqual(expected[frequency]!.map(close));
});

describe('a dictionary', () => {
  test.each([
    ['Acme posts a gain as Bolt posts a loss', ['000001 1', 'B -1']],
    ['Gain for Acme, loss for Bolt', ['000001 1', 'B -1']],
    ['Acme Inc. and Bolt post a loss. Acme Cargo waits', ['000001 -1', 'B -1', 'C 0']],
    ['Bolt sued Acme. Bolt made a loss', ['B -1', '000001 0']],
    ['Acme sees no loss', ['000001 1']],
    ['Gain Capital meets', ['B 0']],
    ['𠮷𠮷𠮷 Acme gain, Bolt loss', ['000001 1', 'B -1']],
  ])('credits the words of %j', async (text, expected) => {
    expect(await scores([{ date, text }], { aliases })).toEqual(expected);
  });

  test('is built in for Chinese too', async () => {
    const news = [{ 日期: '2015年7月31日', 标题: '平安银行业绩增长，万科亏损' }];
    expect(await scores(news, { aliases, lexicon: [] })).toEqual(['000001 1', 'B -1']);
  });
});

describe('linking', () => {
  const news = [
    { date, firm: 1, text: 'Acme gain, Bolt loss' },
    { date, firm: 'B', text: 'A loss' },
    { date, firm: ['B', 'C'], text: 'Acme Cargo gain' },
  ];
  test.each([
    [{ aliases }, ['000001 1', 'C 1']],
    [{ aliases, link: 'aliases' }, ['000001 1', 'B -1', 'C 1']],
    [{ aliases, link: 'column' }, ['000001 1', 'B -1', 'B 1', 'C 1']],
    [{}, ['1 0', 'B -1', 'B 1', 'C 1']],
  ])('%#', async (options, expected) => {
    expect(await scores(news, options)).toEqual(expected);
  });

  test('a cell lists firms, unless it is one name', async () => {
    const cells = ["['KO', 'PEP']", 'ACME, INC.', 'Bed, Bath', 'Acme; Bolt', 'nan'];
    const found = await scores(cells.map((firm) => ({ date, firm, text: 'gain' })));
    expect(found.join('|')).toBe('KO 1|PEP 1|ACME, INC. 1|Bed, Bath 1|Acme 1|Bolt 1');
  });

  test('a code keeps its zeros if only the list has lost them', async () => {
    const list = [{ name: '1', aliases: ['Acme'] }];
    expect(await scores([{ date, firm: '000001', text: 'Acme gain' }], { aliases: list })).toEqual([
      '000001 1',
    ]);
  });

  test('the firm column settles an alias that two share', async () => {
    const shared = ['A', 'B'].map((name) => ({ name, aliases: ['Acme'] }));
    expect(await scores([{ date, firm: 'B', text: 'Acme gain' }], { aliases: shared })).toEqual(['B 1']);
  });

  test.each([
    'ticker,name,brands\nT,Acme,Zip\n',
    'firm,aliases\nT,Acme|Zip\n',
    'Stkcd,公司名称,股票简称\nT,Acme,Zip\n',
  ])('a firm goes by its code, which is not looked for: %j', async (list) => {
    const news = ['Acme gain', 'Zip loss', 'T gain'].map((text) => ({ date, text }));
    expect(await scores(news, { aliases: folderWith({ 'a.csv': list })('a.csv') })).toEqual(['T 1', 'T -1']);
  });
});

describe('dropping', () => {
  test('counts each row once', async () => {
    const news = [
      { date, firm: 'B', headline: 'Bolt gains' },
      { date, firm: 'B', headline: 'UPDATE 1-BOLT  gains' },
      { date: '2015-08-01', firm: 'B', headline: 'Bolt gains' },
      { date: '', firm: 'B', headline: 'Bolt' },
      { date, firm: '', headline: 'Bolt' },
      { date, firm: 'B', headline: '<br>', lead: 'nan' },
      { date, firm: 'B', headline: 'Acme' },
      { date, firm: 'Z', headline: 'Zed' },
      { date, firm: 'B', headline: '万科回购公告' },
      { date, firm: 'B', headline: 'Bolt ad', source: 'Sponsor' },
    ];
    const { read, scored, dropped } = await scoreNews({
      news,
      aliases,
      dropAnnouncements: true,
      dropTypes: ['sponsor'],
    });
    expect([read, scored]).toEqual([10, 2]);
    expect(Object.entries(dropped).join(';')).toBe(
      'repeat,1;no date,1;no firm,1;no text,1;does not name its firm,1;its firm has no aliases,1;' +
        'company announcement,1;unwanted type or source,1',
    );
  });

  test('keeps the earliest of the repeats, in any order of the file', async () => {
    const stamp = fc.constantFrom(`${date} 09:00:00`, `${date} 17:00:00`, date, '2015-08-03 08:00:00');
    const item = fc.record({ date: stamp, firm: fc.constantFrom('A', 'B'), text: fc.constantFrom('x', 'y') });
    const lexicon = [folderWith()('words.csv')];
    const property = fc.asyncProperty(fc.array(item, { minLength: 1 }), fc.boolean(), async (news, ever) => {
      const { mentions, dropped } = await scoreNews({ news, lexicon, repeats: ever ? 'ever' : 'day' });
      const latestFirst = news.toSorted((a, b) => (`${a.date}~` < `${b.date}~` ? 1 : -1));
      const kept = new Map(
        latestFirst.map((row) => [row.firm + row.text + (ever || row.date.slice(0, 10)), row]),
      );
      const listed = (rows) => rows.map((row) => row.firm + row.date).sort();
      expect(listed(mentionRows(mentions))).toEqual(listed([...kept.values()]));
      expect(dropped.repeat ?? 0).toBe(news.length - kept.size);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

describe('a model', () => {
  const names = [...new Set(STORED_ROWS.map(({ entity }) => entity))];
  const known = names.map((name) => ({ name, aliases: [name] }));

  test('gives each firm what predict gives, and scores a text under two firms in one pass', async () => {
    const { model, calls } = await countingModel();
    const texts = [`${STORED_ROWS[0]!.text} ${STORED_ROWS[1]!.text}`, STORED_ROWS[1]!.text];
    const expected = await predict({ model, data: texts.map((text) => ({ text })), aliases: names });
    const news = expected.map(({ text, entity }) => ({ date, text, firm: entity })).reverse();
    const scoresBy = async (score) =>
      [...(await scoreNews({ news, model, aliases: known, score })).mentions.score].reverse();
    expect(await scoresBy('probability')).toEqual(expected.map(({ score }) => expect.closeTo(score!, 5)));
    expect(await scoresBy('label')).toEqual(
      expected.map(({ prediction }) => ({ positive: 1, negative: -1 })[prediction!] ?? 0),
    );
    await scoreNews({ news, model });
    expect(calls.at(-1)).toBe(texts.length);
  });

  test('of whole texts gives one score to all the firms of a text', async () => {
    const { task } = (await countingModel()).model.parts;
    const { model } = await countingModel({ task: { ...task, wholeText: true } });
    const text = `${names.join(' and ')} rose`;
    const [expected] = await predict({ model, data: [{ text }] });
    const { mentions } = await scoreNews({
      news: [{ date, text }],
      model,
      aliases: known,
      score: 'probability',
    });
    expect([...mentions.score]).toEqual(names.map(() => expected!.score));
  });

  test('counts the texts that it cannot read, and refuses labels with no sign', async () => {
    const { model } = await countingModel();
    const news = ['平安银行业绩增长，万科亏损', STORED_ROWS[0]!.text].map((text) => ({
      date,
      firm: 'A',
      text,
    }));
    const { dropped, mentions } = await scoreNews({ news, model });
    expect([dropped, [...mentions.row]]).toEqual([{ 'the model cannot read it': 1 }, [1]]);
    const other = await countingModel({ task: { ...model.parts.task, labels: ['a', 'b', 'c'] } });
    await expectRefusal(scoreNews({ news, model: other.model }), /labels are a, b, c/);
  });

  const many = Array.from({ length: 4200 }, (_, row) => ({
    date: new Date(Date.UTC(2015, 0, row + 1)).toISOString().slice(0, 10),
    text: STORED_ROWS[row % 2]!.text,
  }));

  test('is not asked again for what a stopped job scored, unless something changed', async () => {
    const path = folderWith();
    const job = { news: many, aliases: known, score: 'probability', out: path('out.csv') } as const;
    const stopped = await countingModel({}, (call) => call === 2 && Promise.reject(new Error('killed')));
    await expect(studyIndex({ ...job, model: stopped.model })).rejects.toThrow('killed');
    expect(existsSync(job.out)).toBe(false);

    const { model, calls } = await countingModel();
    await expectRefusal(
      studyIndex({ ...job, model, news: many.slice(1) }),
      /news, aliases or settings differed/,
    );
    await expectRefusal(studyIndex(job), /model, dictionary, version or runtime differed/);
    const log = `${job.out}.partial.scores`;
    truncateSync(log, statSync(log).size - 9);
    expect(await studyIndex({ ...job, model })).toMatchObject({ resumed: 2048, scored: 4200 });
    expect(calls).toHaveLength(2);
    await studyIndex({ ...job, model, out: path('whole.csv') });
    expect(readFileSync(job.out)).toEqual(readFileSync(path('whole.csv')));
    expect(readdirSync(path('.')).sort()).toEqual(['out.csv', 'whole.csv', 'words.csv']);
  });

  test('a journal that is given up is replaced from the first difference', async () => {
    const journal = folderWith()('scores');
    await scoreNews({ news: many, aliases: known, journal });
    const changed = { news: many.toSpliced(3000, 1), aliases: known, journal };
    expect((await scoreNews({ ...changed, overwrite: true })).resumed).toBe(2048);
    expect((await scoreNews(changed)).resumed).toBe(4199);
  });

  test.each([
    ['soon', /row 4201, column "date": "soon" is not a date/],
    ['01/02/2015', /row 4201.*--date-order/],
    ['2015-07-31T21:00Z', /row 4201.*--timezone/],
  ])('scores nothing if the last date is %s', async (last, message) => {
    const { model, calls } = await countingModel();
    await expectRefusal(
      scoreNews({ news: [...many, { date: last, text: 'x' }], aliases: known, model }),
      message,
    );
    expect(calls).toEqual([]);
  });
});

test.each([
  [[{ date, text: 'x' }], {}, /no firm column.*--aliases/],
  [[{ date, firm: 'A', words: 'x' }], {}, /no text column.*--column text=NAME/],
  [[{ date, firm: 'KO', text: 'Acme' }], { aliases }, /"KO".*"000001".*--link aliases/],
  [[{ date, text: 'x' }], { aliases }, /no item is left.*names no listed firm \(1\)/],
  [[{ date, firm: 'A', text: ['x'] }], {}, /row 1.*is not text/],
  [[{ date, firm: 'A', text: 'x' }], { dropTypes: ['ad'] }, /no type column/],
  ['-', {}, /cannot be a pipe/],
])('refuses %j with %j', async (news, options, message) => {
  await expectRefusal(scoreNews({ news, ...options }), message);
});

test('the command reads a file with no header and bare quotes', async () => {
  const path = folderWith({
    'news.csv': '000001,20150731,"Hail" gain at Acme ,a 5" gain\n000001,20151001,Acme loss,"Big" loss\n',
  });
  const run = (...flags: string[]) =>
    cli(['study', 'index', 'news.csv', '--lexicon', 'words.csv', ...flags], { cwd: path('.') });
  const numbered = ['firm=1', 'date=2', 'headline=3'].flatMap((role) => ['--column', role]);
  const [bare, named, saved] = await Promise.all([
    run(),
    run('--header', 'firm,date,headline,lead', '--period', 'quarter'),
    run(...numbered, '--out', 'i.csv', '--mentions', 'm.csv', '--json'),
  ]);
  expectFailure(bare, 2, /no header.*--column date=2/);
  expect(named.stdout).toBe(
    'firm,period,index,equal,positive,negative,count,equal_positive,equal_negative\n000001,2015Q3,1,1,1,0,1,1,0\n000001,2015Q4,-1,-1,0,1,1,0,1\n',
  );
  expect(JSON.parse(saved.stdout)).toMatchObject({
    read: 2,
    scored: 2,
    rows: [{ period: '2015', index: 0 }],
  });
  expect(readFileSync(path('m.csv'), 'utf8')).toBe(
    'firm,date,score,row\n000001,2015-07-31,1,1\n000001,2015-10-01,-1,2\n',
  );
  expectFailure(await run(...numbered, '--out', 'i.csv'), 2, /--overwrite/);
});

test("reads CSMAR's files as they come, and says that a column of times is not read", async () => {
  const file = folderWith({
    'firms.csv':
      'Stkcd,Stknme,Conme\n证券代码,证券简称,公司全称\n没有单位,没有单位,没有单位\n000002,万科A,万科企业\n',
    'news.csv':
      'DeclareDate,发布时间,Title\n公告日期,时间,名称\n没有单位,没有单位,没有单位\n2015-07-31,09:30,证券简称：万科企业亏损\n',
    'codes.csv': 'permno,ticker,label\n10001,KO,Coke\n',
  });
  const notices: string[] = [];
  const onEvent = (event) => event.type === 'notice' && notices.push(event.message);
  const { read, mentions } = await scoreNews({ news: file('news.csv'), aliases: file('firms.csv'), onEvent });
  expect([read, mentionRows(mentions)]).toEqual([1, [{ firm: '000002', date, score: -1, row: 1 }]]);
  expect(notices).toEqual([expect.stringContaining('"发布时间" is not read')]);
  await expect(scoreNews({ news: file('news.csv'), aliases: file('codes.csv') })).rejects.toThrow(
    /none of names/,
  );
});

test("a user's file is not taken for a journal", async () => {
  const journal = folderWith()('words.csv');
  const news = [{ date, firm: 'A', text: 'A gain' }];
  await expect(scoreNews({ news, journal, overwrite: true })).rejects.toThrow(/holds something else/);
  expect(readFileSync(journal, 'utf8')).toMatch(/^word,polarity/);
});
