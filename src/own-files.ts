import { fstatSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseName } from './data/dictionaries/names.js';
import { InputError } from './errors.js';
import { PARTIAL_SUFFIX, readParsed, writeAtomically } from './files.js';
import { STANDARD_INPUT } from './table/source.js';

// A command removes or replaces only files that bert-dca wrote, and never one that it reads.
// A name here is a path from the folder, such as `tables/scores.csv`.

/** In an output folder, the names of the files that bert-dca wrote there, one on a line. */
const LEDGER = '.bert-dca-files';

/** A folder that holds no more than these is still empty. */
export const LEDGER_FILES = [LEDGER, LEDGER + PARTIAL_SUFFIX];

/** Releases up to 0.3 kept no ledger. Each of their folders has one of these files. */
const MARKS_BEFORE_LEDGERS = {
  'run.json': /"createdBy": "bert-dca /,
  'sweep.json': /"createdBy": "bert-dca /,
  'study-paper.json': /"news"/,
  'contexts.json': /"centre"/,
  'report.html': /<footer>Made by bert-dca /,
};

const isThere = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined;

/** Undefined for a folder from before ledgers, where a file with one of a command's names must be taken for its own. */
function ledgerOf(folder: string): Set<string> | undefined {
  const file = join(folder, LEDGER);
  if (isThere(file)) return new Set(readParsed(file, (text) => text.split(/\r?\n/).filter(Boolean)));
  const isMarked = Object.entries(MARKS_BEFORE_LEDGERS).some(
    ([name, mark]) =>
      statSync(join(folder, name), { throwIfNoEntry: false })?.isFile() &&
      mark.test(readFileSync(join(folder, name), 'utf8')),
  );
  return isMarked ? undefined : new Set();
}

function writeLedger(folder: string, names: Iterable<string>): void {
  const lines = [...new Set(names)].sort().map((name) => `${name}\n`);
  writeAtomically(join(folder, LEDGER), lines.join(''));
}

/** Those of `names` that are there and that bert-dca wrote. */
export function ownAmong(folder: string, names: readonly string[]): string[] {
  const ledger = ledgerOf(folder);
  return names.filter((name) => (ledger?.has(name) ?? true) && isThere(join(folder, name)));
}

/** Refuses if a file of the user's has one of these names. */
export function requireFreeNames(folder: string, names: readonly string[]): void {
  const own = new Set(ownAmong(folder, names));
  const taken = names.find((name) => !own.has(name) && isThere(join(folder, name)));
  if (taken === undefined) return;
  throw new InputError(
    `${join(folder, taken)} would be replaced, but bert-dca did not write it. Move it, or choose another --out.`,
  );
}

/** To call before these files are written, so that a crash can leave none that the ledger lacks. */
export function claimFiles(folder: string, names: readonly string[]): void {
  mkdirSync(folder, { recursive: true });
  requireFreeNames(folder, names);
  const ledger = ledgerOf(folder);
  if (ledger && !names.every((name) => ledger.has(name))) writeLedger(folder, [...ledger, ...names]);
}

/** Removes those that bert-dca wrote, in this order, and gives up their names. */
export function removeOwn(folder: string, names: readonly string[]): void {
  const ledger = ledgerOf(folder);
  for (const name of ownAmong(folder, names)) rmSync(join(folder, name), { force: true });
  if (ledger && names.filter((name) => ledger.delete(name)).length > 0) writeLedger(folder, ledger);
}

/** The plain files of `folder` whose names match. */
export function filesLike(folder: string, pattern: RegExp): string[] {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && pattern.test(entry.name))
    .map(({ name }) => join(folder, name));
}

/** For work files, which several workers write at once, and whose names are too particular to be anyone else's. */
export function removeLike(folder: string, pattern: RegExp): void {
  for (const file of filesLike(folder, pattern)) rmSync(file, { force: true });
}

/** The same under every name that a file has, through links of either kind. */
function identityOf(file: string): string | undefined {
  try {
    const { dev, ino } =
      file === STANDARD_INPUT ? fstatSync(0, { bigint: true }) : statSync(file, { bigint: true });
    return `${dev}:${ino}`;
  } catch {
    // Whatever reads or writes it gives the cause.
    return undefined;
  }
}

/** The first of `files` that is one of the `inputs`. Those may be nested, and only their paths count. */
export function inputAmong(files: readonly string[], inputs: readonly unknown[]): string | undefined {
  const paths = inputs.flat(3).filter((input) => typeof input === 'string');
  const read = new Set(paths.flatMap((path) => [path, parseName(path).file]).map(identityOf));
  read.delete(undefined);
  return files.find((file) => read.has(identityOf(file)));
}

/** For a command to call before its work, with all the names in `folder` that it may replace or remove. */
export function requireInputsSpared(
  folder: string,
  names: readonly string[],
  inputs: readonly unknown[],
): void {
  const files = ownAmong(folder, names).map((name) => join(folder, name));
  const input = inputAmong(files, inputs);
  if (input === undefined) return;
  throw new InputError(
    `${input} is an input, and writing to ${folder} would replace it. Copy it elsewhere and name the copy, or choose another --out.`,
  );
}
