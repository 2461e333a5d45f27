import { quoted } from '../../base/lists.js';
import type { Span } from '../rows/example.js';
import { spacedOut } from './chinese.js';
import { stretchesWith, toPoints, toUnits } from './long-texts.js';

export interface Found {
  /** Empty if the name is not in the text. */
  spans: Span[];
  /** What had to be assumed to find it. */
  repair?: string;
  /** Whether it is there only inside a word. */
  isPart?: boolean;
  /** Its wording, where only offsets were given. */
  entity?: string;
}

/** Scripts that do not set a name off with spaces have no word boundaries to respect. */
export const WORD_CHARACTER = String.raw`(?:(?![\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}])[\p{L}\p{N}\p{M}])`;
const INSIDE_WORD = new RegExp(
  `(?<=${WORD_CHARACTER})(?=&?${WORD_CHARACTER})|(?<=${WORD_CHARACTER}&)(?=${WORD_CHARACTER})`,
  'uy',
);
/** No name is this long, and a whole article in the entity column would overflow a regular expression. */
const MAX_PATTERN_NAME = 500;

export function codePointLength(text: string): number {
  return toPoints(text, text.length);
}

export function sliceCodePoints(text: string, { start, end }: Span): string {
  return text.slice(toUnits(text, start), toUnits(text, end));
}

/** Every mention of a name: whole words in its own case, else in any case, else parts of words. */
export function findMentions(text: string, name: string): Found {
  const exact: Search = (stretch, from) => {
    const start = stretch.indexOf(name, from);
    return start < 0 ? undefined : { start, end: start + name.length };
  };
  let words = wholeWords(text, name, exact);
  if (words.length === 0 && name.length <= MAX_PATTERN_NAME)
    words = wholeWords(
      text,
      name,
      searchFor(name, () => loosePattern(name)),
    );
  if (words.length > 0) return { spans: words };
  // In its own case only, or "Ford" would be found in "Oxford".
  const parts = scan(text, name, exact, () => true);
  return parts.length > 0
    ? { spans: parts, repair: `${quoted(name)} is only part of a word`, isPart: true }
    : { spans: [] };
}

export function holdsName(text: string, name: string, span: Span): boolean {
  const found = sliceCodePoints(text, span);
  return found.toLowerCase() === name.toLowerCase() && codePointLength(found) === span.end - span.start;
}

/** The one mention that the offsets point at, or else the nearest. */
export function findMentionAt(text: string, name: string, given: Span, find = findMentions): Found {
  if (holdsName(text, name, given)) return { spans: [given] };
  const distance = ({ start }: Span): number => Math.abs(start - given.start);
  const [nearest] = find(text, name).spans.toSorted((a, b) => distance(a) - distance(b));
  if (nearest === undefined) return { spans: [] };
  if (nearest.start === given.start && nearest.end === given.end) return { spans: [given] };
  const found = sliceCodePoints(text, given);
  const repair = `offsets ${given.start}-${given.end} hold ${quoted(found)}, not ${quoted(name)}`;
  return { spans: [nearest], repair: `${repair}; moved to ${nearest.start}-${nearest.end}` };
}

/** Offsets with no name to check them by. Those that cut a word give its wording, but no span. */
export function findSpanAt(text: string, given: Span): Found {
  const found = given.end <= codePointLength(text) ? sliceCodePoints(text, given) : '';
  const entity = found.trim();
  if (entity === '') return { spans: [] };
  const start = given.start + found.indexOf(entity);
  const span = { start, end: start + codePointLength(entity) };
  if (cutsWord(text, span)) {
    // A name before a suffix, as in "NBFCs". Offsets that are astray seldom start at a capital.
    const isStem = /^\p{Lu}\S+$/u.test(found) && !cutsWord(text, { start, end: start });
    return isStem
      ? { spans: [span], entity, repair: `${quoted(entity)} is only part of a word` }
      : { spans: [], entity };
  }
  if (entity === found) return { spans: [given], entity };
  const repair = `offsets ${given.start}-${given.end} take in a space; moved to ${span.start}-${span.end}`;
  return { spans: [span], entity, repair };
}

export function cutsWord(text: string, { start, end }: Span): boolean {
  return [start, end].some((place) => isInsideWord(text, toUnits(text, place)));
}

/** Finds the next match from a position, both in UTF-16 units. */
type Search = (stretch: string, from: number) => Span | undefined;

export const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

/** Compiling a pattern takes far longer than a search, so a text that lacks the name's first letters is spared it. */
export function searchFor(name: string, compile: () => RegExp): Search {
  const opening = /^[a-z\d]+/i.exec(name)?.[0].toLowerCase() ?? '';
  let pattern: RegExp | undefined;
  return (stretch, from) => {
    if (!pattern && !stretch.normalize('NFKD').toLowerCase().includes(opening)) return undefined;
    (pattern ??= compile()).lastIndex = from;
    const match = pattern.exec(stretch);
    return match ? { start: match.index, end: pattern.lastIndex } : undefined;
  };
}

/** As Chinese texts may write the A of 万科A. */
const fullWidth = (name: string): string =>
  name.replace(/[!-~]/g, (letter) => String.fromCharCode(letter.charCodeAt(0) + 0xfee0));

/** Ignores case, width, the kind of space or apostrophe, spaces inside Chinese, and how accents are composed. */
function loosePattern(name: string): RegExp {
  const forms = [
    ...new Set([name, name.normalize('NFC'), name.normalize('NFD'), name.normalize('NFKC'), fullWidth(name)]),
  ].map((form) => spacedOut(escaped(form), '\\p{Zs}*').replace(/\s+/g, '\\s+').replace(/['’]/g, "['’]"));
  return new RegExp(forms.join('|'), 'giu');
}

/** The matches of a name that pass a test and do not overlap, in code points. The test gets UTF-16 units. */
function scan(text: string, name: string, search: Search, accepts: (match: Span) => boolean): Span[] {
  const spans: Span[] = [];
  for (const { start: offset, end: limit } of stretchesWith(text, name)) {
    const stretch = text.slice(offset, limit);
    for (let match = search(stretch, 0); match;) {
      const [start, end] = [offset + match.start, offset + match.end];
      const isMention = accepts({ start, end });
      if (isMention) spans.push({ start: toPoints(text, start), end: toPoints(text, end) });
      match = search(
        stretch,
        isMention ? match.end : match.start + (text.codePointAt(start)! > 0xffff ? 2 : 1),
      );
    }
  }
  return spans;
}

export function wholeWords(
  text: string,
  name: string,
  search: Search,
  accepts?: (match: Span) => boolean,
): Span[] {
  return scan(
    text,
    name,
    search,
    (match) =>
      !isInsideWord(text, match.start) && !isInsideWord(text, match.end) && accepts?.(match) !== false,
  );
}

export function isInsideWord(text: string, position: number): boolean {
  INSIDE_WORD.lastIndex = position;
  return INSIDE_WORD.test(text);
}
