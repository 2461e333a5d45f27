import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../errors.js';
import { notify, type Observed } from '../events.js';
import { isCommit, recordedCommit, snapshotFolder } from '../models/hub/cache.js';
import { isOffline, isRepositoryName, notCached, requireRevision } from '../models/hub/hub.js';
import { BUNDLE_FILES, readManifest } from './manifest.js';

const PREFIX = 'hf:';

export const isHubBundle = (model: string): boolean => model.startsWith(PREFIX);
export const hubBundleName = (repo: string, commit: string): string => `${PREFIX}${repo}@${commit}`;

/** The model card is not needed for scoring. */
function neededFiles(folder: string): string[] {
  return Object.keys(readManifest(folder).files).filter((name) => name !== BUNDLE_FILES.card);
}

function isWhole(folder: string): boolean {
  const has = (name: string): boolean => existsSync(join(folder, name));
  return has(BUNDLE_FILES.manifest) && neededFiles(folder).every(has);
}

/**
 * The folder that a model's name stands for. `hf:NAME@REVISION` is a bundle, fetched into Hugging Face's cache. A
 * branch or a tag is looked up each time, so that a gate never compares with last month's release.
 */
export async function modelFolder(model: string, { onEvent }: Observed): Promise<string> {
  if (!isHubBundle(model)) return model;
  const [, name = '', revision = 'main'] = /^([^@]*)(?:@(.*))?$/s.exec(model.slice(PREFIX.length))!;
  if (!isRepositoryName(name))
    throw new InputError(`${model} names no repository. Write hf:OWNER/NAME or hf:OWNER/NAME@REVISION.`);
  requireRevision(name, revision);
  const known = isCommit(revision) || isOffline() ? recordedCommit(name, revision) : undefined;
  if (known && isWhole(snapshotFolder(name, known))) return snapshotFolder(name, known);
  if (isOffline()) throw notCached(name, revision);

  const { downloadModel } = await import('../models/hub/download.js');
  const wanted = { name, revision, subject: `${model} names a bundle on the hub`, onEvent };
  const commit = await downloadModel(wanted, async ({ folder, has, fetchFile }) => {
    async function fetchNeeded(path: string): Promise<void> {
      if (!has(path))
        throw new InputError(
          `${model} is not a bundle: it has no ${path}. Name one that bert-dca publish made.`,
        );
      await fetchFile(path);
    }
    await fetchNeeded(BUNDLE_FILES.manifest);
    if (has(BUNDLE_FILES.card)) await fetchFile(BUNDLE_FILES.card);
    for (const path of neededFiles(folder)) await fetchNeeded(path);
  });
  if (commit !== revision) notify(onEvent, `${model} is now ${hubBundleName(name, commit)}`);
  return snapshotFolder(name, commit);
}
