import { quoted } from '../../base/lists.js';
import type { Entry } from '../../io/table/entry.js';
import { isCode, type Locator } from '../entities/locator.js';
import type { Mark } from '../text/marks.js';
import {
  codePointLength,
  findMentionAt,
  findSpanAt,
  type Found,
  holdsName,
  sliceCodePoints,
} from '../text/spans.js';
import { type Role, ROLES } from './columns.js';
import type { Example, Span } from './example.js';
import { isSentiment, type LabelReader } from './labels.js';
import { findGiven, mentionsIn } from './mentions.js';
import type { Evidence } from './unnamed.js';

export type Checked =
  | { example: Example; mended?: string; evidence?: Evidence }
  /** The row is well formed, but gives no example. Many rows whose entity is `absent` point to a wrong column. */
  | { setAside: string; absent?: boolean }
  /** The cause and the fix. With labels, it ends the reading. */
  | { fault: string };

/** A longer name is a sentence from the wrong column. */
const MAX_UNNAMED_LENGTH = 120;

export const isTrue = (cell: unknown): boolean =>
  cell === true || (typeof cell === 'string' && /^true$/i.test(cell));

/** A number, a label or a sentence cannot be the firm that a text is about, unless it is listed. */
const couldBeFirm = (name: string): boolean =>
  /\p{L}/u.test(name) && name.length <= MAX_UNNAMED_LENGTH && !isSentiment(name);

function findTarget(
  { fields }: RawRow,
  text: string,
  name: string,
  offsets: Span | undefined,
  locator: Locator,
): Found {
  if (name === '') return findSpanAt(text, offsets!);
  const mentions = mentionsIn(fields.mentions);
  if (
    mentions &&
    (!offsets || mentions.some(({ start, end }) => start === offsets.start && end === offsets.end))
  )
    return findGiven(text, name, mentions, locator);
  if (!offsets) return isTrue(fields.unnamed) && isCode(name) ? { spans: [] } : locator.find(text, name);
  const isThere =
    holdsName(text, name, offsets) ||
    (offsets.end <= codePointLength(text) && locator.isOtherForm(sliceCodePoints(text, offsets), name));
  return isThere ? { spans: [offsets] } : findMentionAt(text, name, offsets, () => locator.find(text, name));
}

/** Without `readLabel`, the row's label is ignored. */
export function checkRow(
  row: RawRow,
  wholeText: boolean,
  locator: Locator,
  readLabel?: LabelReader,
): Checked {
  const { values, fault, setAside } = row;
  if (fault !== undefined) return { fault };
  if (setAside !== undefined) return { setAside };
  if (row.emptyList) return { setAside: 'the list of entities is empty' };
  for (const role of ROLES) {
    const value = values[role];
    if (typeof value === 'object' && value !== null && (role !== 'label' || readLabel))
      return { fault: `the ${role} is ${quoted(value)}. Give a single value.` };
  }
  const blank = (role: Role): Checked => ({
    fault: `the ${role} is blank${readLabel ? '. Fill it in or remove the row.' : ''}`,
  });
  const text = written(values.text);
  if (text.trim() === '') return blank('text');
  const read = readLabel?.(written(values.label));
  if (typeof read === 'object') return read;

  const example: Example = { text, spans: [] };
  let { mended } = row;
  let evidence: Evidence;
  if (wholeText) example.spans = [{ start: 0, end: codePointLength(text) }];
  else {
    const offsets = givenOffsets(written(values.start).trim(), written(values.end).trim());
    if (offsets && 'fault' in offsets) return offsets;
    const name = written(values.entity).trim();
    if (name === '' && !offsets) return blank('entity');
    const { spans, repair, isPart, entity = name } = findTarget(row, text, name, offsets, locator);
    const isVouchedFor =
      spans.length === 0 && (isTrue(row.fields.unnamed) || locator.listed(name) !== undefined);
    if (spans.length > 0) evidence = isPart ? undefined : 'for';
    else if (!offsets && !locator.isExact && (isVouchedFor || couldBeFirm(name))) {
      spans.push({ start: 0, end: 0 });
      evidence = isVouchedFor ? undefined : 'against';
    }
    if (spans.length === 0 && name !== '')
      return { setAside: `${quoted(name)} is not in the text`, absent: true };
    if (spans.length === 0 && entity !== '') {
      const { start, end } = offsets!;
      return { setAside: `offsets ${start}-${end} hold ${quoted(entity)}, which cuts a word`, absent: true };
    }
    if (spans.length === 0) {
      const length = codePointLength(text);
      if (offsets!.end <= length) return blank('entity');
      return {
        fault: `end ${offsets!.end} is past the text's ${length} characters. Count Unicode code points from 0.`,
      };
    }
    example.entity = entity;
    example.spans = spans;
    if (offsets) Object.assign(example, spans[0]);
    if (repair) mended = mended ? `${mended}; ${repair}` : repair;
  }
  if (read !== undefined) example.label = read;
  return { example, mended, evidence };
}

/** A value that is known not to be a list or an object. */
export function written(value: unknown): string {
  return typeof value === 'string' ? value : String((value as number | boolean | null) ?? '');
}

/** pandas writes whole numbers as 12.0 once a column has a gap. 1.000 could be a thousand. */
const isOffset = (value: string): boolean =>
  /^\d+(\.00?|(\.\d+)?e\+\d+)?$/i.test(value) && Number.isInteger(Number(value));

export function givenOffsets(start: string, end: string): Span | { fault: string } | undefined {
  if (start === '' && end === '') return undefined;
  if (isOffset(start) && isOffset(end) && Number(start) <= Number(end)) {
    return { start: Number(start), end: Number(end) };
  }
  const fix =
    'Give two whole numbers from 0, the smaller first, or leave both blank; rename columns that mean something else.';
  return { fault: `start ${quoted(start)} and end ${quoted(end)} are not offsets. ${fix}` };
}

/** One target, with its values still as the file has them. */
export interface RawRow extends Entry, Pick<Mark, 'utf16' | 'mended' | 'setAside'> {
  values: Partial<Record<Role, unknown>>;
  /** Stands for an entry that lists no entity. */
  emptyList?: boolean;
}
