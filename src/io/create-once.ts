import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { cannotWrite, SetupError } from '../errors.js';
import { notify, type Observed } from '../events.js';
import { putInPlace } from './files.js';
import { type Release, tryLock } from './lock.js';

const SCRATCH_PREFIX = '.partial-';
/** The machines of a cluster often share one cache. */
const LOCK_FILE = '.bert-dca.lock';
const DISK_ERRORS = ['EACCES', 'EDQUOT', 'ENOSPC', 'ENOTDIR', 'EPERM', 'EROFS'];

/**
 * Makes the file or folder `target` unless it exists, so that it is either whole or absent. `create` writes it at
 * `draft`, whose parent is a scratch folder. Processes that create things in one folder take turns, and each
 * first clears what a killed one left there.
 */
export async function createOnce(
  target: string,
  create: (draft: string) => Promise<unknown>,
  { onEvent }: Observed = {},
): Promise<void> {
  if (existsSync(target)) return;
  const folder = dirname(target);
  const tryTurn = (): Release | undefined => tryLock({ file: join(folder, LOCK_FILE) });
  let release: Release | undefined;
  try {
    await mkdir(folder, { recursive: true });
    release = tryTurn();
    if (!release) notify(onEvent, `Waiting for another process that is writing to ${folder}.`);
    while (!release) release = await sleep(100).then(tryTurn);
    if (existsSync(target)) return;
    const leftovers = (await readdir(folder)).filter((name) => name.startsWith(SCRATCH_PREFIX));
    await Promise.all(leftovers.map((name) => discard(join(folder, name))));
    // A fresh name each time: a killed process's child may still be writing to the old one.
    const scratch = await mkdtemp(join(folder, SCRATCH_PREFIX));
    try {
      const draft = join(scratch, basename(target));
      await create(draft);
      putInPlace({ draft, target });
    } finally {
      await discard(scratch);
    }
  } catch (error) {
    if (!DISK_ERRORS.includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
    throw cannotWrite(folder, error, 'It must be writable and have free space.', SetupError);
  } finally {
    release?.();
  }
}

/** A scratch folder that can't be removed now does no harm, and the next turn tries again. */
async function discard(folder: string): Promise<void> {
  await rm(folder, { recursive: true, force: true }).catch(() => undefined);
}
