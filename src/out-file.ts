import { accessSync, constants, existsSync, fstatSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { InputError, messageOf } from './errors.js';
import { PARTIAL_SUFFIX, writeAtomically } from './files.js';
import { STANDARD_INPUT } from './table/source.js';

// The one file that a command's --out names.

export function cannotWrite(out: string, cause: unknown): InputError {
  return new InputError(`Cannot write to ${out}: ${messageOf(cause)}. Choose another --out.`);
}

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
    const sources = inputs
      .filter((file) => typeof file === 'string')
      .map((file) => (file === STANDARD_INPUT ? fstatSync(0) : statSync(file, { throwIfNoEntry: false })));
    for (const file of [out, ...drafts]) {
      const [target, subject] = [statSync(file, { throwIfNoEntry: false }), file === out ? 'it' : file];
      if (!target) continue;
      if (!target.isFile()) throw new Error(`${subject} is not a plain file`);
      if (sources.some((source) => source?.ino === target.ino && source.dev === target.dev))
        throw new Error(`${subject} is the input`);
      if (file === out && target.size > 0 && !overwrite)
        throw new Error('it exists, and --overwrite was not given');
    }
  } catch (error) {
    throw cannotWrite(out, error);
  }
}

export function writeOutFile(out: string, content: Parameters<typeof writeAtomically>[1]): void {
  try {
    writeAtomically(out, content);
  } catch (error) {
    throw cannotWrite(out, error);
  }
}
