import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { studyIndex } from '../../src/library/studies.js';
import { isoDate } from '../../src/studies/calendar.js';
import { studyRegress } from '../../src/studies/regress/regress.js';
import { studyTone } from '../../src/studies/tone/tone.js';
import { cli, expectFailure } from '../support/cli.js';
import { scratchFolder } from '../support/machine.js';
import { seededPanel } from './regress/panels.js';

function folderOf(files: Record<string, string>) {
  const cwd = scratchFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  return cwd;
}

const news = [{ firm: 'KO', date: '2015-01-05', text: 'A loss at the mill' }];

test.for([{ period: 'monthly' }, { score: 'probabilities' }, { repeats: 'none' }, { link: 'names' }])(
  'a misspelt choice is refused, and not taken for the default: %o',
  async (options) => {
    await expect(studyIndex({ news, ...options })).rejects.toThrow(
      new RegExp(`${Object.keys(options)[0]}.*one of`),
    );
  },
);

test('one dictionary needs no list', async () => {
  const cwd = folderOf({ 'words.json': JSON.stringify({ positive: ['mill'], negative: ['fire'] }) });
  expect((await studyIndex({ news, lexicon: join(cwd, 'words.json') })).rows).toMatchObject([{ index: 1 }]);
});

test("advice on the prices' columns can be followed where --column is about the texts", async () => {
  const prices = (closeAt: (day: number) => number) =>
    ['Date,Close', ...Array.from({ length: 9 }, (_, at) => `${isoDate(16437 + at)},${closeAt(at)}`)].join(
      '\n',
    );
  const cwd = folderOf({
    'news.csv': 'firm,date,text\nKO,2015-01-05,A loss\n',
    'KO.csv': prices((day) => (day < 4 ? 10 : 4)),
    'market.csv': prices(() => 1),
  });
  const command = 'study tone news.csv --prices KO.csv --market market.csv --json'.split(' ');
  expectFailure(await cli(command, { cwd }), 2, /--price-column adjusted=Close/);
  const { stdout } = await cli([...command, '--price-column', 'adjusted=Close'], { cwd });
  expect(JSON.parse(stdout).documents[0].abnormalReturn).toBeCloseTo(-0.6);
});

test("an earlier run's tables do not stay beside a new report", async () => {
  const cwd = folderOf({
    'a.txt': 'A loss at the mill',
    'wide.json': JSON.stringify({ positive: ['gain'], negative: ['loss'], place: ['mill'] }),
  });
  const [data, out] = [seededPanel(1), join(cwd, 'out')];
  const left = () =>
    ['first-stages', 'top-words-place'].map((name) => existsSync(join(out, `tables/${name}.tex`)));
  const both = async (formula: string, lexicon?: string) => {
    await studyRegress({ data, formula, out, overwrite: true });
    await studyTone({ files: join(cwd, 'a.txt'), lexicon, out, overwrite: true });
  };
  await both('y ~ w | x ~ z1', join(cwd, 'wide.json'));
  expect(left()).toEqual([true, true]);
  await both('y ~ x');
  expect(left()).toEqual([false, false]);
});
