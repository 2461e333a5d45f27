import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tryLock } from '../src/lock.js';
import { scratchFolder, startNode } from './support/machine.js';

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
  `import { tryLock } from './src/lock.ts'; console.log(typeof await tryLock(${JSON.stringify(folder)}));`;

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
