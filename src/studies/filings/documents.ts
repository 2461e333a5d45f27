import { counted } from '../../counted.js';
import { InputError } from '../../errors.js';
import { quoted } from '../../table/entry.js';
import { readText } from '../../table/text.js';
import type { ReadOptions, TableInput } from '../input/columns.js';
import { type Facts, factsInName, mergeFacts } from './facts.js';
import { isTable, listFiles } from './files.js';
import { type Filing, readFiling } from './filing.js';
import { findMda } from './mda.js';

export interface DocumentOptions extends ReadOptions {
  /** `mda` keeps only Management's Discussion and Analysis. */
  section?: 'all' | 'mda';
  /** A row for each file or id, whose firm, date and sector overrule the document's own. */
  metadata?: TableInput;
}

/** It has either a text or a problem. */
export type Document = Facts & { /** The file's path, or a row's id. */ id: string } & (
    | {
        /** Paragraphs, each on one line, with an empty line between them. */ text: string;
        problem?: undefined;
      }
    | { text?: undefined; /** Reads after "dropped:", as in "no MD&A section". */ problem: string }
  );

/** Of the rows of a table, or of thousands of filings, the first few of each problem are named. */
const NAMED_PROBLEMS = 10;

type Read = Filing & { id: string; fault?: string };

async function* readFile(file: string, options: DocumentOptions): AsyncGenerator<Read> {
  if (isTable(file)) {
    const { readTextRows } = await import('./tables.js');
    for await (const { id, facts, text } of readTextRows(file, options)) {
      const filing = await readFiling(text);
      yield { ...filing, id, facts: [facts, ...filing.facts] };
    }
    return;
  }
  const named = factsInName(file);
  try {
    if (/\.(?:pdf|docx?|rtf)$/i.test(file))
      throw new InputError(`${file}: not text or HTML. Save it as one of them.`);
    const { facts, paragraphs } = await readFiling(await readText(file, options), /\.x?html?$/i.test(file));
    if (facts.some(({ periodEnd }) => periodEnd === named.date)) named.date = undefined;
    yield { id: file, facts: [...facts, named], paragraphs };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    yield { id: file, facts: [named], fault: error.message };
  }
}

function contentOf(
  { paragraphs, fault }: Read,
  { section }: DocumentOptions,
): { text: string } | { problem: string } {
  if (fault) return { problem: 'unreadable' };
  if (!paragraphs) return { problem: 'only exhibits or attachments' };
  if (paragraphs.length === 0) return { problem: 'no text' };
  const found = section === 'mda' ? findMda(paragraphs) : { paragraphs };
  return 'lacking' in found ? { problem: found.lacking } : { text: found.paragraphs.join('\n\n') };
}

/**
 * The documents of files, folders and tables of texts, one at a time and in a fixed order. A document that gives no
 * text comes with its problem, after a notice, and the rest go on.
 */
export async function* readDocuments(
  inputs: readonly string[],
  options: DocumentOptions = {},
): AsyncGenerator<Document> {
  const { onEvent, section = 'all' } = options;
  if (!['all', 'mda'].includes(section))
    throw new InputError(`The section ${quoted(section)} is not "all" or "mda".`);
  const notify = (message: string): void => onEvent?.({ type: 'notice', message });
  const files = listFiles(inputs, options);
  const metadata =
    options.metadata && (await (await import('./tables.js')).readMetadata(options.metadata, options));
  const problems = new Map<string, number>();
  for (const [done, file] of files.entries()) {
    for await (const read of readFile(file, options)) {
      const content = contentOf(read, options);
      if ('problem' in content) {
        const count = (problems.get(content.problem) ?? 0) + 1;
        problems.set(content.problem, count);
        if (read.fault || count <= NAMED_PROBLEMS) notify(read.fault ?? `${read.id}: ${content.problem}.`);
      }
      yield {
        id: read.id,
        ...mergeFacts(metadata ? metadata.factsOf(read.id) : undefined, ...read.facts),
        ...content,
      };
    }
    onEvent?.({ type: 'progress', task: 'Reading', done: done + 1, total: files.length, unit: 'files' });
  }
  const unused = metadata ? metadata.unused() : [];
  if (unused.length > 0)
    notify(
      `The metadata has ${counted(unused.length, 'row')} for no document, such as ${quoted(unused[0])}.`,
    );
}
