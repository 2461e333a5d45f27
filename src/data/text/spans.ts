import { quoted } from '../../base/lists.js';
import type { Span } from '../rows/example.js';
import { spacedOut } from './chinese.js';

interface Target {
  /** Empty if the name is not in the text. */
  spans: Span[];
  /** What had to be assumed to find it. */
  repair?: string;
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
const SURROGATE_PAIR = /[\ud800-\udbff][\udc00-\udfff]/g;

export function codePointLength(text: string): number {
  return text.length - (text.match(SURROGATE_PAIR)?.length ?? 0);
}

export function sliceCodePoints(text: string, { start, end }: Span): string {
  if (!/[\ud800-\udbff]/.test(text)) return text.slice(start, end);
  const from = unitsAfter(text, 0, start);
  return text.slice(from, unitsAfter(text, from, end - start));
}

/** The place in UTF-16 units that lies `points` code points after another. */
function unitsAfter(text: string, from: number, points: number): number {
  let place = from;
  for (let left = points; left > 0 && place < text.length; left--)
    place += text.codePointAt(place)! > 0xffff ? 2 : 1;
  return place;
}

/** Every mention of a name: whole words in its own case, else in any case, else parts of words. */
export function findMentions(text: string, name: string): Target {
  const exact = (from: number): Span | undefined => {
    const start = text.indexOf(name, from);
    return start < 0 ? undefined : { start, end: start + name.length };
  };
  let words = scan(text, exact, true);
  if (words.length === 0 && name.length <= MAX_PATTERN_NAME)
    words = scan(text, looseSearch(text, name), true);
  if (words.length > 0) return { spans: words };
  // In its own case only, or "Ford" would be found in "Oxford".
  const parts = scan(text, exact, false);
  return parts.length > 0
    ? { spans: parts, repair: `${quoted(name)} is only part of a word` }
    : { spans: [] };
}

export function holdsName(text: string, name: string, span: Span): boolean {
  const found = sliceCodePoints(text, span);
  return found.toLowerCase() === name.toLowerCase() && codePointLength(found) === span.end - span.start;
}

/** The one mention that the offsets point at, or else the nearest. */
export function findMentionAt(text: string, name: string, given: Span): Target {
  if (holdsName(text, name, given)) return { spans: [given] };
  const distance = ({ start }: Span): number => Math.abs(start - given.start);
  const [nearest] = findMentions(text, name).spans.sort((a, b) => distance(a) - distance(b));
  if (nearest === undefined) return { spans: [] };
  if (nearest.start === given.start && nearest.end === given.end) return { spans: [given] };
  const found = sliceCodePoints(text, given);
  const repair = `offsets ${given.start}-${given.end} hold ${quoted(found)}, not ${quoted(name)}`;
  return { spans: [nearest], repair: `${repair}; moved to ${nearest.start}-${nearest.end}` };
}

/** Offsets with no name to check them by. Those that cut a word give its wording, but no span. */
export function findSpanAt(text: string, given: Span): Target {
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
  return [start, end].some((place) => isInsideWord(text, unitsAfter(text, 0, place)));
}

/** Finds the next match from a position, both in UTF-16 units. */
type Search = (from: number) => Span | undefined;

/** As Chinese texts may write the A of 万科A. */
const fullWidth = (name: string): string =>
  name.replace(/[!-~]/g, (letter) => String.fromCharCode(letter.charCodeAt(0) + 0xfee0));

/** Ignores case, width, the kind of space or apostrophe, spaces inside Chinese, and how accents are composed. */
function looseSearch(text: string, name: string): Search {
  const forms = [
    ...new Set([name, name.normalize('NFC'), name.normalize('NFD'), name.normalize('NFKC'), fullWidth(name)]),
  ].map((form) =>
    spacedOut(form.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), '\\p{Zs}*')
      .replace(/\s+/g, '\\s+')
      .replace(/['’]/g, "['’]"),
  );
  const pattern = new RegExp(forms.join('|'), 'giu');
  return (from) => {
    pattern.lastIndex = from;
    const match = pattern.exec(text);
    return match ? { start: match.index, end: pattern.lastIndex } : undefined;
  };
}

/** Matches that do not overlap, in code points. */
function scan(text: string, search: Search, wholeWords: boolean): Span[] {
  const spans: Span[] = [];
  let unitsPassed = 0;
  let match = search(0);
  while (match) {
    if (wholeWords && (isInsideWord(text, match.start) || isInsideWord(text, match.end))) {
      match = search(match.start + ((text.codePointAt(match.start) ?? 0) > 0xffff ? 2 : 1));
      continue;
    }
    const start = (spans.at(-1)?.end ?? 0) + codePointLength(text.slice(unitsPassed, match.start));
    spans.push({ start, end: start + codePointLength(text.slice(match.start, match.end)) });
    unitsPassed = match.end;
    match = search(match.end);
  }
  return spans;
}

export function isInsideWord(text: string, position: number): boolean {
  INSIDE_WORD.lastIndex = position;
  return INSIDE_WORD.test(text);
}
