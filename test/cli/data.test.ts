import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { scratchFolder } from '../data/files.js';
import { cli, expectFailure } from '../support/cli.js';

const { folder, write } = scratchFolder();

test('data convert reads standard input with the reading flags', () => {
  const flags = [
    '--labels',
    '-1=negative,1=positive',
    '--set',
    'data.columns.entity=who',
    '--encoding',
    'gbk',
  ];
  const output = execFileSync(
    process.execPath,
    [packageFile('dist/cli/main.js'), 'data', 'convert', '-', ...flags],
    {
      input: iconv.encode('text;who;label\n茅台跌;茅台;-1', 'gbk'),
    },
  );
  expect(String(output)).toBe('{"text":"茅台跌","entity":"茅台","label":"negative"}\n');
});

test('data convert writes CSV, and not over another file', async () => {
  const out = join(folder, 'out.csv');
  const args = [
    'data',
    'convert',
    write('a.jsonl', '{"text": "=A up", "score": 0.5}'),
    '--thresholds',
    '-0.1,0.1',
    '--out',
    out,
  ];
  expect((await cli(args)).code).toBe(0);
  expect(readFileSync(out, 'utf8')).toBe("text,label,wholeText,score\n'=A up,positive,true,0.5\n");
  expectFailure(await cli(args), 2, /it exists, and --overwrite was not given/);
});
