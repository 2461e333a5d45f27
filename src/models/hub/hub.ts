import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { InputError, SetupError } from '../../errors.js';
import type { Observed } from '../../events.js';
import { ALL_PARTS, ENCODER_NEEDS, type EncoderPart, missingFiles } from '../encoders/files.js';
import { modelCache, recordedCommit, snapshotFolder } from './cache.js';

interface ResolvedEncoder {
  /** Holds the parts that were asked for. */
  folder: string;
  /** The commit hash, for an encoder from the Hub. */
  revision?: string;
}

const HUB_NAME = /^(\w[\w.-]*\/)?\w[\w.-]*$/;
const REVISION = /^\w[\w.+-]*(\/\w[\w.+-]*)*$/;

export const isRepositoryName = (name: string): boolean => HUB_NAME.test(name);
export const isOffline = (): boolean => /^(1|on|true|yes)$/i.test(process.env.HF_HUB_OFFLINE ?? '');

export function requireRevision(name: string, revision: string): void {
  if (REVISION.test(revision)) return;
  throw new InputError(`"${revision}" is not a revision of ${name}. Give a branch, a tag or a commit hash.`);
}

export function notCached(name: string, revision: string): SetupError {
  return new SetupError(
    `HF_HUB_OFFLINE is set, and ${modelCache(name)} does not hold ${name} at ${revision}. Unset it for one run, or copy that folder from a machine that has it.`,
  );
}

/** Finds an encoder's files: in a folder, else in Hugging Face's cache, else on the Hub. */
export async function resolveEncoder(
  nameOrFolder: string,
  {
    revision = 'main',
    parts = ALL_PARTS,
    onEvent,
  }: { revision?: string; parts?: EncoderPart[] } & Observed = {},
): Promise<ResolvedEncoder> {
  if (existsSync(nameOrFolder)) return { folder: checkedFolder(nameOrFolder, parts) };

  const name = nameOrFolder;
  if (!isRepositoryName(name)) {
    throw new InputError(
      `The encoder "${name}" is neither a folder nor a Hugging Face name such as google-bert/bert-base-uncased. Check the path.`,
    );
  }
  requireRevision(name, revision);
  let commit = recordedCommit(name, revision);
  if (!commit || missingFiles(snapshotFolder(name, commit), parts).length > 0) {
    if (isOffline()) throw notCached(name, revision);
    const { downloadEncoder } = await import('./download.js');
    commit = await downloadEncoder(name, revision, parts, { onEvent });
  }
  return { folder: snapshotFolder(name, commit), revision: commit };
}

function checkedFolder(path: string, parts: EncoderPart[]): string {
  const needs = `An encoder is a folder with ${ENCODER_NEEDS}`;
  if (!statSync(path).isDirectory()) throw new InputError(`${path} is a file. ${needs}: give the folder.`);
  const missing = missingFiles(path, parts);
  if (missing.length > 0) {
    throw new InputError(
      `${path} has no ${missing.join(' or ')}. ${needs}, as save_pretrained in transformers writes them.`,
    );
  }
  return resolve(path);
}
