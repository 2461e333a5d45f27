import { once } from 'node:events';
import { readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createOnce } from '../../src/io/create-once.js';
import { tryLock } from '../../src/io/lock.js';
import { scratchFolder, startNode, writeFiles } from '../support/machine.js';
import { tryLockFile } from '../support/other-machine.js';

test('a lock excludes others until it is released, and only for its own path', async () => {
  const folder = scratchFolder();
  const release = await tryLock(join(folder, 'a'));
  expect(await tryLock(join(folder, 'a'))).toBeUndefined();
  expect(await tryLock(join(folder, 'b'))).toBeDefined();
  await release!();
  expect(await tryLock(join(folder, 'a'))).toBeDefined();
});

test('every spelling of a path names one lock, even before the path exists', async () => {
  const folder = scratchFolder();
  const link = join(scratchFolder(), 'link');
  symlinkSync(folder, link);
  expect(await tryLock(join(folder, 'runs/new'))).toBeDefined();
  expect(await tryLock(`${link}/runs/./new/`)).toBeUndefined();
});

const lockIn = (folder: string): string =>
  `import { tryLock } from './src/io/lock.ts'; console.log(typeof await tryLock(${JSON.stringify(folder)}));`;

test('kill -9 frees the lock', { timeout: 60_000 }, async () => {
  const folder = scratchFolder();
  const holder = startNode(`${lockIn(folder)} setInterval(() => {}, 1000);`);
  await once(holder.stdout!, 'data');
  expect(await tryLock(folder)).toBeUndefined();
  holder.kill('SIGKILL');
  await once(holder, 'exit');
  expect(await tryLock(folder)).toBeDefined();
});

test('a held lock does not keep the process alive', { timeout: 60_000 }, async () => {
  expect(await once(startNode(lockIn(scratchFolder())), 'exit')).toEqual([0, null]);
});

test('a lock with a file of its own excludes others, and leaves nothing', async () => {
  const folder = scratchFolder();
  const file = join(folder, 'lock');
  const release = await tryLock({ file });
  expect(await tryLock({ file })).toBeUndefined();
  await release!();
  expect(readdirSync(folder)).toEqual([]);
  expect(await tryLock({ file })).toBeDefined();
});

test("a folder's lock is seen by other machines before its parents exist, and leaves nothing", async () => {
  const folder = scratchFolder();
  const release = await tryLock(join(folder, 'runs/new/news'));
  expect(tryLockFile(join(folder, 'runs/new/.news.bert-dca.lock'))).toBeUndefined();
  await release!();
  expect(readdirSync(folder)).toEqual([]);
});

test("createOnce leaves another machine's draft alone, and waits for it", async () => {
  const folder = scratchFolder();
  const release = tryLockFile(join(folder, '.bert-dca.lock'));
  writeFiles(folder, { '.partial-theirs/model': 'theirs' });
  function onEvent() {
    renameSync(join(folder, '.partial-theirs/model'), join(folder, 'model'));
    release!();
  }
  await createOnce(join(folder, 'model'), (draft) => writeFile(draft, 'ours'), { onEvent });
  expect(readFileSync(join(folder, 'model'), 'utf8')).toBe('theirs');
});

test('where its file cannot be made, a lock still holds on this machine, but not for workers', () => {
  const folder = scratchFolder();
  writeFiles(folder, { plain: '' });
  const file = join(folder, 'plain/lock');
  const release = tryLock({ file });
  expect(tryLock({ file })).toBeUndefined();
  release!();
  const again = tryLock({ file });
  expect(again).toBeDefined();
  again!();
  expect(() => tryLock({ file, acrossMachines: true })).toThrow(/ENOTDIR/);
});
