import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { pipeline } from 'node:stream/promises';
import {
  downloadFile,
  HUB_URL,
  HubApiError,
  listFiles,
  modelInfo,
  type ListFileEntry,
} from '@huggingface/hub';
import { createOnce } from '../create-once.js';
import { BertDcaError, InputError, messageOf, SetupError } from '../errors.js';
import type { Observed } from '../events.js';
import { ENCODER_FILES, hubHome, isCommit, modelCache, snapshotFolder } from './hub-cache.js';

interface Access {
  hubUrl: string;
  accessToken?: string;
}

/**
 * Downloads an encoder into the cache and returns its commit. The library's own downloadFileToCacheDir won't do:
 * it prints, takes no lock, writes no refs, and files each file under the commit that last changed it.
 */
export async function downloadEncoder(name: string, revision: string, observed: Observed): Promise<string> {
  const access: Access = {
    hubUrl: (process.env.HF_ENDPOINT || HUB_URL).replace(/\/+$/, ''),
    accessToken: process.env.HF_TOKEN || (await savedToken()),
  };
  try {
    const { sha: commit } = await modelInfo({ name, revision, additionalFields: ['sha'], ...access });
    if (!isCommit(commit)) throw new Error('the server named no commit');
    for (const file of await listEncoderFiles(name, commit, access)) {
      const blob = join(modelCache(name), 'blobs', checksumOf(file));
      await createOnce(blob, (draft) => saveFile({ name, commit, file, draft, access }, observed), observed);
      const link = join(snapshotFolder(name, commit), file.path);
      await createOnce(link, (draft) => symlink(relative(dirname(link), blob), draft));
    }
    if (revision !== commit) {
      // A ref that is cut short names no commit, so the next run just writes it again.
      const ref = join(modelCache(name), 'refs', revision);
      await mkdir(dirname(ref), { recursive: true });
      await writeFile(ref, commit);
    }
    return commit;
  } catch (error) {
    throw explain(error, name, revision, access);
  }
}

/** The token that `hf auth login` saves. */
async function savedToken(): Promise<string | undefined> {
  return (await readFile(join(hubHome(), 'token'), 'utf8').catch(() => undefined))?.trim();
}

async function listEncoderFiles(name: string, commit: string, access: Access): Promise<ListFileEntry[]> {
  const files: ListFileEntry[] = [];
  for await (const file of listFiles({ repo: name, revision: commit, ...access })) {
    if (ENCODER_FILES.includes(file.path)) files.push(file);
  }
  const missing = ENCODER_FILES.filter((path) => !files.some((file) => file.path === path));
  if (missing.length > 0) {
    throw new InputError(
      `${name} publishes no ${missing.join(' or ')}. Load its model and tokenizer in transformers, write them to a folder with save_pretrained, and give that folder as the encoder.`,
    );
  }
  return files;
}

/** SHA-256 for a large file, else git's object hash. It is also the blob's name in the cache. */
function checksumOf(file: ListFileEntry): string {
  const checksum = file.lfs?.oid ?? file.oid ?? '';
  if (!/^[0-9a-f]{40,64}$/.test(checksum)) throw new Error(`the server gave no checksum for ${file.path}`);
  return checksum;
}

async function saveFile(
  job: { name: string; commit: string; file: ListFileEntry; draft: string; access: Access },
  { onEvent }: Observed,
): Promise<void> {
  const { name, commit, file, draft, access } = job;
  // Giving downloadInfo skips a request that fails on mirrors that send no ETag, and means plain HTTP, not Xet.
  const url = `${access.hubUrl}/${name}/resolve/${commit}/${file.path}`;
  const downloadInfo = { url, size: file.size, etag: checksumOf(file) };
  const download = await downloadFile({ repo: name, path: file.path, downloadInfo, ...access });
  const hash = file.lfs ? createHash('sha256') : createHash('sha1').update(`blob ${file.size}\0`);
  const task = `Fetching ${name}/${file.path}`;
  let done = 0;
  await pipeline(
    async function* () {
      for await (const chunk of download!.stream() as AsyncIterable<Uint8Array>) {
        hash.update(chunk);
        done += chunk.length;
        onEvent?.({ type: 'progress', task, done, total: file.size, unit: 'bytes' });
        yield chunk;
      }
    },
    createWriteStream(draft, { flush: true }),
  );
  if (hash.digest('hex') !== checksumOf(file)) throw new Error(`${file.path} does not match its checksum`);
}

function explain(error: unknown, name: string, revision: string, { hubUrl }: Access): Error {
  if (error instanceof BertDcaError) return error;
  // The Hub answers 401 for a name that doesn't exist, so as not to reveal private ones.
  if (error instanceof HubApiError && [401, 403, 404].includes(error.statusCode)) {
    return new InputError(
      `The encoder "${name}" is not a folder here, and ${hubUrl} offers no such model at revision ${revision} (HTTP ${error.statusCode}). Check the spelling; a private or gated model needs a valid HF_TOKEN.`,
    );
  }
  const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : '';
  return new SetupError(
    `Could not download ${name} from ${hubUrl}: ${messageOf(error)}${cause}\nCheck the network and try again, or set HF_ENDPOINT to a mirror. A private or gated model needs HF_TOKEN.`,
  );
}
