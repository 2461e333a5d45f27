import { relative } from 'node:path';
import { expect, it } from 'vitest';
import { listFiles } from '../../../src/studies/filings/files.js';
import { scratchFolder, writeFiles } from '../../support/machine.js';

it('does not take a study’s report for documents', () => {
  const folder = scratchFolder();
  const names = ['a.txt', 'acme/report.html', 'out/report.html', 'out/tables/contexts.md'];
  writeFiles(folder, Object.fromEntries(names.map((name) => [name, 'Sales rose.'])));
  expect(listFiles([folder], {}).map(({ path }) => relative(folder, path))).toEqual(names.slice(0, 2));
});
