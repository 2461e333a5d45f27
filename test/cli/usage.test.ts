import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { parseAssignments } from '../../src/cli/options.js';
import { cli, expectFailure } from '../support/cli.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { toyRows, writeRows } from '../support/tiny.js';

test('--help and --version are results', async () => {
  const { version } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8'));
  expect(await cli(['--version'])).toMatchObject({ code: 0, stdout: `${version}\n`, stderr: '' });
  const commands = expect.stringMatching(/train[^]*evaluate[^]*predict[^]*data[^]*setup/);
  expect(await cli(['--help'])).toMatchObject({ code: 0, stdout: commands, stderr: '' });
});

test.each([
  ['trian', /unknown command 'trian'/],
  ['train --device tpu', /auto, cuda, cpu/],
  ['evaluate run', /--data/],
  ['predict run', /either --data FILE, or --text/],
  ['train --data blank.csv --json', /blank\.csv, line 3: the label is blank\. Label the row or remove it/],
  ['train --set train.epoch=3', /train\.epoch is not a setting\. Did you mean train\.epochs\?/],
  ['evaluate run --data blank.csv', /run is not a run/],
])('"%s" exits with 2 and one message, and writes nothing', async (command, message) => {
  const cwd = scratchFolder();
  writeFiles(cwd, { 'blank.csv': 'text,entity,label\nAcme rose,Acme,positive\nBolt fell,Bolt,\n' });
  expectFailure(await cli(command.split(' '), { cwd }), 2, message);
  expect(readdirSync(cwd)).toEqual(['blank.csv']);
});

test('--set reads YAML, except where the setting is text', async () => {
  const assignments = [
    'a=2e-4',
    'b=true',
    'c={negative: 2}',
    'd=',
    'data.columns.text=2024',
    'data.train=a=b #1',
  ];
  expect(await parseAssignments(assignments)).toEqual({
    ...{ a: 0.0002, b: true, c: { negative: 2 }, d: null },
    'data.columns.text': '2024',
    'data.train': 'a=b #1',
  });
  await expect(parseAssignments(['train.epochs'])).rejects.toThrow('write it as KEY=VALUE');
});

test('data split --json names the three files and counts their rows', async () => {
  const cwd = scratchFolder();
  writeRows(join(cwd, 'rows.jsonl'), toyRows(60));
  const { code, stdout } = await cli('data split rows.jsonl --out parts --json'.split(' '), { cwd });
  expect(code).toBe(0);
  const { files, counts } = JSON.parse(stdout);
  for (const part of ['train', 'validation', 'test']) {
    expect(files[part]).toBe(`parts/${part}.jsonl`);
    expect(readFileSync(join(cwd, files[part]), 'utf8').trim().split('\n')).toHaveLength(counts[part]);
  }
  expect(counts.train + counts.validation + counts.test).toBe(toyRows(60).length);
});
