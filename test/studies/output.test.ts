import { join } from 'node:path';
import { expect, test } from 'vitest';
import { requireFolder } from '../../src/studies/output.js';
import { scratchFolder, writeFiles } from '../support/machine.js';

test("a study's folder is replaced only when asked, and never with an input among its files", () => {
  const out = scratchFolder();
  writeFiles(out, { 'documents.csv': 'a', 'filings/one.txt': 'b' });
  expect(() => requireFolder({ out }, [])).toThrow(/--overwrite was not given/);
  const overwriting = (input: string) => () =>
    requireFolder({ out, overwrite: true }, [[join(out, input)], undefined, [{}]]);
  expect(overwriting('documents.csv')).toThrow(/the input .*documents.csv lies among/);
  expect(overwriting('filings/one.txt')).not.toThrow();
  expect(overwriting('filings')).not.toThrow();
});
