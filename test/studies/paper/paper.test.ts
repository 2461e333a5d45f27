import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { studyPaper } from '../../../src/studies/paper/paper.js';
import { readRatings } from '../../../src/studies/paper/ratings.js';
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
  expect(tables.filter(({ skipped }) => skipped)).toEqual([]);
  const [, controlled] = tables[0]!.models;
  const [effect] = Object.values(controlled!.coefficients);
  // The index runs from -0.8 to 0.8 as the chance of a crash falls from 1 to 0.
  expect(Math.abs(effect!.estimate + 1 / 1.6)).toBeLessThan(3 * effect!.se);
  expect(effect!.p).toBeLessThan(0.001);
  expect(readFileSync(report, 'utf8')).toContain('better news, less risk');

  const expected = askPython<[string, number, number, number[], number[]][]>('paper.py', { folder, out });
  const near = (value: number) => expect.closeTo(value, 6 - Math.log10(Math.max(1, Math.abs(value))));
  expect(expected).toHaveLength(8);
  for (const [name, place, observations, estimates, errors] of expected) {
    const model = tables.find((table) => table.name === name)!.models[place]!;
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
  expect(tables.flatMap(({ name, skipped }) => (skipped ? name : []))).toEqual(['instruments', 'ratings']);
  expect(
    ['channel-1', 'channel-2', 'ratings', 'first-stages'].map((name) =>
      existsSync(join(out, `tables/${name}.tex`)),
    ),
  ).toEqual([true, false, false, false]);
});

test.each([
  ['moderator: [kv]', /study.yaml: moderator is not a setting. Did you mean moderators\?/],
  ['controls: [sise]', /no column "sise".*Is it "Size"/],
  ['controls: ["log(size"]', /log\(size/],
])('"%s" is refused before any news is scored', async (line, message) => {
  const { config, out } = world(3);
  appendFileSync(config, line);
  expectFailure(await cli(['study', 'paper', config, '--out', out]), 2, message);
  expect(existsSync(join(out, 'data/scores.jsonl'))).toBe(false);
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
