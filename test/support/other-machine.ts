import { closeSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';

/** Bare `fcntl` locks, which are all that a process on another machine shares with this one. */
export class LockFile {
  private readonly descriptor: number;

  constructor(file: string) {
    this.descriptor = openSync(file, 'a+');
  }

  tryLock(start: number, length: number): boolean {
    return createRequire(import.meta.url)('fs-native-extensions').tryLock(this.descriptor, start, length);
  }

  close(): void {
    closeSync(this.descriptor);
  }
}

export function tryLockFile(file: string): (() => void) | undefined {
  const lock = new LockFile(file);
  return lock.tryLock(0, 0) ? () => lock.close() : void lock.close();
}
