import { createHash } from 'node:crypto';
import { realpath } from 'node:fs/promises';
import { createServer } from 'node:net';
import { basename, dirname, join, resolve } from 'node:path';
import { tryLockFile } from './lock-file.js';

/**
 * Takes the exclusive lock on `path`, which need not exist, and returns the function that releases it, or
 * undefined when it is held. The lock is a Linux abstract socket: the kernel drops it when the process dies, so
 * it is never stale. It spans one network namespace, so neither other hosts nor other containers see it. They
 * do see the lock that is also taken on `file`, if one is given. That file exists until the release.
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
