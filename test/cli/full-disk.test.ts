import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { RUNTIME_FLAGS } from '../support/cli.js';
import { scratchFolder } from '../support/machine.js';
import { toyRows, writeRows } from '../support/tiny.js';

const MODEL = packageFile('test/fixtures/run-format-2');

function folderWithInputs() {
  const cwd = scratchFolder();
  writeRows(join(cwd, 'rows.jsonl'), toyRows(200));
  const news = toyRows(200).map(({ text }, at) => ({
    firm: `F${at}`,
    date: '2015-01-05',
    text: `A loss, as ${text}`,
  }));
  writeRows(join(cwd, 'news.jsonl'), news);
  return cwd;
}

/** No file can grow past `kibibytes`: a write is cut short there, and the next one fails, as on a full disk. */
function limited(cwd: string, command: string, kibibytes: number | 'unlimited' = 4) {
  const script = `trap '' XFSZ; ulimit -f ${kibibytes}; exec "$0" "$1" ${command}`;
  const args = ['-c', script, process.execPath, packageFile('dist/cli/main.js'), MODEL];
  return spawnSync('bash', args, { cwd, encoding: 'utf8', env: { ...process.env, HF_HUB_OFFLINE: '1' } });
}

function expectOneMessage({ status, stderr }: ReturnType<typeof limited>, message: RegExp) {
  expect(stderr.match(/^error: .*/gm)).toEqual([expect.stringMatching(message)]);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(status).toBeGreaterThan(0);
}

test.each([
  'data convert rows.jsonl >out',
  'data convert rows.jsonl --json >out',
  'study index news.jsonl --json >out',
  `predict "$2" --data rows.jsonl ${RUNTIME_FLAGS.join(' ')} >out`,
  'data convert rows.jsonl >/dev/full',
  '--help >/dev/full',
])('"%s" fails when its output is cut short', (command) => {
  const result = limited(folderWithInputs(), command);
  expectOneMessage(result, /^error: Cannot write to standard output: (EFBIG|ENOSPC).*Make room/);
  expect(result.status).toBe(1);
});

test('output that fits in its file is whole', () => {
  const cwd = folderWithInputs();
  expect(limited(cwd, 'data convert rows.jsonl >out', 'unlimited').status).toBe(0);
  const piped = limited(cwd, 'data convert rows.jsonl').stdout;
  expect(piped.trim().split('\n')).toHaveLength(toyRows(200).length);
  expect(readFileSync(join(cwd, 'out'), 'utf8')).toBe(piped);
});

test('a split that does not fit leaves the earlier one as it was', () => {
  const cwd = folderWithInputs();
  const parts = () =>
    readdirSync(join(cwd, 'parts')).map((name) => [name, readFileSync(join(cwd, 'parts', name), 'utf8')]);
  expect(limited(cwd, 'data split rows.jsonl --out parts', 'unlimited').status).toBe(0);
  const before = parts();
  // Only the last part is too large.
  const result = limited(cwd, 'data split rows.jsonl --out parts --shares 1,1,20 --overwrite');
  expectOneMessage(result, /Cannot write to parts: EFBIG.*Make room/);
  expect(parts()).toEqual(before);
});

test.each([
  'study tone news.jsonl --out out',
  'study index news.jsonl --out out/index.csv',
  'study regress --data panel.jsonl --formula "y ~ x" --out out',
  'export "$2" --out out/bundle',
])('"%s" says that the disk is full, and leaves no cut file under its final name', (command) => {
  const cwd = folderWithInputs();
  writeRows(
    join(cwd, 'panel.jsonl'),
    Array.from({ length: 20 }, (_, x) => ({ x, y: Math.sin(x) })),
  );
  mkdirSync(join(cwd, 'out'));
  expectOneMessage(limited(cwd, command, 2), /Cannot (write|export) to .*EFBIG/);
  const files = readdirSync(join(cwd, 'out'), { recursive: true, withFileTypes: true });
  const final = files.filter((file) => file.isFile() && !file.name.includes('.partial'));
  expect(final.map((file) => readFileSync(join(file.parentPath, file.name)).length)).not.toContain(2048);
});
