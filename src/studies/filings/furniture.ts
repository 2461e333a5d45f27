import { awaitsReference, endsSentence, itemHeading } from './headings.js';

/** Paragraphs at the top and the foot of a page that may be its header or footer. */
const MARGIN = 3;
const LONGEST_HEADER = 160;
/** Pages that must share a header or footer. */
const REPEATS = 3;
const PAGE_MARK =
  /^[-–—([\s]*(?:(?:page\s)?(?:[a-z]{1,3}\s?-\s?)?\d{1,3}(?:\sof\s\d+)?|[ivx]{1,5}|(?:(?:back|return)\sto\s)?(?:table\sof\s)?contents)[-–—)\]\s]*$/i;
const CONTINUED = /[(–—-]\s?(?:continued|cont'?d\.?|concluded)\)?$/i;
/** A shorter paragraph at the foot of a page is more likely a heading than half a sentence. */
const SHORTEST_BROKEN = 80;

const patternOf = (paragraph: string): string => paragraph.toLowerCase().replace(/\d+/g, '0');

function inMargin(page: string[], place: number): boolean {
  return (place < MARGIN || place >= page.length - MARGIN) && page[place]!.length <= LONGEST_HEADER;
}

function withoutFurniture(pages: string[][]): string[][] {
  const seen = new Map<string, number>();
  for (const page of pages) {
    const patterns = new Set(page.filter((_, place) => inMargin(page, place)).map(patternOf));
    for (const pattern of patterns) seen.set(pattern, (seen.get(pattern) ?? 0) + 1);
  }
  let item: number | undefined;
  const isFurniture = (paragraph: string, place: number, page: string[]): boolean => {
    const heading = itemHeading(paragraph);
    // An item's own heading may be the same words as the running header of its later pages.
    if (heading?.title && heading.item !== item && !CONTINUED.test(paragraph)) {
      item = heading.item;
      return false;
    }
    if (PAGE_MARK.test(paragraph)) return true;
    if (!inMargin(page, place)) return false;
    // Sentences that differ only in their figures are common, and are prose.
    const isSentence =
      /\b[a-z]+ [a-z]+\b/.test(paragraph) && endsSentence(paragraph) && !/\bnotes\b/i.test(paragraph);
    return CONTINUED.test(paragraph) || (!isSentence && seen.get(patternOf(paragraph))! >= REPEATS);
  };
  return pages.map((page) => page.filter((paragraph, place) => !isFurniture(paragraph, place, page)));
}

/** The paragraphs without page numbers, headers and footers, and whole again where a page or a line cut them. */
export function joinPages(pages: string[][]): string[] {
  const paragraphs: string[] = [];
  let last = '';
  for (const page of withoutFurniture(pages)) {
    page.forEach((paragraph, place) => {
      const mayGoOn = place === 0 && last.length >= SHORTEST_BROKEN;
      const goesOn =
        /^\p{Ll}/u.test(paragraph) ||
        (awaitsReference(last) && itemHeading(paragraph)) ||
        (mayGoOn && /[a-z]/.test(paragraph) && !/^(?:part|item|signature|•)/i.test(paragraph));
      if (last && goesOn && !endsSentence(last) && !itemHeading(last))
        paragraphs[paragraphs.length - 1] += ` ${paragraph}`;
      else paragraphs.push(paragraph);
      last = paragraph;
    });
  }
  return paragraphs;
}
