import { readFile } from 'node:fs/promises';
import { HUB_URL, listFiles, type ListFileEntry } from '@huggingface/hub';
import { InputError } from '../../errors.js';
import type { Observed } from '../../events.js';
import { downloader, downloadFailure } from '../../io/download.js';
import { tokenFile } from './cache.js';

export interface Access {
  hubUrl: string;
  accessToken?: string;
  fetch: typeof fetch;
}

/** The saved token is the one that `hf auth login` writes. */
export async function hubAccess(name: string, observed: Observed): Promise<Access> {
  const token = process.env.HF_TOKEN || (await readFile(tokenFile(), 'utf8').catch(() => ''));
  const accessToken = token.trim() || undefined;
  // `fetch` would quote the whole header in its refusal.
  if (/[^!-~]/.test(accessToken ?? '')) {
    const place = process.env.HF_TOKEN ? 'HF_TOKEN' : tokenFile();
    throw new InputError(
      `${place} holds a space, a line break or a strange character. Copy the token again.`,
    );
  }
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

/** Why a request failed. A server may repeat the token, and the address of an upload is signed in its query. */
export function hubFailure(error: unknown, { accessToken }: Access): string {
  const reason = downloadFailure(error).replace(/(https?:\/\/[^\s?]*)\?\S*/g, '$1');
  return accessToken ? reason.replaceAll(accessToken, '[token]') : reason;
}

/** The files at the top of a model's repository, by name. */
export async function publishedFiles(
  name: string,
  revision: string,
  access: Access,
): Promise<Map<string, ListFileEntry>> {
  const files = new Map<string, ListFileEntry>();
  for await (const file of listFiles({ repo: { type: 'model', name }, revision, ...access }))
    files.set(file.path, file);
  return files;
}
