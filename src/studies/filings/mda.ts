import { wordSet } from '../../base/lists.js';
import { endsSentence, isFormTitle, type ItemHeading, itemHeading } from './headings.js';

type Section = { paragraphs: string[] } | { lacking: 'no MD&A section' | 'MD&A only by reference' };

/** Of a 20-F's item 5, whose lettered parts belong to it. */
const FOREIGN_TITLE = /^operating\s(?:and|&)\sfinancial\sreviews?(?:\s(?:and|&)\sprospects)?/i;
const FOREIGN_ITEM = 5;
const DOMESTIC_TITLE =
  /^(?:combined\s)?manage?ment\W{0,3}s?\W?\s?(?:financial\s)?(?:discussions?(?:\s(?:and|&)\sanalysis)?|narrative\sanalysis)(?:,?\s(?:of|and|or|&)\s(?:the\s)?(?:consolidated\s)?(?:financial\s(?:conditions?|position)|(?:results?|plans?)\sof\soperations?))*(?:[.,;]?(?:\sand|\s&)?\squantitative\sand\squalitative\sdisclosures?\s(?:about|of)\smarket\srisks?)?/i;
const TITLE = new RegExp(`${DOMESTIC_TITLE.source}|${FOREIGN_TITLE.source}`, 'i');
/** A title may be broken into this many paragraphs. */
const TITLE_LINES = 4;
/** Loughran and McDonald take a shorter section for one that points elsewhere. */
const LEAST_WORDS = 250;
const POINTER =
  /incorporated?\b.{0,200}\breference|reference is made|annual report|exhibit 13|\bpages? [A-Z-]{0,3}\d|\b(?:by|to|for) (?:this )?item\b|\b(?:financial|separate) section\b/i;
/** An opening that points elsewhere even if a long caution about forward-looking statements follows. */
const OPENING_POINTER =
  /^(?=.{0,800}incorporated\b.{0,40}\breference).{0,800}(?:annual report to (?:share|stock)|exhibit 13)/i;
const OMITTED = /^\W*(?:not (?:applicable|required)|none\W*$|n\/a|(?:intentionally )?omitted|reserved\W*$)/i;
/** Those that the titles of the items after it may have in lower case. */
const TITLE_WORDS = wordSet(
  'about accountants accounting and changes consolidated controls data disagreements disclosure disclosures ' +
    'financial in market of on procedures qualitative quantitative risk risks statements supplementary with',
);

/** Whether it runs on into other words before any full stop. */
const isSentence = (title: string): boolean =>
  (title.split('. ', 1)[0]!.match(/(?<= )[a-z]+/g) ?? []).some((word) => !TITLE_WORDS.has(word));

/** What follows the title in its paragraph. Undefined if this is no heading of the MD&A. */
function afterTitle(title: string): string | undefined {
  const match = TITLE.exec(title);
  if (!match) return undefined;
  const rest = title.slice(match[0].length);
  // A sentence goes on after a cross-reference, and a page number follows a line of the contents.
  if (/^[.,]?["”]|^,? (?!of |and |for the )[a-z]|^[\s.]*\d+(?:-\d+)?$/.test(rest)) return undefined;
  return rest.replace(/^[\s.:–—-]*(?:\([^)]{0,40}\))?[\s.]*/, '');
}

/** A heading's title with as many paragraphs after `place` as it runs into, and the place of the last. */
function wholeTitle(title: string, paragraphs: string[], place: number): { title: string; end: number } {
  const lines = [title, ...paragraphs.slice(place + 1, place + TITLE_LINES)];
  const length = TITLE.exec(lines.join(' ').trimStart())?.[0].length ?? 0;
  let end = place;
  while (title.length < length) title = `${title} ${paragraphs[++end]}`.trimStart();
  return { title, end };
}

function endsSection(paragraph: string, heading: ItemHeading | undefined, item: number): boolean {
  // A 10-Q's second part numbers its items from 1 again.
  const isQuarterly = item === 2;
  if (heading && item === FOREIGN_ITEM) return heading.item >= item + 1;
  if (heading) return heading.item > item || (isQuarterly && /^legal proceedings\W*$/i.test(heading.title));
  const laterPart = isQuarterly
    ? /^(?:part (?:II|2)|(?:part )?(?:II|2)\W+other information)\W*$/i
    : /^part (?:III|IV)\W*$/i;
  return /^signatures?$/i.test(paragraph) || laterPart.test(paragraph);
}

/** A heading's title may stand in the paragraph after its number. */
const hasFormTitle = ({ title }: ItemHeading, paragraphs: string[], place: number): boolean =>
  isFormTitle(title || (paragraphs[place + 1] ?? ''));

/**
 * Whether the true heading of this item, or of one before it, is still to come. If so, this is a sentence such as
 * "Item 8. Financial Statements, Note 4, describes …", or something else that begins as a heading does.
 */
function pointsAhead(heading: ItemHeading, paragraphs: string[], place: number, open: number): boolean {
  const isReference = isSentence(heading.title);
  if (!isReference && hasFormTitle(heading, paragraphs, place)) return false;
  for (let at = place + 1; at < paragraphs.length; at++) {
    const later = itemHeading(paragraphs[at]!);
    if (!endsSection(paragraphs[at]!, later, open)) continue;
    if (!later) break;
    const isTitled = hasFormTitle(later, paragraphs, at);
    if (later.item <= heading.item && (isTitled || (isReference && later.title))) return true;
    if (isTitled && !isSentence(later.title)) break;
  }
  return false;
}

const isShort = (text: string): boolean => text.split(' ', LEAST_WORDS).length < LEAST_WORDS;

/** What may be the MD&A, as far as it has been read. */
interface Stretch {
  item: number;
  body: string[];
  /** The item that it began in, if that is an earlier one. */
  after: number;
  /** Whether the form's earlier items went on after its heading, which was therefore a reference or a line of contents. */
  strayed: boolean;
}

/** The MD&A may name an earlier item in a line of its own. The form itself goes on in order, up to the item before. */
function resumesForm({ item, body, after }: Stretch, earlier: number): boolean {
  const isLast = Number.isInteger(earlier) && earlier >= item - 2;
  return earlier > after && earlier < item && (isLast || isShort(body.join(' ')));
}

/** Every stretch from a heading of the MD&A to that of a later item. */
function candidates(paragraphs: string[]): string[][] {
  const found: string[][] = [];
  let open: Stretch | undefined;
  let passed = 0;
  for (let place = 0; place < paragraphs.length; place++) {
    const paragraph = paragraphs[place]!;
    let heading = itemHeading(paragraph);
    if (open && heading && heading.item > open.item && pointsAhead(heading, paragraphs, place, open.item))
      heading = undefined;
    const whole = heading && wholeTitle(heading.title, paragraphs, place);
    const rest = whole && afterTitle(whole.title);
    if (heading && whole && rest !== undefined) {
      place = whole.end;
      // The same heading again is a running header, unless an earlier item came between: then the first was false.
      if (open?.strayed !== false)
        open = { item: heading.item, body: [], after: passed < heading.item ? passed : 0, strayed: false };
      if (rest) open.body.push(rest);
    } else if (open?.body.length === 0 && open.item === 7 && heading?.item === 7.1) {
      // Item 7A's heading stands right under item 7's where one text answers both.
      open.item = heading.item;
    } else if (open && endsSection(paragraph, heading, open.item)) {
      found.push(open.body);
      open = undefined;
    } else if (open && heading?.item !== open.item) {
      if (heading && hasFormTitle(heading, paragraphs, place))
        open.strayed ||= resumesForm(open, heading.item);
      open.body.push(paragraph);
    }
    if (heading && hasFormTitle(heading, paragraphs, place)) passed = heading.item;
  }
  // One that passes earlier items and never ends began in the table of contents.
  return open && !open.strayed ? [...found, open.body] : found;
}

/** The length of the sentences, which a table of contents lacks. */
function proseLength(paragraphs: string[]): number {
  const isProse = (text: string): boolean => endsSentence(text) || /(?: [a-z]+){3}/.test(text);
  return paragraphs.reduce((total, text) => total + (isProse(text) ? text.length : 0), 0);
}

/** Management's Discussion and Analysis, without its heading: item 7 of a 10-K, 2 of a 10-Q or 5 of a 20-F. */
export function findMda(filing: string[]): Section {
  const [paragraphs = []] = candidates(filing).sort((a, b) => proseLength(b) - proseLength(a));
  if (proseLength(paragraphs) === 0) return { lacking: 'no MD&A section' };
  if (OPENING_POINTER.test(paragraphs[0]!)) return { lacking: 'MD&A only by reference' };
  const text = paragraphs.join(' ');
  if (isShort(text)) {
    if (POINTER.test(text)) return { lacking: 'MD&A only by reference' };
    if (OMITTED.test(text)) return { lacking: 'no MD&A section' };
  }
  return { paragraphs };
}
