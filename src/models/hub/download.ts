import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { HubApiError, modelInfo } from '@huggingface/hub';
import { BertDcaError, InputError, SetupError } from '../../errors.js';
import type { Observed } from '../../events.js';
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
import { type Access, hubAccess, hubFailure, publishedFiles } from './access.js';
import { isCommit, modelCache, recordedCommit, snapshotFolder } from './cache.js';
import { cacheFile } from './file.js';

interface Wanted extends Observed {
  name: string;
  revision: string;
  /** Opens the message for a model that the Hub does not offer. */
  subject: string;
}

/** A model's files at one commit. */
interface Offer {
  /** Where they arrive. */
  folder: string;
  has: (path: string) => boolean;
  fetchFile: (path: string, observed?: Observed) => Promise<void>;
}

/**
 * Downloads the files that `take` asks for into the cache, and returns their commit. The library's own
 * downloadFileToCacheDir won't do: it prints, takes no lock, writes no refs, and files each file under the commit
 * that last changed it.
 */
export async function downloadModel(wanted: Wanted, take: (offer: Offer) => Promise<void>): Promise<string> {
  const { name, revision } = wanted;
  const access = await hubAccess(name, wanted);
  try {
    const { sha: commit } = await modelInfo({ name, revision, additionalFields: ['sha'], ...access });
    if (!isCommit(commit)) throw new Error('the server named no commit');
    const published = await publishedFiles(name, commit, access);
    await take({
      folder: snapshotFolder(name, commit),
      has: (path) => published.has(path),
      fetchFile: (path, observed = wanted) =>
        cacheFile({ name, commit, access }, published.get(path)!, observed),
    });
    if (recordedCommit(name, revision) !== commit) {
      // A ref that is cut short names no commit, so the next run just writes it again.
      const ref = join(modelCache(name), 'refs', revision);
      await mkdir(dirname(ref), { recursive: true });
      await writeFile(ref, commit);
    }
    return commit;
  } catch (error) {
    throw explain(error, wanted, access);
  }
}

export async function downloadEncoder(
  name: string,
  revision: string,
  parts: EncoderPart[],
  { onEvent }: Observed,
): Promise<string> {
  const refuseWithout = (missing: string[]): void => {
    if (missing.length === 0) return;
    throw new InputError(
      `${name} publishes no ${missing.join(' or ')}, and an encoder needs ${ENCODER_NEEDS}. Load it in transformers, write it to a folder with save_pretrained, and give that folder.`,
    );
  };
  const subject = `The encoder "${name}" is not a folder here`;
  return downloadModel({ name, revision, subject, onEvent }, async ({ folder, has, fetchFile }) => {
    refuseWithout(missingParts(has, parts));
    // The card gives only the licence, so nothing stops without it. It is first, as the weights complete the cache.
    if (has(MODEL_CARD)) await fetchFile(MODEL_CARD, {}).catch(() => undefined);
    for (const path of wantedFiles(has, parts)) {
      await fetchFile(path);
      // An unsupported architecture is refused before its weights are fetched.
      if (path === 'config.json') readEncoderConfig(folder);
    }
    const shards = missingFiles(folder, parts);
    refuseWithout(shards.filter((path) => !has(path)));
    for (const path of shards) await fetchFile(path);
  });
}

function explain(error: unknown, { name, revision, subject }: Wanted, access: Access): Error {
  if (error instanceof BertDcaError) return error;
  const hubUrl = withoutCredentials(access.hubUrl);
  // The Hub answers 401 for a name that doesn't exist, so as not to reveal private ones.
  if (error instanceof HubApiError && [401, 403, 404].includes(error.statusCode)) {
    return new InputError(
      `${subject}, and ${hubUrl} offers no such model at revision ${revision} (HTTP ${error.statusCode}). Check the spelling; a private or gated model needs a valid HF_TOKEN, and a gated one that you accept its terms.`,
    );
  }
  const cached = recordedCommit(name, revision) && revision !== recordedCommit(name, revision);
  return new SetupError(
    `Could not download ${name} from ${hubUrl}: ${hubFailure(error, access)}.\nCheck the network and HTTPS_PROXY and try again, or set HF_ENDPOINT to a mirror. The Hub allows more requests with an HF_TOKEN.` +
      (cached ? ` HF_HUB_OFFLINE=1 takes the ${revision} that was last fetched.` : ''),
  );
}
