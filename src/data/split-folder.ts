import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { cannotWrite, InputError } from '../errors.js';
import { type Content, writeTogether } from '../io/files.js';
import { jsonLines } from '../io/json-lines.js';
import { requireWritable } from '../io/out-file.js';
import { claimFiles, ownFiles, removeOwn, requireInputsSpared } from '../io/own-files.js';
import type { Dataset, Row } from './rows/example.js';
import { recordTerms } from './rows/public-sets.js';

const NOTES_FILE = 'notes.jsonl';

/** Writes NAME.jsonl for each part, and the notes if there are any. An old part beside a new one would share texts with it. */
export async function writeSplit(
  parts: Record<string, Row[]>,
  notes: object[],
  terms: Dataset['terms'],
  { data, out, overwrite }: { data: string; out: string; overwrite?: boolean },
): Promise<void> {
  const files = Object.entries(parts).map(([name, rows]): [string, Content] => [
    join(out, `${name}.jsonl`),
    jsonLines(rows),
  ]);
  const paths = files.map(([file]) => file);
  try {
    mkdirSync(out, { recursive: true });
    for (const file of paths) {
      requireWritable(file, { inputs: [data], overwrite: true });
      if (!overwrite && existsSync(file))
        throw new InputError(
          `${file} already exists. Choose another folder with --out, or pass --overwrite.`,
        );
    }
    requireInputsSpared(out, ownFiles(out, [NOTES_FILE]), [data]);
    if (notes.length > 0) {
      claimFiles(out, [NOTES_FILE]);
      files.push([join(out, NOTES_FILE), jsonLines(notes)]);
    }
    writeTogether(files);
    if (notes.length === 0) removeOwn(out, [NOTES_FILE]);
    await recordTerms(paths, terms);
  } catch (error) {
    throw error instanceof InputError ? error : cannotWrite(out, error);
  }
}
