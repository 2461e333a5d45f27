import { hash } from 'node:crypto';
import * as fs from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join, resolve } from 'node:path';
import { attempt, messageOf, SetupError } from '../errors.js';

/** From fs-native-extensions, which stays at 1.5: 1.6 crashes Node 20 as it loads. */
interface FileLocks {
  tryLock(descriptor: number, start: number, length: number): boolean;
}

interface LockFile {
  file: string;
  /** The bytes to lock, by default all. A file that is locked in parts stays, and any other goes with the release. */
  bytes?: { start: number; length?: number };
  /** Fail if only this machine could see the lock. */
  acrossMachines?: boolean;
}

export type Release = () => void;

const toRemove = new Set<string>();

/** For a process that ends on a signal, and so will not come to its releases. */
export function removeLockFiles(): void {
  for (const file of toRemove) fs.rmSync(file, { force: true });
}

/**
 * Takes an exclusive lock and returns its release, or undefined if it is held. `target` is a path that is about to be
 * written, or else the lock's own file. It is an `fcntl` lock on an empty file: a shared file system holds it across
 * machines and containers, and drops it when its process dies, so it is never stale.
 */
export function tryLock(target: string | LockFile): Release | undefined {
  if (typeof target === 'string') return lockBeside(realPathOf(resolve(target)));
  try {
    return lockBytes(target);
  } catch (error) {
    // The caller words a folder that cannot be written.
    if (target.acrossMachines && (error as NodeJS.ErrnoException).syscall === 'open') throw error;
    const advice = 'Choose an --out on a file system that has locks.';
    if (target.acrossMachines)
      throw new SetupError(`Cannot lock ${target.file}: ${messageOf(error)}. ${advice}`);
  }
  // One process must work where that file cannot be made or locked, and still keep out the others of its machine.
  // Not TMPDIR, since they may each have their own.
  const file = `/tmp/bert-dca-${hash('sha256', realPathOf(resolve(target.file)))}.lock`;
  try {
    return lockBytes({ file });
  } catch {
    return () => undefined;
  }
}

/** Missing parents are made, and go again with the release if they are still empty. */
function lockBeside(path: string): Release | undefined {
  const missing: string[] = [];
  for (let parent = dirname(path); !fs.existsSync(parent); parent = dirname(parent)) missing.push(parent);
  // If that fails, so will the caller's own first write, which says so.
  attempt(() => fs.mkdirSync(dirname(path), { recursive: true }));
  const release = tryLock({ file: join(dirname(path), `.${basename(path)}.bert-dca.lock`) });
  if (!release) return undefined;
  return () => {
    release();
    for (const parent of missing) attempt(() => fs.rmdirSync(parent));
  };
}

function lockBytes({ file, bytes }: LockFile): Release | undefined {
  const locks = createRequire(import.meta.url)('fs-native-extensions') as FileLocks;
  const descriptor = fs.openSync(file, fs.constants.O_RDWR | fs.constants.O_CREAT);
  function release(): void {
    toRemove.delete(file);
    if (!bytes) attempt(() => fs.rmSync(file));
    fs.closeSync(descriptor);
  }
  try {
    // A length of 0 has no end.
    if (!locks.tryLock(descriptor, bytes?.start ?? 0, bytes?.length ?? 0))
      return void fs.closeSync(descriptor);
  } catch (error) {
    release();
    throw error;
  }
  if (fs.statSync(file, { throwIfNoEntry: false })?.ino !== fs.fstatSync(descriptor).ino) {
    // Its last holder has just removed it, so a newcomer would lock another file.
    fs.closeSync(descriptor);
    return lockBytes({ file, bytes });
  }
  if (!bytes) toRemove.add(file);
  return release;
}

/** Resolves the links in the part of an absolute path that exists. */
function realPathOf(path: string): string {
  return attempt(() => fs.realpathSync(path)) ?? join(realPathOf(dirname(path)), basename(path));
}
