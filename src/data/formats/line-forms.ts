import { InputError } from '../../errors.js';
import { notify } from '../../events.js';
import type { Entry } from '../../io/table/entry.js';
import type { LineReader } from '../../io/table/table.js';
import { UNREADABLE, UNREADABLE_FAULT } from '../../io/table/text.js';
import { parseNested } from '../rows/entity-lists.js';
import { isSentiment, labelMapper } from '../rows/labels.js';
import type { ReadOptions } from '../rows/rows.js';
import { toPoints } from '../text/long-texts.js';
import { type Annotated, mergeMarks } from '../text/marks.js';
import { codePointLength } from '../text/spans.js';
import { isTag, opensSpan, taggedEntry } from './bio.js';
import { semEvalEntries } from './semeval.js';

const PLACEHOLDER = '$T$';
/** Tokens are not quoted, so a table of nothing but them and their tags is read as CoNLL too. */
const TOKEN_HEADER = /^(token|word)s?\s+(tag|label)s?$/i;
const NO_TOKEN = new RegExp(`^-DOCSTART-|^# \\S+ ?[=:]|${TOKEN_HEADER.source}`, 'i');
const TRIPLETS = '####';
const SIGNS: Record<string, string> = { '-1': 'negative', 0: 'neutral', 1: 'positive' };

export const isLabel = (cell: string | undefined, { labels }: ReadOptions): boolean =>
  cell !== undefined && (isSentiment(cell) || labelMapper(labels)(cell) !== undefined);
const share = <Item>(items: Item[], test: (item: Item) => boolean): number =>
  items.filter(test).length / items.length;

/** Two columns, one of nothing but tags or, as Kaggle has Financial PhraseBank, labels. */
export function headerlessColumns(rows: string[][], options: ReadOptions): string[] | undefined {
  if (share(rows, (cells) => cells.length === 2) < 0.8) return undefined;
  if (rows.every((cells) => isTag(cells[1])) && rows.some((cells) => cells[1] === 'O'))
    return ['token', 'tag'];
  const [first, second] = [0, 1].map((column) => rows.every((cells) => isLabel(cells.at(-column), options)));
  return first === second ? undefined : first ? ['label', 'text'] : ['text', 'label'];
}

/** Reads records of `size` lines that are not empty or, without a size, those that empty lines set apart. */
function blockReader(
  toEntry: (place: string, lines: string[]) => Entry | undefined,
  size?: number,
): LineReader {
  return async function* (batches) {
    let [block, start, number]: [string[], number, number] = [[], 0, 0];
    const entries: Entry[] = [];
    const close = (): void => {
      const place = `line ${start}`;
      if (block.some((line) => line.includes(UNREADABLE)))
        entries.push({ place, fields: {}, fault: UNREADABLE_FAULT });
      else if (block.length > 0) entries.push(...[toEntry(place, block) ?? []].flat());
      block = [];
    };
    for await (const batch of batches) {
      for (const line of batch.map((raw) => raw.trim())) {
        number++;
        // A record that lacks a line must not shift all those after it.
        if (size === undefined ? line === '' : line.includes(PLACEHOLDER)) close();
        if (line !== '' && block.push(line) === 1) start = number;
        if (block.length === size) close();
      }
      yield entries.splice(0);
    }
    close();
    yield entries;
  };
}

/** `sentence@label`, as Financial PhraseBank is published. */
function phraseEntry(place: string, [line = '']: string[]): Entry {
  const at = line.lastIndexOf('@');
  if (at < 0) return { place, fields: { text: line }, fault: 'no label. Write each line as sentence@label.' };
  return { place, fields: { text: line.slice(0, at), label: line.slice(at + 1) } };
}

const isTriplet = (item: unknown): item is [number[], unknown, string] =>
  Array.isArray(item) && Array.isArray(item[0]) && typeof item[2] === 'string';

/** A sentence, then for each opinion the places of its target's words, those of its own, and a label, as in ASTE. */
function tripletEntry(place: string, [line = '']: string[]): Annotated {
  const at = line.lastIndexOf(TRIPLETS);
  const text = at < 0 ? line : line.slice(0, at);
  const triplets = parseNested(line.slice(text.length + TRIPLETS.length));
  const words = [...text.matchAll(/\S+/g)];
  const isSound = (item: unknown): item is [number[], unknown, string] =>
    isTriplet(item) && item[0].length > 0 && item[0].every((word) => word in words);
  if (!Array.isArray(triplets) || !triplets.every(isSound)) {
    const fault =
      "not a sentence and its triplets. Write it as Acme gains####[([0], [1], 'POS')], counting words from 0.";
    return { place, fields: { text }, fault };
  }
  const marks = triplets.map(([target, , label]) => {
    const [first, last] = [words[target[0]!]!, words[target.at(-1)!]!];
    const [start, end] = [first.index, last.index + last[0].length];
    return { entity: text.slice(start, end), start: toPoints(text, start), end: toPoints(text, end), label };
  });
  return { place, fields: { text }, marks: mergeMarks(marks) };
}

/** A sentence with $T$ for the entity, then the entity, then the label. */
function placeholderEntry(place: string, lines: string[], labels: Record<string, string>): Entry {
  const [sentence = '', entity = '', label] = lines;
  if (label === undefined || !sentence.includes(PLACEHOLDER)) {
    const fault =
      'not a sentence with $T$, then its entity, then its label. Give each row those three lines.';
    return { place, fields: { text: sentence }, fault };
  }
  const parts = sentence.split(PLACEHOLDER);
  const start = codePointLength(parts[0]!);
  // With several placeholders, the target is every mention.
  const offsets = parts.length === 2 && { start, end: start + codePointLength(entity) };
  return {
    place,
    fields: {
      text: parts.join(entity),
      entity,
      ...offsets,
      label: Object.hasOwn(labels, label) ? labels[label] : label,
    },
  };
}

function placeholderForm(file: string, lines: string[], options: ReadOptions): LineReader {
  const labels = lines.filter((_, position) => lines[position - 2]?.includes(PLACEHOLDER));
  // This form defines -1, 0 and 1. Copies of it that use 0, 1 and 2 disagree, so only a -1 shows the definition to hold.
  const isSigned =
    !options.labels &&
    options.thresholds === undefined &&
    labels.includes('-1') &&
    labels.every((label) => label in SIGNS);
  if (isSigned && options.labelled) {
    const message = `${file}: -1 is negative, 0 neutral and 1 positive, as the $T$ form defines them. --labels overrules that.`;
    notify(options.onEvent, message);
  }
  return blockReader((place, block) => placeholderEntry(place, block, isSigned ? SIGNS : {}), 3);
}

/** A token and its tags on each line, as in CoNLL. A label may follow the tag in a column of its own. */
function conllForm(lines: string[]): LineReader | undefined {
  const cellsOf = (block: string[]): string[][] =>
    block.filter((line) => !NO_TOKEN.test(line)).map((line) => line.split(line.includes('\t') ? '\t' : / +/));
  const rows = cellsOf(lines);
  const fromEnd = [-1, -2].find(
    (column) =>
      share(rows, (cells) => cells.length > -column && isTag(cells.at(column))) > 0.9 &&
      rows.some((cells) => opensSpan(cells.at(column)) || cells.at(column) === 'O'),
  );
  if (fromEnd === undefined) return undefined;
  return blockReader((place, block) => {
    const tokens = cellsOf(block);
    const column = (position: number): string[] => tokens.map((cells) => cells.at(position) ?? '');
    if (tokens.length === 0) return undefined;
    return taggedEntry(
      { place, fields: {} },
      column(0),
      column(fromEnd),
      fromEnd === -2 ? column(-1) : undefined,
    );
  });
}

/** A reader for the text forms of labelled data that are not tables, if the file's first lines show one. */
export function lineForm(
  file: string,
  head: string[],
  headerScore: (cells: string[]) => number,
  options: ReadOptions,
): LineReader | undefined {
  const lines = head.map((line) => line.trim()).filter(Boolean);
  if (/^<(\?xml|sentences|Reviews)\b/.test(lines[0] ?? '')) {
    if (lines.some((line) => /<(sentences?|Reviews)\b/.test(line))) return semEvalEntries;
    throw new InputError(`${file}: XML is read only in SemEval's form. Save the rows as CSV or JSON Lines.`);
  }
  if (lines[0]?.startsWith('#FORMAT=WebAnno')) {
    throw new InputError(
      `${file}: this is WebAnno TSV, which is not read. From INCEpTION or WebAnno, export CoNLL 2002 instead, with the labels in the named entity layer.`,
    );
  }
  if (/####\s*\[/.test(lines[0] ?? '')) return blockReader(tripletEntry, 1);
  if (lines[0]?.includes(PLACEHOLDER) && !lines[1]?.includes(PLACEHOLDER))
    return placeholderForm(file, lines, options);
  if (TOKEN_HEADER.test(lines[0] ?? '')) return conllForm(lines);
  if (headerScore(lines[0]?.split(/[\t,;]/) ?? []) > 1) return undefined;
  const endsInLabel = (line: string): boolean => isLabel(/@([^@]{1,40})$/.exec(line)?.[1], options);
  if (share(lines, endsInLabel) > 0.8) return blockReader(phraseEntry, 1);
  return conllForm(lines);
}
