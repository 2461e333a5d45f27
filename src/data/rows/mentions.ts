import { quoted } from '../../base/lists.js';
import { isObject } from '../../io/table/entry.js';
import { isCode, type Locator } from '../entities/locator.js';
import { codePointLength, cutsWord, type Found, sliceCodePoints } from '../text/spans.js';
import { parseNested } from './entity-lists.js';
import type { Span } from './example.js';

/** Tweets have mentions too, but as names, or with a name beside the offsets. */
const isSpan = (item: unknown): item is Span =>
  isObject(item) &&
  Object.keys(item).length === 2 &&
  Number.isInteger(item.start) &&
  Number.isInteger(item.end);

/** The spans in a cell of `mentions`, as `predict` writes them, in text order. */
export function mentionsIn(cell: unknown): Span[] | undefined {
  const list = cell === undefined ? undefined : parseNested(cell);
  if (!Array.isArray(list) || list.length === 0 || !list.every(isSpan)) return undefined;
  return list.map(({ start, end }) => ({ start, end })).sort((a, b) => a.start - b.start);
}

function holdsWords(text: string, span: Span): boolean {
  if (span.start < 0 || span.end > codePointLength(text)) return false;
  return /^\S(?:.*\S)?$/s.test(sliceCodePoints(text, span)) && !cutsWord(text, span);
}

/** The given mentions, unless someone has since changed the row's text or entity and left them behind. */
export function findGiven(text: string, name: string, given: Span[], locator: Locator): Found {
  const isWhole = given.every(
    (span, at) => span.start >= (given[at - 1]?.end ?? 0) && holdsWords(text, span),
  );
  if (isWhole && isCode(name)) return { spans: given };
  const found = locator.find(text, name);
  const [first, last] = [given[0]!, given.at(-1)!];
  const overlaps = (mention: Span): boolean =>
    mention.start < last.end &&
    first.start < mention.end &&
    given.some(({ start, end }) => start < mention.end && mention.start < end);
  const isSure = found.spans.length > 0 && found.repair === undefined;
  const isFound = JSON.stringify(found.spans) === JSON.stringify(given);
  if (isFound || (isWhole && (!isSure || found.spans.some(overlaps)))) return { spans: given };
  return { ...found, repair: `its mentions are not those of ${quoted(name)}; looked for the name` };
}
