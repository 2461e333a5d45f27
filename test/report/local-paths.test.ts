import { readdirSync, readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import {
  ablate,
  analyseSweep,
  exportModel,
  readSweep,
  studyBacktest,
  studyContexts,
  studyDynamics,
  studyPaper,
  studyRegress,
  train,
  writeSweepReport,
} from '../../src/index.js';
import { withoutFolders } from '../../src/report/local-paths.js';
import { isoDate } from '../../src/studies/calendar.js';
import { writeWorld } from '../studies/paper/world.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { RUNTIME, toyRows, writeRows, writeTinyEncoder } from '../support/tiny.js';
import { toyOptions } from '../train/toy.js';

/** Inputs in a folder whose name must reach no output. */
function privateInputs() {
  const folder = join(scratchFolder(), 'my secret');
  writeFiles(folder, { 'bad.txt': 'fell\n', 'worse.txt': 'fell\nloss\n', 'good.txt': 'rose\n' });
  const lexicon = (name: string) => [
    `negative=${join(folder, name)}`,
    `positive=${join(folder, 'good.txt')}`,
  ];
  const encoder = writeTinyEncoder(join(folder, 'tiny'));
  return { folder, lexicon, encoder, data: writeRows(join(folder, 'rows.jsonl'), toyRows(40)) };
}

/** Configs and records are left out: they must find the files again. */
function expectNoLeak(out: string, published = /\.(html|svg|csv|md|tex)$|manifest\.json|tfevents/) {
  const names = readdirSync(out, { recursive: true, encoding: 'utf8' }).filter((name) =>
    published.test(name),
  );
  expect(names.length).toBeGreaterThan(1);
  expect(names.filter((name) => /secret/.test(name + readFileSync(join(out, name), 'utf8')))).toEqual([]);
}

test.each([
  ['/home/a b/news.csv, line 3: x/y is 0', 'news.csv, line 3: x/y is 0'],
  ["ENOENT: no such file, open '/home/Smith, J/a/b.bin'", "ENOENT: no such file, open 'b.bin'"],
  ['/a/one.csv and /b/c/two.csv differ (negative=/d/e.txt)', 'one.csv and two.csv differ (negative=e.txt)'],
  [
    'See https://example.org/a/b for a / b and 1/2/2015',
    'See https://example.org/a/b for a / b and 1/2/2015',
  ],
])('the message "%s" loses its folders and nothing else', (message, expected) => {
  expect(withoutFolders(message)).toBe(expected);
});

test("a run's report and its bundle name no folder", async () => {
  const { lexicon, encoder, data } = privateInputs();
  const options = { lexicon: lexicon('bad.txt'), encoder, data, set: { 'train.report': true } };
  const { run } = await train(toyOptions(options));
  expectNoLeak(run);
  expect(readFileSync(join(run, 'tables/settings.csv'), 'utf8')).toContain('negative=bad.txt');
  expectNoLeak((await exportModel({ run, out: join(scratchFolder(), 'bundle') })).bundle, /./);
});

test("a sweep's arms and failures name no folder", async () => {
  const { folder, lexicon, encoder, data } = privateInputs();
  const options = toyOptions({ lexicon: lexicon('bad.txt'), encoder, data });
  const grid = { lexicon: [lexicon('bad.txt'), lexicon('worse.txt')] };
  const { sweep } = await ablate({ ...options, grid, seeds: 2, controls: false, baselines: false });
  const stored = readSweep(sweep);
  const cause = `${join(folder, 'tiny/model.safetensors')}: it is cut short`;
  stored.cells.push({ ...stored.cells.pop()!, status: 'failed', cause });
  await writeSweepReport(stored, await analyseSweep(stored, { baselines: false }));
  expect(readFileSync(join(sweep, 'tables/failures.csv'), 'utf8')).toContain('model.safetensors: it is cut');
  expectNoLeak(sweep);
  expect(readFileSync(join(sweep, 'tables/results.csv'), 'utf8')).toContain('negative=worse.txt');
});

test.each(['absolute', 'relative'])("the studies' reports name no folder of %s paths", async (kind) => {
  const { folder, lexicon, encoder, data } = privateInputs();
  const named = (path: string) => (kind === 'absolute' ? path : relative('.', path));
  const table = (name: string, rows: object[]) => named(writeRows(join(folder, name), rows));
  const days = Array.from({ length: 60 }, (_, at) => ({
    firm: `F${at % 2}`,
    date: isoDate(16437 + (at >> 1)),
    at,
  }));
  const panel = days.map(({ at }) => ({ firm: `F${at % 6}`, year: 2000 + Math.floor(at / 6), at }));
  const outs = [1, 2, 3, 4].map(() => scratchFolder());

  const left = table(
    'y.jsonl',
    panel.map(({ at, ...key }) => ({ ...key, y: Math.sin(at) })),
  );
  const right = table(
    'x.jsonl',
    panel.slice(3).map(({ at, ...key }) => ({ ...key, x: Math.cos(at * at) })),
  );
  await studyRegress({ data: [left, right], formula: 'y ~ x', out: outs[0] });
  const scores = table(
    'scores.jsonl',
    days.map(({ at, ...key }) => ({ ...key, score: Math.sin(at) })),
  );
  const prices = table(
    'prices.jsonl',
    days.map(({ at, ...key }) => ({ ...key, adjusted: 100 + Math.cos(at) })),
  );
  await studyBacktest({ scores, prices, priceColumns: { adjusted: 'adjusted' }, out: outs[1] });
  const counts = table(
    'counts.jsonl',
    days.slice(0, 24).map(({ at }) => ({ date: `${2000 + at}-01-05`, negative: 5 + (at % 7) })),
  );
  await studyDynamics({
    data: counts,
    period: 'year',
    filterOnly: true,
    particles: 100,
    threads: 1,
    out: outs[2],
  });
  await studyContexts({
    ...RUNTIME,
    files: named(data),
    encoder: named(encoder),
    lexicon: lexicon('bad.txt'),
    k: 2,
    out: outs[3],
  });
  for (const out of outs) expectNoLeak(out);
});

test("the paper's report names no folder", async () => {
  const [{ folder }, out] = [privateInputs(), scratchFolder()];
  await studyPaper({ config: writeWorld(folder, { firms: 8, years: 5, itemsPerFirmYear: 5 }), out });
  expectNoLeak(out);
});
