import { closeSync, constants, fstatSync, openSync, rmSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { messageOf, SetupError } from '../errors.js';

/** From fs-native-extensions, which stays at 1.5: 1.6 crashes Node 20 as it loads. */
interface Locks {
  tryLock(descriptor: number, start: number, length: number): boolean;
  unlock(descriptor: number, start: number, length: number): void;
}

/**
 * `fcntl` locks on the bytes of an empty file. A shared file system holds them across machines and containers, and
 * drops them when their process dies, so they are never stale.
 */
export class LockFile {
  private readonly locks = createRequire(import.meta.url)('fs-native-extensions') as Locks;
  private readonly descriptor: number;

  constructor(private readonly file: string) {
    this.descriptor = openSync(file, constants.O_RDWR | constants.O_CREAT);
  }

  /** Whether these bytes were free, and are now held. A length of 0 has no end. */
  tryLock(start: number, length: number): boolean {
    try {
      return this.locks.tryLock(this.descriptor, start, length);
    } catch (error) {
      throw new SetupError(
        `Cannot lock ${this.file}: ${messageOf(error)}. Choose an --out on a file system that has locks.`,
      );
    }
  }

  unlock(start: number, length: number): void {
    this.locks.unlock(this.descriptor, start, length);
  }

  /** Whether its name has been removed, so that a newcomer would lock another file. */
  get isUnlinked(): boolean {
    return statSync(this.file, { throwIfNoEntry: false })?.ino !== fstatSync(this.descriptor).ino;
  }

  /** Drops every lock. */
  close(): void {
    closeSync(this.descriptor);
  }
}

const toRemove = new Set<string>();

/** For a process that ends on a signal, and so will not come to its releases. */
export function removeLockFiles(): void {
  for (const file of toRemove) rmSync(file, { force: true });
}

/**
 * Keeps other machines out, as `tryLock` does other processes of this one. It locks `file` from byte `start` on,
 * and its release removes the file unless that is to `stay`. One process must be able to work where there are no
 * such locks, so there it succeeds.
 */
export function tryLockFile(file: string, { start = 0, stay = false } = {}): (() => void) | undefined {
  let lock: LockFile | undefined;
  try {
    lock = new LockFile(file);
    if (!lock.tryLock(start, 0) || lock.isUnlinked) return void lock.close();
  } catch {
    // If the folder cannot be written, the caller's own first write says so.
  }
  if (lock && !stay) toRemove.add(file);
  return () => {
    if (toRemove.delete(file)) rmSync(file, { force: true });
    lock?.close();
  };
}
