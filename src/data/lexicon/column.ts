import type { GridRow } from '../../io/table/grid.js';
import { categoryKey, type Contents, namesCategory, notEntries, numberIn, WORD_HEADING } from './listing.js';
import { readPairs } from './values.js';

/** WordStat's form has a heading for each category, and after each entry a weight in brackets. */
const WEIGHT = /\s+\(-?[\d.]+\)$/;

/** Other names of categories, such as "uncertainty" and "bullish", are too likely to be entries. */
const BARE_HEADING = /^(positive|negative|neutral|积极|消极|正面|负面|中性)$/i;

/** "Negative Word" or "消极词语", as against the bare word "negative". */
const isTitle = (text: string): boolean =>
  /[\s_](words?|terms?)$|词[语汇典表]?$/i.test(text) && namesCategory(text);

/** Reads rows of one cell each. Undefined if neither a heading nor `named` gives their category. */
export function readColumn(file: string, rows: GridRow[], named?: string): Contents | undefined {
  const lines = rows.map(({ place, cells }) => ({ place, text: cells.find(Boolean)! }));
  const spaced = lines.map(({ place, text }) => {
    const space = text.lastIndexOf(' ');
    return { place, entry: text.slice(0, Math.max(0, space)), value: text.slice(space + 1) };
  });
  const scored = spaced.filter(({ entry, value }) => entry && numberIn(value) !== undefined);
  if (scored.length > lines.length / 2) return readPairs(file, spaced, named);

  const isWordStat = lines.filter(({ text }) => WEIGHT.test(text)).length >= lines.length / 2;
  let category = named;
  function isHeading(text: string, row: number): boolean {
    if (isWordStat) return !WEIGHT.test(text);
    // "negative" is a word like any other in a list that has a name, and under its own heading.
    if (named) return row === 0 && isTitle(text);
    return isTitle(text) || (BARE_HEADING.test(text) && categoryKey(text) !== category);
  }
  const { listings, notes }: Contents = { listings: [], notes: [] };
  for (const [row, { place, text }] of lines.entries()) {
    if (isHeading(text, row)) category = categoryKey(text);
    else if (row === 0 && WORD_HEADING.test(text)) notes.push(...notEntries([rows[0]!], 'it is a heading'));
    else if (category) listings.push({ place, entry: text.replace(WEIGHT, ''), category });
    else return undefined;
  }
  return { listings, notes };
}
