import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { studyRegress } from '../../src/studies/regress/regress.js';
import { shownNames } from '../../src/studies/shown-names.js';
import { folderOf } from './filings/samples.js';

test('a name keeps only the folders that tell it apart, or those within the working folder', () => {
  expect(shownNames(['/p/q/a.csv', '../r/b.csv', 'in/c.csv'])).toEqual(['a.csv', 'b.csv', 'in/c.csv']);
  expect(shownNames(['/p/q/a.csv', '/p/r/a.csv'])).toEqual(['q/a.csv', 'r/a.csv']);
  expect(shownNames(['/p/q/a.csv', 'the rows', 'the rows'])).toEqual(['a.csv', 'the rows', 'the rows']);
});

test("a join's report names its files without their folder", async () => {
  const tableOf = (column: string, years: number[]) =>
    [`firm,year,${column}`, ...years.map((year) => `A,${year},${(year * year) % 7}.${column.length}`)].join(
      '\n',
    );
  const years = [2011, 2012, 2013, 2014, 2015, 2016];
  const folder = folderOf({ 'y.csv': tableOf('y', years), 'x.csv': tableOf('size', years.slice(1)) });
  const out = join(folder, 'out');
  await studyRegress({
    data: ['y.csv', 'x.csv'].map((name) => join(folder, name)),
    formula: 'y ~ log(size + 1)',
    out,
  });
  const written = readdirSync(out, { recursive: true, encoding: 'utf8' })
    .map((name) => join(out, name))
    .flatMap((file) => (statSync(file).isFile() ? readFileSync(file, 'utf8') : []))
    .join('\n');
  expect(written).toContain('not in x.csv');
  expect(written).not.toContain(basename(folder));
});
