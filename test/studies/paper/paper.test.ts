import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readPaperConfig } from '../../../src/studies/paper/config.js';
import { studyPaper } from '../../../src/studies/paper/paper.js';
import { readRatings } from '../../../src/studies/paper/ratings.js';
import { signsTable } from '../../../src/studies/paper/signs.js';
import { cli, expectFailure } from '../../support/cli.js';
import { scratchFolder } from '../../support/machine.js';
import { askPython } from '../../support/python.js';
import { writeWorld } from './world.js';

function world(firms = 30) {
  const folder = scratchFolder();
  return {
    folder,
    config: writeWorld(folder, { firms, years: 6, itemsPerFirmYear: 20 }),
    out: join(folder, 'out'),
  };
}

test('finds a planted effect, and each kind of table is what pandas and pyfixest make of the same files', async () => {
  const { folder, config, out } = world(40);
  const { tables, design, news, report } = await studyPaper({ config, out });
  expect(design).toMatchObject({
    controls: ['size', 'leverage', 'roa'],
    instruments: ['industry', 'province'],
    moderators: ['kv', 'analyst_coverage'],
    rating: true,
  });
  expect(news.scored).toBe(40 * 6 * 20);
  // Few firms stay on one side of a moderator that is drawn anew each year.
  expect(tables.flatMap(({ name, skipped }) => (skipped ? name : []))).toEqual([
    'channel-1',
    'channel-2',
    'channel-1-equal',
    'channel-2-equal',
  ]);
  expect(readFileSync(join(out, 'tables/baseline-uncorrected.md'), 'utf8')).toMatch(
    /paper's estimator.*biased/s,
  );
  const [, controlled] = tables[0]!.models;
  const [effect] = Object.values(controlled!.coefficients);
  // The index runs from -0.8 to 0.8 as the chance of a crash falls from 1 to 0.
  // A mean of 20 items measures it with noise, which shrinks the slope.
  const spread = 1.6 ** 2 / 12;
  const reliability = spread / (spread + (0.8 - spread) / 20);
  expect(Math.abs(effect!.estimate + reliability / 1.6)).toBeLessThan(3 * effect!.se);
  expect(effect!.p).toBeLessThan(0.001);
  expect(readFileSync(report, 'utf8')).toContain('better news, less risk');

  const exhibits = readFileSync(report, 'utf8').split('Data and models</h2>')[0];
  const labels = exhibits.match(/(?<=<(td|th|figcaption)[^>]*>)[^<]+/g);
  expect(labels).toContain('Mean return, % (t−1)');
  expect(labels.filter((label) => /\bl\(|ncskew|_/.test(label))).toEqual([]);

  const ofNcskew = (name: string) => tables.find((table) => table.name === name)!.models[1]!.coefficients;
  const both = ofNcskew('positive-negative');
  expect(ofNcskew('asymmetry')['l(negative, 1)'].estimate).toBeCloseTo(
    both['l(positive, 1)'].estimate + both['l(negative, 1)'].estimate,
    8,
  );
  const { rows, notes } = signsTable(tables, 'models')!;
  const crashOn = (label: string) => rows.find(([first]) => first.value === label)![1].value;
  expect(crashOn('Good news, the year before')).toBeLessThan(-0.5);
  expect(crashOn('Bad news, the year before')).toBeGreaterThan(0.5);
  expect(notes.join()).toContain('a positive coefficient means that bad news raises risk');

  const expected = askPython<[string, number, number, number[], number[]][]>('paper.py', { folder, out });
  const near = (value: number) => expect.closeTo(value, 6 - Math.log10(Math.max(1, Math.abs(value))));
  expect(expected).toHaveLength(12);
  for (const [name, place, observations, estimates, errors] of expected) {
    const model = tables.find((table) => table.name === name)!.uncorrected[place]!;
    const sorted = (key: 'estimate' | 'se') =>
      Object.values(model.coefficients)
        .map((own) => own[key])
        .sort((a, b) => a - b);
    expect(model.observations, name).toBe(observations);
    expect(sorted('estimate'), name).toEqual(estimates.map(near));
    expect(sorted('se'), name).toEqual(errors.map(near));
  }
});

test('keeps its scores, replaces a report only when asked, and leaves no table of an earlier config', async () => {
  const { folder, config, out } = world();
  const first = await studyPaper({ config, out });
  await expect(studyPaper({ config, out })).rejects.toThrow(/not empty.*--overwrite/);
  rmSync(first.report);
  expect(await studyPaper({ config, out })).toEqual({
    ...first,
    news: { ...first.news, resumed: first.news.scored },
  });

  const file = (name: string) => join(folder, name);
  const bare = {
    news: { file: file('news.csv'), aliases: file('aliases.csv') },
    prices: { files: file('prices.csv'), market: file('market.csv') },
  };
  const { tables, news } = await studyPaper({ config: bare, out, overwrite: true });
  expect(news.resumed).toBe(news.scored);
  expect(tables.flatMap(({ name, uncorrected }) => (uncorrected.length === 0 ? name : []))).toEqual([
    'instruments',
    'ratings',
    'instruments-equal',
    'ratings-equal',
  ]);
  expect(
    [
      'channel-1-uncorrected',
      'channel-2-uncorrected',
      'channel-2-equal-uncorrected',
      'ratings',
      'first-stages',
      'first-stages-equal',
    ].map((name) => existsSync(join(out, `tables/${name}.tex`))),
  ).toEqual([true, false, false, false, false, false]);
});

test.each([
  ['moderator: [kv]', /study.yaml: moderator is not a setting. Did you mean moderators\?/],
  ['cluster: ! firm', /put quotes around the value that starts with !/],
  ['winsorize: 1%', /winsorize: give a share under 0.5/],
  ['cluster:', /cluster.0: expected a name/],
  ['controls: [sise]', /no column "sise".*Is it "Size"/],
  ['controls: ["log(size"]', /log\(size/],
])('"%s" is refused before any news is scored', async (line, message) => {
  const { config, out } = world(3);
  appendFileSync(config, line);
  expectFailure(await cli(['study', 'paper', config, '--out', out]), 2, message);
  expect(existsSync(join(out, 'data/score-log.jsonl'))).toBe(false);
});

const edit = (file: string, from: string | RegExp, to: string) =>
  writeFileSync(file, readFileSync(file, 'utf8').replace(from, to));

test.each([
  ['firms.csv', 'ROA', 'count', /firms.csv has a column "count", and the study makes its own/],
  ['firms.csv', /^(?=\d)/gm, 'X', /no rows are left.*not in .*firms.csv/],
  ['firms.csv', /,[^,]+\n$/, ',many\n', /firms.csv, line 19, column "analyst coverage"/],
  ['firms.csv', '1,2012', '1,2011', /repeats the firm and year.*--column is firms.columns/],
  ['aliases.csv', /^\d+/gm, '$&.SZ', /news, such as "000001.SZ", is among those of the prices/],
  ['news.csv', 'date', 'when', /no date column.*--column is news.columns/],
])('a fault in %s costs no scoring: %s', async (name, from, to, message) => {
  const { folder, config, out } = world(3);
  edit(join(folder, name), from, to);
  await expect(studyPaper({ config, out })).rejects.toThrow(message);
  expect(existsSync(join(out, 'data/score-log.jsonl'))).toBe(false);
});

test("a user's RET is not the study's ret, and their encoding is not the study's", async () => {
  const { folder, config, out } = world(8);
  const firms = join(folder, 'firms.csv');
  edit(firms, 'ROA,analyst coverage', 'RET,KV');
  writeFileSync(firms, readFileSync(firms, 'utf8'), 'utf16le');
  edit(config, 'firms.csv', 'firms.csv, encoding: utf-16le');
  edit(config, 'st == 0', 'st == 0 | count > 0\ncontrols: [RET]');
  const notices: string[] = [];
  const onEvent = (event) => event.type === 'notice' && notices.push(event.message);
  const { tables } = await studyPaper({ config, out, onEvent });
  expect(Object.keys(tables[0]!.models[1]!.coefficients)).toEqual(
    expect.arrayContaining(['l(RET, 1)', 'l(100 * ret, 1)']),
  );
  expect(notices).toEqual([expect.stringMatching(/"KV".*Yours is not used/)]);
  edit(config, '[RET]', '[ret]');
  await expect(studyPaper({ config, out, overwrite: true })).rejects.toThrow(/"RET".*Rename/);
});

test("a user's folder, and an input among the job's files, are left as they are", async () => {
  const { folder, config, out } = world(3);
  const own = join(folder, 'data/crash-year.csv');
  mkdirSync(join(folder, 'data'));
  writeFileSync(own, 'mine');
  for (const overwrite of [false, true])
    await expect(studyPaper({ config, out: folder, overwrite })).rejects.toThrow(/did not make/);
  expect(readFileSync(own, 'utf8')).toBe('mine');

  await expect(studyPaper({ config, out, signal: AbortSignal.abort() })).rejects.toThrow(/abort/);
  const input = join(out, 'data/ratings-year.csv');
  renameSync(join(folder, 'ratings.csv'), input);
  edit(config, 'ratings.csv', 'out/data/ratings-year.csv');
  await expect(studyPaper({ config, out, overwrite: true })).rejects.toThrow(/ratings-year.csv is an input/);
  expect(readFileSync(input, 'utf8')).toMatch(/^firm,date,rating/);
});

test('a code in the config keeps its zeros', () => {
  const file = join(scratchFolder(), 'study.yaml');
  writeFileSync(file, 'news: { file: a }\nprices: { files: b, marketId: 000300 }');
  expect(readPaperConfig(file).prices.marketId).toBe('000300');
});

test("ratings are averaged by year, and another vendor's 1 to 5 is refused", async () => {
  const file = join(scratchFolder(), 'ratings.csv');
  writeFileSync(
    file,
    'firm,date,rating\nA,2015-01-05,Strong Buy\nA,2015-12-31,减持\nA,2016-01-04,-2\nA,2016-02-01,\n',
  );
  expect(await readRatings(file, {})).toEqual({
    rows: [
      { firm: 'A', period: 2015, rating: 0.5 },
      { firm: 'A', period: 2016, rating: -2 },
    ],
    dropped: { 'ratings with no firm, date or grade': 1 },
  });
  appendFileSync(file, 'A,2016-03-01,4\n');
  await expect(readRatings(file, {})).rejects.toThrow(/line 6.*"4" is no rating/);
});
