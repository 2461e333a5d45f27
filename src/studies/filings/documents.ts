import { resolve } from 'node:path';
import { counted } from '../../base/counted.js';
import { quoted } from '../../base/lists.js';
import { notify } from '../../events.js';
import { namedEncoding } from '../../io/table/encoding.js';
import type { ColumnOptions, TableInput } from '../input/columns.js';
import { type FileReader, openReader } from './ahead.js';
import { type Facts, mergeFacts } from './facts.js';
import { isTable, type ListedFile, listFiles } from './files.js';
import { readFiling } from './filing.js';
import { contentOf, type Read, type SectionName } from './read.js';

export interface DocumentOptions extends ColumnOptions {
  /** `mda` keeps only Management's Discussion and Analysis. */
  section?: SectionName;
  /** A row for each file or id, whose firm, date and sector overrule the document's own. */
  metadata?: TableInput;
}

/** It has either a text or a problem. */
export type Document = Facts & { /** The file's name, or a row's id. */ id: string } & (
    | {
        /** Paragraphs, each on one line, with an empty line between them. */ text: string;
        problem?: undefined;
      }
    | { text?: undefined; /** Reads after "dropped:", as in "no MD&A section". */ problem: string }
  );

/** Of the rows of a table, or of thousands of filings, the first few of each problem are named. */
const NAMED_PROBLEMS = 10;

async function* readsOf(
  file: ListedFile,
  reader: FileReader,
  options: DocumentOptions,
): AsyncGenerator<Read & { id: string }> {
  if (!isTable(file.path)) {
    yield { id: file.name, ...(await reader.read(file.path)) };
    return;
  }
  const { readTextRows } = await import('./tables.js');
  for await (const { id, facts, text } of readTextRows(file, options)) {
    const filing = await readFiling(text);
    yield { id, facts: [facts, ...filing.facts], content: contentOf(filing, options.section), notices: [] };
  }
}

/**
 * The documents of files, folders and tables of texts, one at a time and in a fixed order. A document that gives no
 * text comes with its problem, after a notice, and the rest go on.
 */
export async function* readDocuments(
  inputs: readonly string[],
  options: DocumentOptions = {},
): AsyncGenerator<Document> {
  const { onEvent } = options;
  // Or each file would be unreadable in turn.
  if (options.encoding !== undefined) namedEncoding(options.encoding);
  const files = listFiles(inputs, options);
  const metadata =
    options.metadata && (await (await import('./tables.js')).readMetadata(options.metadata, options));
  const problems = new Map<string, number>();
  const reader = await openReader(
    files.map(({ path }) => path).filter((path) => !isTable(path)),
    options,
  );
  try {
    for (const [done, file] of files.entries()) {
      for await (const { id, facts, content, notices } of readsOf(file, reader, options)) {
        for (const message of notices) notify(onEvent, message);
        if ('problem' in content && content.problem !== 'unreadable') {
          const count = (problems.get(content.problem) ?? 0) + 1;
          problems.set(content.problem, count);
          if (count <= NAMED_PROBLEMS) notify(onEvent, `${id}: ${content.problem}.`);
        }
        const key = isTable(file.path) ? id : resolve(file.path);
        yield { id, ...mergeFacts(metadata ? metadata.factsOf(key) : undefined, ...facts), ...content };
      }
      onEvent?.({ type: 'progress', task: 'Reading', done: done + 1, total: files.length, unit: 'files' });
    }
  } finally {
    await reader.close();
  }
  const unused = metadata ? metadata.unused() : [];
  if (unused.length > 0)
    notify(
      onEvent,
      `The metadata has ${counted(unused.length, 'row')} for no document, such as ${quoted(unused[0])}.`,
    );
}
