import { linkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { requireWritable } from '../../src/io/out-file.js';
import { scratchFolder, writeFiles } from '../support/machine.js';

test('only a new or empty file is free, and overwrite never reaches an input or a folder', () => {
  const folder = scratchFolder();
  const at = (name: string) => join(folder, name);
  writeFiles(folder, { empty: '', full: 'x', input: 'x', 'rows.partial': 'x', 'folder/file': '' });
  linkSync(at('input'), at('link'));
  const inputs = [at('input'), at('rows.partial'), at('absent'), [{ text: 'in memory' }], undefined];
  const check = (out: string, overwrite: boolean) => () => requireWritable(out, { inputs, overwrite });

  for (const name of ['new', 'empty']) expect(check(at(name), false)).not.toThrow();
  expect(check(at('full'), false)).toThrow('it exists, and --overwrite was not given');
  expect(check(at('full'), true)).not.toThrow();
  expect(check(at('link'), true)).toThrow('it is the input');
  expect(check(at('rows'), true)).toThrow('rows.partial is the input');
  expect(check(at('folder'), true)).toThrow('it is not a plain file');
  expect(check(at('absent/file'), true)).toThrow(/Cannot write to .*no folder.*Choose another --out/);
  expect(check('', true)).toThrow('the name is empty');
});
