import { fstatSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { attempt, InputError } from '../errors.js';
import { PARTIAL_SUFFIX, readParsed, writeAtomically } from './files.js';
import { STANDARD_INPUT } from './table/source.js';

// A command removes or replaces only files that bert-dca wrote, and never one that it reads.
// A name here is a path from the folder, such as `tables/scores.csv`.

/** In an output folder, the names of the files that bert-dca wrote there, one on a line. */
const LEDGER = '.bert-dca-files';

export const LEDGER_FILES = [LEDGER, LEDGER + PARTIAL_SUFFIX];

/** Releases up to 0.3 kept no ledger. Each of their folders has one of these files. */
const MARKS_BEFORE_LEDGERS = new Map([
  ['run.json', /"createdBy":\s*"bert-dca /],
  ['sweep.json', /"createdBy":\s*"bert-dca /],
  ['study-paper.json', /"news"/],
  ['contexts.json', /"centre"/],
  ['report.html', /<footer>Made by bert-dca /],
]);
const FOLDERS_BEFORE_LEDGERS = ['.', 'data', 'figures', 'parts', 'tables'];

const isThere = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false }) !== undefined;

/** Nothing tells whose a file is in a folder from before ledgers, so there the commands go by their files' names alone. */
function liftFolder(folder: string): string[] {
  const bearsMark = (name: string): boolean =>
    statSync(join(folder, name), { throwIfNoEntry: false })?.isFile() === true &&
    MARKS_BEFORE_LEDGERS.get(name)!.test(readFileSync(join(folder, name), 'utf8'));
  if (![...MARKS_BEFORE_LEDGERS.keys()].some(bearsMark)) return [];
  const names = FOLDERS_BEFORE_LEDGERS.flatMap((name) => filesLike(join(folder, name), /^[^.]/)).map((path) =>
    relative(folder, path),
  );
  return names.filter((name) => !MARKS_BEFORE_LEDGERS.has(name) || bearsMark(name));
}

function ledgerOf(folder: string): Set<string> {
  const file = join(folder, LEDGER);
  return new Set(
    isThere(file) ? readParsed(file, (text) => text.split(/\r?\n/).filter(Boolean)) : liftFolder(folder),
  );
}

function writeLedger(folder: string, names: Iterable<string>): void {
  const lines = [...new Set(names)].sort().map((name) => `${name}\n`);
  writeAtomically(join(folder, LEDGER), lines.join(''));
}

/** Or absent. A command that stopped before it wrote anything may have left a ledger. */
export function isEmptyFolder(folder: string): boolean {
  return !isThere(folder) || readdirSync(folder).every((name) => LEDGER_FILES.includes(name));
}

/** The files in `folder` that bert-dca wrote, or of those among `names`. */
export function ownFiles(folder: string, names?: readonly string[]): string[] {
  const ledger = ledgerOf(folder);
  return (names ?? [...ledger])
    .filter((name) => ledger.has(name) && isThere(join(folder, name)))
    .map((name) => join(folder, name));
}

/**
 * To call before these files are written, so that a crash can leave none that the ledger lacks. It refuses if a file
 * of the user's has one of the names.
 */
export function claimFiles(folder: string, names: readonly string[]): void {
  mkdirSync(folder, { recursive: true });
  const ledger = ledgerOf(folder);
  const fresh = names.filter((name) => !ledger.has(name));
  const taken = fresh.map((name) => join(folder, name)).find(isThere);
  if (taken !== undefined)
    throw new InputError(
      `${taken} would be replaced, but bert-dca did not write it. Move it, or choose another --out.`,
    );
  if (fresh.length > 0) writeLedger(folder, [...ledger, ...fresh]);
}

/** Removes those that bert-dca wrote, in this order, and gives up their names. */
export function removeOwn(folder: string, names: readonly string[]): void {
  const ledger = ledgerOf(folder);
  const own = names.filter((name) => ledger.has(name));
  if (own.length === 0) return;
  // A lifted ledger follows from files that may be about to go.
  if (!isThere(join(folder, LEDGER))) writeLedger(folder, ledger);
  for (const name of own) {
    rmSync(join(folder, name), { force: true });
    ledger.delete(name);
  }
  writeLedger(folder, ledger);
}

/** Removes files that are about to be written again, and keeps their names. */
export function clearOwn(folder: string, names: readonly string[]): void {
  removeOwn(folder, names);
  claimFiles(folder, names);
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
  // If it fails, whatever reads or writes the file gives the cause.
  const stats = attempt(() =>
    file === STANDARD_INPUT ? fstatSync(0, { bigint: true }) : statSync(file, { bigint: true }),
  );
  return stats && `${stats.dev}:${stats.ino}`;
}

/** The first of `files` that is one of the `inputs`. Those may be nested, and only their paths count. */
export function inputAmong(files: readonly string[], inputs: readonly unknown[]): string | undefined {
  const paths = inputs.flat(3).filter((input) => typeof input === 'string');
  const read = new Set(paths.map(identityOf));
  read.delete(undefined);
  return files.find((file) => read.has(identityOf(file)));
}

/** For a command to call before its work, with every file in `out` that it may replace or remove. */
export function requireInputsSpared(out: string, files: readonly string[], inputs: readonly unknown[]): void {
  const input = inputAmong(files, inputs);
  if (input === undefined) return;
  throw new InputError(
    `${input} is an input, and writing to ${out} would replace it. Copy it elsewhere and name the copy, or choose another --out.`,
  );
}
