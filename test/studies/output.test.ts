import { cpSync, existsSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { studyContexts, studyIndex, studyRegress, studyTone } from '../../src/index.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { expectRefusal, fileHashes } from '../train/toy.js';
import { seededPanel } from './regress/panels.js';

const regress = (out: string, formula = 'y ~ x', overwrite = true) =>
  studyRegress({ data: seededPanel(1), formula, out, overwrite });

test("a study removes an earlier one's tables, but no table of the user's, whatever its name", async () => {
  const out = scratchFolder();
  writeFiles(out, { 'tables/files.csv': 'mine', 'figures/plot.png': 'mine' });
  await expectRefusal(regress(out, 'y ~ x', false), /--overwrite was not given/);
  await regress(out, 'y ~ w | x ~ z1');
  expect(existsSync(join(out, 'tables/first-stages.csv'))).toBe(true);
  await regress(out);
  expect(existsSync(join(out, 'tables/first-stages.csv'))).toBe(false);
  writeFiles(out, { 'tables/first-stages.csv': 'mine' });
  await regress(out);
  for (const name of ['tables/files.csv', 'tables/first-stages.csv', 'figures/plot.png'])
    expect(readFileSync(join(out, name), 'utf8')).toBe('mine');
});

test.each(['report.html', 'documents.csv', 'tables/top-words-negative.md'])(
  "the user's own %s is not replaced",
  async (name) => {
    const out = scratchFolder();
    writeFiles(out, { [name]: 'mine', 'a.txt': 'A loss at the mill' });
    await expectRefusal(studyTone({ files: join(out, 'a.txt'), out, overwrite: true }), /did not write it/);
    expect(readFileSync(join(out, name), 'utf8')).toBe('mine');
  },
);

test("an earlier study's table is never replaced by a study that reads it, even through a link", async () => {
  const [out, link] = [scratchFolder(), join(scratchFolder(), 'link.csv')];
  await regress(out);
  symlinkSync(join(out, 'tables/regressions.csv'), link);
  const attempt = studyRegress({ data: link, formula: 'y ~ x', out, overwrite: true });
  await expectRefusal(attempt, /regressions\.csv is an input/);
});

test('a folder from before ledgers is still replaced', async () => {
  const out = scratchFolder();
  await regress(out, 'y ~ w | x ~ z1');
  rmSync(join(out, '.bert-dca-files'));
  writeFiles(out, { 'tables/mine.csv': 'mine' });
  await regress(out);
  const names = ['first-stages', 'regressions', 'mine'];
  expect(names.map((name) => existsSync(join(out, `tables/${name}.csv`)))).toEqual([false, true, true]);
});

test('saved contexts are not replaced by the study that applies them', async () => {
  const out = scratchFolder();
  cpSync(packageFile('test/fixtures/contexts-format-1'), out, { recursive: true });
  const before = readFileSync(join(out, 'contexts.json'));
  const attempt = studyContexts({ files: join(out, 'texts.jsonl'), apply: out, out, overwrite: true });
  await expectRefusal(attempt, /contexts\.json is an input/);
  expect(readFileSync(join(out, 'contexts.json'))).toEqual(before);
});

test('a dictionary that is named with its category is an input too', async () => {
  const folder = scratchFolder();
  writeFiles(folder, { 'bad.csv': 'loss\n', 'good.csv': 'gain\n' });
  const [before, out] = [fileHashes(folder), join(folder, 'bad.csv')];
  const news = [{ firm: 'KO', date: '2015-01-05', text: 'A loss at the mill' }];
  const lexicon = [`negative=${out}`, `positive=${join(folder, 'good.csv')}`];
  await expectRefusal(studyIndex({ news, lexicon, out, overwrite: true }), /it is the input/);
  expect(fileHashes(folder)).toEqual(before);
});
