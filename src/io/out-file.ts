import { accessSync, constants, existsSync, lstatSync } from 'node:fs';
import { dirname } from 'node:path';
import { cannotWrite, InputError, withWriteFailureWorded } from '../errors.js';
import { type Content, PARTIAL_SUFFIX, writeAtomically } from './files.js';
import { type Release, tryLock } from './lock.js';
import { inputAmong } from './own-files.js';

// The one file that a command's --out names.

interface OutFileOptions {
  /** What the command reads. Those that are paths are never replaced. */
  inputs?: unknown[];
  overwrite?: boolean;
  /** Where it is written until it is whole. */
  drafts?: string[];
}

/** For a command to call before its work, which can take long. An empty file, as `mktemp` makes, is free. */
export function requireWritable(
  out: string,
  { inputs = [], overwrite, drafts = [out + PARTIAL_SUFFIX] }: OutFileOptions,
): void {
  try {
    if (out === '') throw new Error('the name is empty');
    if (!existsSync(dirname(out))) throw new Error(`there is no folder ${dirname(out)}`);
    accessSync(dirname(out), constants.W_OK);
    const input = inputAmong([out, ...drafts], inputs);
    if (input !== undefined) throw new Error(`${input === out ? 'it' : input} is the input`);
    for (const file of [out, ...drafts]) {
      const [target, subject] = [lstatSync(file, { throwIfNoEntry: false }), file === out ? 'it' : file];
      if (!target) continue;
      // A rename would replace a symbolic link and leave its file stale. Appending to a draft would change its twin.
      if (target.isSymbolicLink() || (file !== out && target.isFile() && target.nlink > 1))
        throw new Error(`${subject} is a link, not a plain file`);
      if (!target.isFile()) throw new Error(`${subject} is not a plain file`);
      if (file === out && target.size > 0 && !overwrite)
        throw new Error('it exists, and --overwrite was not given');
    }
  } catch (error) {
    throw cannotWrite(out, error);
  }
}

export function writeOutFile(out: string, content: Content): void {
  try {
    writeAtomically(out, content);
  } catch (error) {
    throw cannotWrite(out, error);
  }
}

/** Keeps any other process from the work files of `out`. */
export function lockOutFile(out: string, hint = ''): Release {
  const release = tryLock({ file: `${out}${PARTIAL_SUFFIX}.lock` });
  if (release) return release;
  throw new InputError(`Another job is writing ${out}. Wait for it, or choose another --out.${hint}`);
}

/** Words a failure of the disk during the `work` of a job that can be resumed. */
export async function writing<Result>(out: string, work: Promise<Result>): Promise<Result> {
  return work.catch((error: unknown) => {
    throw withWriteFailureWorded(out, error, 'Put that right and run the same command again to go on.');
  });
}
