import { quoted } from '../../base/lists.js';
import { type Entry, type Fields } from '../../io/table/entry.js';
import { candidates, nameKey, TAG_COLUMN, TOKEN_COLUMN } from '../rows/columns.js';
import { parseNested } from '../rows/entity-lists.js';
import { labelMapper } from '../rows/labels.js';
import type { ReadOptions } from '../rows/rows.js';
import type { Annotated, Mark } from '../text/marks.js';
import { codePointLength } from '../text/spans.js';
import { runsOf, without } from './runs.js';

/** BIO, BIOES, BILOU, BMES, and the T-POS of aspect-sentiment sets. */
const TAG = /^(?:O|([BIESLUMT])(?:[-_](.+))?)$/;
const SENTENCE_COLUMN = /^(sentence|sent|doc|document|text)(id|idx|no|number|#)$|^sentence$/;
/** ATEPC repeats a sentence for each of its targets, and gives the others one of these for a label. */
const NO_LABEL = /^-(100|999)$/;
const UNSPACED = /[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\uff00-\uffef]/u;

export const isTag = (cell: unknown): boolean => typeof cell === 'string' && TAG.test(cell.trim());
/** Unlike a bare B or O, which could be a rating or a ticker. */
export const opensSpan = (cell: unknown): boolean =>
  typeof cell === 'string' && /^[BISUT][-_]./.test(cell.trim());

const columnsLike = (fields: Fields, pattern: RegExp): string[] =>
  Object.keys(fields).filter((name) => pattern.test(nameKey(name)));
const textOf = (cell: unknown): string =>
  typeof cell === 'string' ? cell : JSON.stringify(cell ?? '').replace(/^""$/, '');

/** The text that the tokens make, and each one's start in code points. Chinese has no spaces to put back. */
function joinTokens(tokens: string[]): { text: string; starts: number[] } {
  const byCharacter =
    tokens.some((token) => UNSPACED.test(token)) && tokens.every((token) => codePointLength(token) === 1);
  let [text, length] = ['', 0];
  const starts = tokens.map((token, position) => {
    const isJoined =
      position === 0 || byCharacter || UNSPACED.test(token) || UNSPACED.test(tokens[position - 1]!);
    const start = length + (isJoined ? 0 : 1);
    text += isJoined ? token : ` ${token}`;
    length = start + codePointLength(token);
    return start;
  });
  return { text, starts };
}

/** A span's label is its first token's in `labels` if that is given, else the name in its tag. */
export function taggedEntry(origin: Entry, tokens: string[], tags: string[], labels?: string[]): Annotated {
  const fail = (fault: string): Annotated => ({ ...origin, fault });
  if (tokens.length !== tags.length)
    return fail(`${tokens.length} tokens but ${tags.length} tags. Give each token one tag.`);
  if (tokens.some((token) => /\S[\r\n]/.test(token)))
    return fail('a token that is a double quote has swallowed the rows below it. Write it as """".');
  const { text, starts } = joinTokens(tokens);
  const marks: Mark[] = [];
  let open: string | undefined;
  for (const [position, tag] of tags.entries()) {
    const [whole, prefix, name = ''] = TAG.exec(tag.trim()) ?? [];
    if (whole === undefined) {
      const fix = 'Write O, B-NAME or I-NAME, or map numbers to tags, as in --labels 0=O,1=B-POS,2=I-POS.';
      return fail(`${quoted(tag)} is not a tag. ${fix}`);
    }
    const end = starts[position]! + codePointLength(tokens[position]!);
    if (prefix === undefined) open = undefined;
    else if ('IEMLT'.includes(prefix) && open !== undefined && (name === open || name === ''))
      marks.at(-1)!.end = end;
    else {
      const label = labels?.[position] ?? name;
      marks.push({ start: starts[position], end, label });
      open = name;
    }
    if (prefix !== undefined && 'ELSU'.includes(prefix)) open = undefined;
  }
  const characters = [...text];
  for (const mark of marks) mark.entity = characters.slice(mark.start as number, mark.end as number).join('');
  return {
    place: origin.place,
    fields: { ...origin.fields, text },
    marks: marks.filter(({ label }) => !NO_LABEL.test(label as string)),
  };
}

/** For a row for each token. Sentences end at an empty row, or where a sentence column has a new value. */
export function isSameSentence(previous: Entry, next: Entry): boolean {
  if (next.afterBlank || next.fault !== undefined || previous.fault !== undefined) return false;
  const [token] = columnsLike(next.fields, TOKEN_COLUMN);
  if (token === undefined || !Object.values(next.fields).some(isTag)) return false;
  const [sentence] = columnsLike(next.fields, SENTENCE_COLUMN);
  const id = sentence === undefined ? '' : textOf(next.fields[sentence]);
  return id === '' || id === textOf(previous.fields[sentence!]);
}

function listOf(cell: unknown): string[] {
  const parsed = parseNested(cell);
  return Array.isArray(parsed) ? parsed.map(textOf) : textOf(cell).split(/\s+/).filter(Boolean);
}

/** A column of tokens beside a column of tags: a list of each in a row, or a row for each token. */
export function taggedShape(
  entries: Entry[],
  options: ReadOptions,
): ((entries: Entry[]) => Annotated[]) | undefined {
  const first = entries.find(({ fault }) => fault === undefined)?.fields ?? {};
  const mapLabel = labelMapper(options.labels);
  const tagsOf = (cell: unknown): string[] => listOf(cell).map((tag) => mapLabel(tag) ?? tag);
  const [namedTokens] = columnsLike(first, TOKEN_COLUMN);
  const tokenColumn = namedTokens ?? candidates('text', Object.keys(first), {})[0];
  if (tokenColumn === undefined || entries.some((entry) => 'marks' in entry)) return undefined;
  const named = columnsLike(first, TAG_COLUMN);
  const hasTags = (column: string): boolean => {
    const tags = entries.slice(0, 1000).flatMap(({ fields }) => tagsOf(fields[column]));
    // Beside a text, classes such as T-bill and B-share are not tags unless some token is outside a span.
    if (namedTokens === undefined && !tags.includes('O')) return false;
    return tags.some(opensSpan) && tags.filter(isTag).length > 0.9 * tags.length;
  };
  // Beside a list of tokens, numbers are tags too, and the message then asks for their names.
  const tagColumn =
    named.find(hasTags) ??
    named.find((name) => Array.isArray(first[tokenColumn]) && Array.isArray(first[name]));
  if (tagColumn === undefined) return undefined;
  const labelColumn = candidates('label', Object.keys(without(first, named)), {
    label: options.columns?.label,
  })[0];
  const isRowPerToken = entries.every(
    ({ fields }) => !Array.isArray(fields[tagColumn]) && listOf(fields[tagColumn]).length <= 1,
  );
  const used = [tokenColumn, tagColumn, labelColumn ?? tagColumn];

  const convert = (run: Entry[]): Annotated => {
    const { place, fields, fault } = run[0]!;
    if (fault !== undefined) return run[0]!;
    const cells = (column: string): string[] =>
      isRowPerToken ? run.map((entry) => textOf(entry.fields[column]).trim()) : listOf(fields[column]);
    const tokens = cells(tokenColumn);
    const given = labelColumn === undefined ? undefined : cells(labelColumn);
    const labels =
      given && given.length !== tokens.length ? tokens.map(() => textOf(fields[labelColumn!])) : given;
    const tags = cells(tagColumn).map((tag) => mapLabel(tag) ?? tag);
    return taggedEntry({ place, fields: without(fields, used) }, tokens, tags, labels);
  };
  return (chunk) =>
    runsOf(chunk, (previous, next) => isRowPerToken && isSameSentence(previous, next)).map(convert);
}
