import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { counted } from '../../base/counted.js';
import { InputError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import { shownNames } from '../shown-names.js';

const DOCUMENT_NAME = /^[^.]*$|\.(?:txt|text|md|x?html?|sgml?|nc)$/i;

/** What a study writes. Where its --out lies among the documents, the next run would read them as more. */
const REPORT_PARTS = ['report.html', 'tables'];

const withoutReport = (entries: string[]): string[] =>
  REPORT_PARTS.every((part) => entries.includes(part))
    ? entries.filter((entry) => !REPORT_PARTS.includes(entry))
    : entries;

export const isTable = (file: string): boolean => /\.(?:[ct]sv|jsonl?|ndjson|xlsx|parquet)$/i.test(file);

export interface ListedFile {
  path: string;
  /** For reports and tables. */
  name: string;
}

/** The files named, and the documents at any depth of the folders named, in the order of their names. Each once. */
export function listFiles(inputs: readonly string[], { onEvent }: Observed): ListedFile[] {
  const files: string[] = [];
  const foundIn: string[] = [];
  const others: string[] = [];
  const seen = new Set<string>();
  const visit = (input: string, path = input, name?: string): void => {
    let entries: string[] | undefined;
    try {
      const stats = statSync(path);
      // A pipe has no real path.
      const real = stats.isFIFO() ? path : realpathSync.native(path);
      if (seen.has(real)) return;
      if (stats.isDirectory()) entries = withoutReport(readdirSync(path).sort());
      else if (name !== undefined && !(stats.isFile() && DOCUMENT_NAME.test(name)))
        return void others.push(path);
      seen.add(real);
    } catch (error) {
      // Inside a folder it stays in the list, and reading it gives the cause.
      if (name === undefined && (error as NodeJS.ErrnoException).code === 'ENOENT')
        throw new InputError(`${path}: no such file or folder. Check the path.`);
    }
    if (!entries) foundIn[files.push(path) - 1] = input;
    for (const entry of entries ?? []) if (!entry.startsWith('.')) visit(input, join(path, entry), entry);
  };
  for (const input of inputs) visit(input);

  if (others.length > 0) {
    const message = `Passed over ${counted(others.length, 'file')} that a folder holds beside .txt and .htm documents, such as ${others[0]}. Name a table to have its rows read.`;
    notify(onEvent, message);
  }
  if (files.length === 0)
    throw new InputError(
      `${inputs.join(', ') || 'The input'}: no documents. Give filings, text files or a table.`,
    );
  return shownNames(files, foundIn).map((name, at) => ({ path: files[at]!, name }));
}
