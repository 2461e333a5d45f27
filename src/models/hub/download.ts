import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { HUB_URL, HubApiError, listFiles, modelInfo, type ListFileEntry } from '@huggingface/hub';
import { BertDcaError, InputError, SetupError } from '../../errors.js';
import type { Observed } from '../../events.js';
import { downloader, downloadFailure } from '../../io/download.js';
import { withoutCredentials } from '../../io/proxy.js';
import { readEncoderConfig } from '../encoders/families.js';
import {
  ENCODER_NEEDS,
  type EncoderPart,
  missingFiles,
  missingParts,
  MODEL_CARD,
  wantedFiles,
} from '../encoders/files.js';
import { isCommit, modelCache, snapshotFolder, tokenFile } from './cache.js';
import { type Access, cacheFile, type HubSnapshot } from './file.js';

/** The saved token is the one that `hf auth login` writes. */
async function hubAccess(name: string, observed: Observed): Promise<Access> {
  const token = process.env.HF_TOKEN || (await readFile(tokenFile(), 'utf8').catch(() => ''));
  const accessToken = token.trim() || undefined;
  const download = downloader(observed);
  return {
    hubUrl: (process.env.HF_ENDPOINT || HUB_URL).replace(/\/+$/, ''),
    accessToken,
    async fetch(url, init) {
      const response = await download(url, init);
      // The library's errors drop this header.
      if (response.headers.get('X-Error-Code') !== 'GatedRepo') return response;
      await response.body?.cancel();
      throw gatedModel(name, accessToken);
    },
  };
}

function gatedModel(name: string, accessToken?: string): InputError {
  const next = accessToken
    ? 'with the account of your token, and wait for approval if its authors ask for that'
    : 'with your account, then set HF_TOKEN to a token of that account or run `hf auth login`';
  return new InputError(`${name} is a gated model. Accept its terms at ${HUB_URL}/${name} ${next}.`);
}

/**
 * Downloads an encoder into the cache and returns its commit. The library's own downloadFileToCacheDir won't do:
 * it prints, takes no lock, writes no refs, and files each file under the commit that last changed it.
 */
export async function downloadEncoder(
  name: string,
  revision: string,
  parts: EncoderPart[],
  observed: Observed,
): Promise<string> {
  const access = await hubAccess(name, observed);
  try {
    const { sha: commit } = await modelInfo({ name, revision, additionalFields: ['sha'], ...access });
    if (!isCommit(commit)) throw new Error('the server named no commit');
    await downloadSnapshot({ name, commit, access }, parts, observed);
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

async function publishedFiles({ name, commit, access }: HubSnapshot): Promise<Map<string, ListFileEntry>> {
  const files = new Map<string, ListFileEntry>();
  for await (const file of listFiles({ repo: name, revision: commit, ...access })) files.set(file.path, file);
  return files;
}

async function downloadSnapshot(
  snapshot: HubSnapshot,
  parts: EncoderPart[],
  observed: Observed,
): Promise<void> {
  const folder = snapshotFolder(snapshot.name, snapshot.commit);
  const published = await publishedFiles(snapshot);
  const has = (path: string): boolean => published.has(path);
  const refuseWithout = (missing: string[]): void => {
    if (missing.length === 0) return;
    throw new InputError(
      `${snapshot.name} publishes no ${missing.join(' or ')}, and an encoder needs ${ENCODER_NEEDS}. Load it in transformers, write it to a folder with save_pretrained, and give that folder.`,
    );
  };
  refuseWithout(missingParts(has, parts));
  // The card gives only the licence, so nothing stops without it. It is first, as the weights complete the cache.
  if (has(MODEL_CARD)) await cacheFile(snapshot, published.get(MODEL_CARD)!, {}).catch(() => undefined);
  for (const path of wantedFiles(has, parts)) {
    await cacheFile(snapshot, published.get(path)!, observed);
    // An unsupported architecture is refused before its weights are fetched.
    if (path === 'config.json') readEncoderConfig(folder);
  }
  const shards = missingFiles(folder, parts);
  refuseWithout(shards.filter((path) => !has(path)));
  for (const path of shards) await cacheFile(snapshot, published.get(path)!, observed);
}

function explain(error: unknown, name: string, revision: string, access: Access): Error {
  if (error instanceof BertDcaError) return error;
  const hubUrl = withoutCredentials(access.hubUrl);
  // The Hub answers 401 for a name that doesn't exist, so as not to reveal private ones.
  if (error instanceof HubApiError && [401, 403, 404].includes(error.statusCode)) {
    return new InputError(
      `The encoder "${name}" is not a folder here, and ${hubUrl} offers no such model at revision ${revision} (HTTP ${error.statusCode}). Check the spelling; a private or gated model needs a valid HF_TOKEN, and a gated one that you accept its terms.`,
    );
  }
  return new SetupError(
    `Could not download ${name} from ${hubUrl}: ${downloadFailure(error)}.\nCheck the network and HTTPS_PROXY and try again, or set HF_ENDPOINT to a mirror. The Hub allows more requests with an HF_TOKEN.`,
  );
}
