import { createHash } from 'node:crypto';
import { mkdir, realpath, rmdir } from 'node:fs/promises';
import { createServer } from 'node:net';
import { basename, dirname, join, resolve } from 'node:path';
import { tryLockFile } from './lock-file.js';

/**
 * Takes the exclusive lock on `path`, which need not exist, and returns the function that releases it, or
 * undefined when it is held. The lock is a Linux abstract socket: the kernel drops it when the process dies, so
 * it is never stale. It spans one network namespace, so neither other hosts nor other containers see it. They
 * do see the lock that is also taken on `file`, if one is given. That file exists until the release. It cannot
 * stand in for the socket, which also holds where the file cannot be made or the file system has no locks.
 */
export async function tryLock(path: string, file?: string): Promise<(() => Promise<void>) | undefined> {
  const releaseSocket = await tryLockSocket(path);
  if (!releaseSocket || file === undefined) return releaseSocket;
  const releaseFile = tryLockFile(file);
  if (!releaseFile) return releaseSocket().then(() => undefined);
  return async () => {
    releaseFile();
    await releaseSocket();
  };
}

/**
 * For a folder that is about to be written, against other machines too. The lock's file lies beside the folder, so
 * missing parents are made, and go again with the release if they are still empty.
 */
export async function tryLockFolder(folder: string): ReturnType<typeof tryLock> {
  const path = await realPathOf(resolve(folder));
  // If that fails, so will the caller's own first write, which says so.
  const firstMade = await mkdir(dirname(path), { recursive: true }).catch(() => undefined);
  const release = await tryLock(path, join(dirname(path), `.${basename(path)}.bert-dca.lock`));
  if (!release || firstMade === undefined) return release;
  return async () => {
    await release();
    for (let made = dirname(path); made.length >= firstMade.length; made = dirname(made))
      await rmdir(made).catch(() => undefined);
  };
}

async function tryLockSocket(path: string): Promise<(() => Promise<void>) | undefined> {
  const hash = createHash('sha256').update(await realPathOf(resolve(path)));
  // Some Node versions pad a short name with zeros and others don't. One that fills the address suits both.
  const address = `\0bert-dca-${hash.digest('hex')}`.padEnd(108, '-');
  const server = createServer((connection) => connection.destroy()).unref();
  return new Promise((settle, fail) => {
    server.once('error', (error: NodeJS.ErrnoException) =>
      error.code === 'EADDRINUSE' ? settle(undefined) : fail(error),
    );
    server.listen({ path: address, exclusive: true }, () =>
      settle(() => new Promise((released) => server.close(() => released()))),
    );
  });
}

/** Resolves the links in the part of an absolute path that exists. */
async function realPathOf(path: string): Promise<string> {
  return realpath(path).catch(async () => join(await realPathOf(dirname(path)), basename(path)));
}
