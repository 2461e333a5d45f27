import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { userCacheFolder } from '../../base/paths.js';

// The layout of Hugging Face's cache, which Python's client shares. The hub library has helpers for a part of
// this, but importing it would slow down every run that needs no download.

export function isCommit(revision: string): boolean {
  return /^[0-9a-f]{40}$/.test(revision);
}

/** A leading `~` is expanded, as Python's client does. */
function pathVariable(name: string): string | undefined {
  return process.env[name]?.replace(/^~(?=\/|$)/, homedir()) || undefined;
}

function hubHome(): string {
  return pathVariable('HF_HOME') ?? join(userCacheFolder(), 'huggingface');
}

export function tokenFile(): string {
  return pathVariable('HF_TOKEN_PATH') ?? join(hubHome(), 'token');
}

/** The folder that holds a model's `blobs`, `refs` and `snapshots`. */
export function modelCache(name: string): string {
  const root =
    pathVariable('HF_HUB_CACHE') ?? pathVariable('HUGGINGFACE_HUB_CACHE') ?? join(hubHome(), 'hub');
  return resolve(root, `models--${name.replace('/', '--')}`);
}

export function snapshotFolder(name: string, commit: string): string {
  return join(modelCache(name), 'snapshots', commit);
}

/** The commit that `revision` stood for when it was last fetched. */
export function recordedCommit(name: string, revision: string): string | undefined {
  const ref = join(modelCache(name), 'refs', revision);
  const commit = !isCommit(revision) && existsSync(ref) ? readFileSync(ref, 'utf8').trim() : revision;
  return isCommit(commit) ? commit : undefined;
}
