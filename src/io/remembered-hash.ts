import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cacheFolder } from '../base/paths.js';
import { attempt } from '../errors.js';
import { fileSha256 } from './files.js';

/** A smaller file is hashed in a few milliseconds. */
const LEAST_BYTES = 2 ** 24;
/** File systems round their times, so a write just after another may leave them as they were. */
const SETTLED_MS = 2000;

/**
 * `fileSha256`, but a large file that was found to have the `expected` hash is not read again until it is written to
 * or replaced. Like git's index, this goes by the inode and its change time, which no program can set.
 */
export async function rememberedSha256(file: string, expected: string): Promise<string> {
  const { dev, ino, size, mtimeMs, ctimeMs } = statSync(file);
  if (size < LEAST_BYTES || !/^[0-9a-f]{64}$/.test(expected)) return fileSha256(file);
  const [note, stamp] = [join(cacheFolder(), 'checked', expected), [dev, ino, size, mtimeMs, ctimeMs].join()];
  // The cache may be absent or read-only.
  if (attempt(() => readFileSync(note, 'utf8')) === stamp) return expected;
  const isSettled = Date.now() - ctimeMs > SETTLED_MS;
  const found = await fileSha256(file);
  if (found === expected && isSettled) {
    attempt(() => {
      mkdirSync(dirname(note), { recursive: true });
      writeFileSync(note, stamp);
    });
  }
  return found;
}
