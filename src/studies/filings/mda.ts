import { endsSentence, type ItemHeading, itemHeading } from './headings.js';

export type Section = { paragraphs: string[] } | { lacking: 'no MD&A section' | 'MD&A only by reference' };

const TITLE =
  /^(?:combined\s)?manage?ment\W{0,3}s?\W?\s?(?:financial\s)?(?:discussions?(?:\s(?:and|&)\sanalysis)?|narrative\sanalysis)(?:,?\s(?:of|and|or|&)\s(?:the\s)?(?:consolidated\s)?(?:financial\s(?:conditions?|position)|(?:results?|plans?)\sof\soperations?))*/i;
/** Loughran and McDonald take a shorter section for one that points elsewhere. */
const LEAST_WORDS = 250;
const POINTER =
  /incorporated?\b.{0,200}\breference|reference is made|(?:see|refer to|appears?|set forth|included|contained|found|presented)\b.{0,250}(?:annual report|exhibit 13|\bpages? [A-Z-]{0,3}\d)/i;
const OMITTED = /^\W*(?:not (?:applicable|required)|none\W*$|n\/a|(?:intentionally )?omitted|reserved\W*$)/i;

/** What follows the title in its paragraph. Undefined if this is no heading of the MD&A. */
function afterTitle(title: string): string | undefined {
  const match = TITLE.exec(title);
  if (!match) return undefined;
  const rest = title.slice(match[0].length);
  // A sentence goes on after a cross-reference, and a page number follows a line of the contents.
  if (/^[.,]?["”]|^,? (?!of |and |for the )[a-z]|^[\s.]*\d+(?:-\d+)?$/.test(rest)) return undefined;
  return rest.replace(/^[\s.:–—-]*(?:\([^)]{0,40}\))?[\s.]*/, '');
}

function endsSection(paragraph: string, heading: ItemHeading | undefined, item: number): boolean {
  // A 10-Q's second part numbers its items from 1 again.
  const isQuarterly = item === 2;
  if (heading) return heading.item > item || (isQuarterly && /^legal proceedings\W*$/i.test(heading.title));
  const part = /^part (I+|IV)\b\W*(?:other information\W*)?$/i.exec(paragraph)?.[1];
  return /^signatures?$/i.test(paragraph) || (part !== undefined && part.length > (isQuarterly ? 1 : 2));
}

/** Every stretch from a heading of the MD&A to that of a later item. */
function candidates(paragraphs: string[]): string[][] {
  const found: string[][] = [];
  let open: { item: number; body: string[]; strayed: boolean } | undefined;
  for (let place = 0; place < paragraphs.length; place++) {
    const paragraph = paragraphs[place]!;
    const heading = itemHeading(paragraph);
    const rest = heading && afterTitle(heading.title || (paragraphs[place + 1] ?? ''));
    if (heading && rest !== undefined) {
      if (!heading.title) place++;
      // The same heading again is a running header, unless an earlier item came between: then the first was false.
      if (open?.strayed !== false) open = { item: heading.item, body: [], strayed: false };
      if (rest) open.body.push(rest);
    } else if (open && endsSection(paragraph, heading, open.item)) {
      found.push(open.body);
      open = undefined;
    } else if (open && heading?.item !== open.item) {
      open.strayed ||= heading !== undefined;
      open.body.push(paragraph);
    }
  }
  // One that passes earlier items and never ends began in the table of contents.
  return open && !open.strayed ? [...found, open.body] : found;
}

/** The length of the sentences, which a table of contents lacks. */
function proseLength(paragraphs: string[]): number {
  const isProse = (text: string): boolean => endsSentence(text) || /(?: [a-z]+){3}/.test(text);
  return paragraphs.reduce((total, text) => total + (isProse(text) ? text.length : 0), 0);
}

/** Management's Discussion and Analysis, without its heading: item 7 of a 10-K, or item 2 of a 10-Q's first part. */
export function findMda(filing: string[]): Section {
  const [paragraphs = []] = candidates(filing).sort((a, b) => proseLength(b) - proseLength(a));
  if (proseLength(paragraphs) === 0) return { lacking: 'no MD&A section' };
  const text = paragraphs.join(' ');
  if (text.split(' ', LEAST_WORDS).length < LEAST_WORDS) {
    if (POINTER.test(text)) return { lacking: 'MD&A only by reference' };
    if (OMITTED.test(text)) return { lacking: 'no MD&A section' };
  }
  return { paragraphs };
}
