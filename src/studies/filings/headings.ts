/** A paragraph that starts as "Item 7A." does. */
export interface ItemHeading {
  /** 7 for item 7 and 7.1 for item 7A, so that items can be ordered. */
  item: number;
  /** All that follows the number. */
  title: string;
}

const ITEM =
  /^(?:part\s[iv]+[\s.,:|–—-]{0,6})?items?\s?(?:no\.\s?)?(\d\d?)(?:\s?\(([a-d])\)|\.?([a-d])(?![a-z]))?(?:\.?(?:,|\sand|\s&)\s(?:item\s)?\d[a-d]?)?(?![.,]?\d)[\s.:)|–—-]*/i;
/** A style may set a title in capitals that is written without them. */
const TITLE_START = /^(?:$|[A-Z[]|management.s discussion|quantitative and|financial statements)/;

/** How the titles of the items of Forms 10-K, 10-Q and 20-F begin. */
const FORM_TITLE = new RegExp(
  '^\\W*(?:business|description of|risk factors|unresolved|cybersecurity|propert|legal proc|mine safety|' +
    'submission of|market (?:for|risk|price)|selected|reserved|removed|combined manage|manage?ment|operating and|' +
    'quantitative|qualitative|(?:(?:condensed|consolidated|unaudited|index to) )*financial (?:statement|information)|' +
    'changes in|disagreements|controls and|other information|disclosures? (?:regarding|controls)|directors|' +
    'executive (?:comp|officers)|security ownership|certain rel|principal account|exhibits|form 10-k|unregistered|' +
    'defaults|identity of|offer stat|key information|information on|major share|additional information|' +
    'not applicable|none\\b)',
  'i',
);

/** A column headed "Unusual Items" with a footnote's number, or a firm called Item 9 Labs, has no such title. */
export const isFormTitle = (title: string): boolean => FORM_TITLE.test(title);

/** A cross-reference goes on with a comma, a quotation mark or a word in lower case, and is no heading. */
export function itemHeading(paragraph: string): ItemHeading | undefined {
  const match = ITEM.exec(paragraph);
  if (!match) return undefined;
  const title = paragraph.slice(match[0].length);
  if (!TITLE_START.test(title)) return undefined;
  // "Items" heads two items, or else a column.
  if (/items\s?\d+\s*$/i.test(match[0]) && !isFormTitle(title)) return undefined;
  const letter = (match[2] ?? match[3])?.toLowerCase();
  return { item: Number(match[1]) + (letter ? ' abcd'.indexOf(letter) / 10 : 0), title };
}

/** Whether an item named next would be a cross-reference that a line or a page has parted from its sentence. */
export function awaitsReference(text: string): boolean {
  return /\b(?:in|under|to|[Ss]ee|Part I+,)$/.test(text.slice(-12));
}

export function endsSentence(paragraph: string): boolean {
  return /[.!?:;。！？]["'”’)\]]*$/.test(paragraph.slice(-6));
}
