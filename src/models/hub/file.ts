import { createHash } from 'node:crypto';
import { constants, createReadStream, createWriteStream, statSync } from 'node:fs';
import { rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { HubApiError, type ListFileEntry } from '@huggingface/hub';
import type { Observed } from '../../events.js';
import { createOnce } from '../../io/create-once.js';
import { putInPlace } from '../../io/files.js';
import type { Access } from './access.js';
import { modelCache, snapshotFolder } from './cache.js';

/** A model at one commit. */
interface HubSnapshot {
  name: string;
  commit: string;
  access: Access;
}

/** SHA-256 for a large file, else git's object hash. It is also the blob's name in the cache. */
function checksumOf(file: ListFileEntry): string {
  const checksum = file.lfs?.oid ?? file.oid ?? '';
  if (!/^[0-9a-f]{40,64}$/.test(checksum)) throw new Error(`the server gave no checksum for ${file.path}`);
  return checksum;
}

/** Puts one file of a snapshot in the cache, checked against its hash. */
export async function cacheFile(
  snapshot: HubSnapshot,
  file: ListFileEntry,
  observed: Observed,
): Promise<void> {
  const blob = join(modelCache(snapshot.name), 'blobs', checksumOf(file));
  const part = `${blob}.part`;
  const save = (draft: string): Promise<void> =>
    completePart(snapshot, file, part, observed).then(() => putInPlace({ draft: part, target: draft }));
  await createOnce(blob, save, observed);
  const link = join(snapshotFolder(snapshot.name, snapshot.commit), file.path);
  await createOnce(link, (draft) => symlink(relative(dirname(link), blob), draft));
}

function sizeOf(file: string): number {
  return statSync(file, { throwIfNoEntry: false })?.size ?? 0;
}

/** Goes on from what an interrupted download left, for as long as each connection brings more. */
async function completePart(
  snapshot: HubSnapshot,
  file: ListFileEntry,
  part: string,
  observed: Observed,
): Promise<void> {
  for (let held = sizeOf(part); held < file.size; held = sizeOf(part)) {
    let failure: unknown = new Error(`${file.path} is cut short`);
    await fetchFrom(held, snapshot, file, part, observed).catch((error: unknown) => (failure = error));
    if (sizeOf(part) <= held) throw failure;
  }
  if (file.size === 0) await writeFile(part, '');
  const hash = file.lfs ? createHash('sha256') : createHash('sha1').update(`blob ${file.size}\0`);
  for await (const piece of createReadStream(part, { highWaterMark: 2 ** 20 })) hash.update(piece as Buffer);
  if (hash.digest('hex') === checksumOf(file)) return;
  await rm(part);
  throw new Error(`${file.path} does not match its checksum`);
}

async function fetchFrom(
  held: number,
  { name, commit, access }: HubSnapshot,
  file: ListFileEntry,
  part: string,
  { onEvent }: Observed,
): Promise<void> {
  const url = `${access.hubUrl}/${name}/resolve/${commit}/${file.path}`;
  const headers: Record<string, string> = held > 0 ? { Range: `bytes=${held}-` } : {};
  // fetch drops this header when it is redirected to another host.
  if (access.accessToken) headers.Authorization = `Bearer ${access.accessToken}`;
  const response = await access.fetch(url, { headers });
  if (!response.ok) {
    await response.body?.cancel();
    throw new HubApiError(url, response.status, undefined, `HTTP ${response.status} for ${file.path}`);
  }
  // A mirror may ignore the range. Each byte is written at its own place, so two hosts may share one cache.
  let done = response.status === 206 ? held : 0;
  const flags = (constants.O_WRONLY | constants.O_CREAT) as unknown as string;
  const output = createWriteStream(part, { flags, start: done, flush: true });
  const task = `Fetching ${name}/${file.path}`;
  let broken: Error | undefined;
  await pipeline(async function* () {
    try {
      for await (const chunk of response.body as AsyncIterable<Uint8Array>) {
        done += chunk.length;
        onEvent?.({ type: 'progress', task, done, total: file.size, unit: 'bytes' });
        yield chunk;
      }
    } catch (error) {
      // Thrown from here, it would discard what has come but is not yet written.
      broken = error as Error;
    }
  }, output);
  if (broken) throw broken;
}
