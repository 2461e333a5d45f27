import type { GridRow } from '../../io/table/grid.js';
import { labelKey } from '../rows/labels.js';

export const POLARITIES = ['positive', 'negative', 'neutral'] as const;
export type Polarity = (typeof POLARITIES)[number];

export function isPolarity(category: string): category is Polarity {
  return (POLARITIES as readonly string[]).includes(category);
}

/** One statement of a file: this entry is in this category. */
export interface Listing {
  place: string;
  entry: string;
  category: string;
  /** The file's own score, whose sign gave the category. */
  valence?: number;
  /** Said of a meaning that the word seldom has. */
  rareSense?: boolean;
}

/** Something that the file holds and the model's dictionary does not, or not as written. */
export interface DictionaryNote {
  kind:
    'repeat' | 'conflict' | 'rare sense' | 'removed' | 'no category' | 'wildcard' | 'mended' | 'not an entry';
  place: string;
  entry: string;
  cause: string;
}

/** What a file says, before repeats and conflicts are settled. */
export interface Contents {
  listings: Listing[];
  notes: DictionaryNote[];
  builtFrom?: string[];
}

export function notEntries(rows: GridRow[], cause: string): DictionaryNote[] {
  return rows.map(({ place, cells }) => ({
    kind: 'not an entry',
    place,
    entry: cells.join(' ').trim(),
    cause,
  }));
}

export const WORD_HEADING = /^(words?|terms?|entry|tokens?|phrases?|keywords?|lemma|(情感|单)?词[语汇]?)$/i;

/** Entries match in any case, so they are kept in lower case. A cased vocabulary has only composed accents. */
export function entryKey(entry: string): string {
  return entry.normalize('NFC').replace(/\s+/g, ' ').trim().toLowerCase();
}

const SPELLINGS = new Map(
  Object.entries({
    positive: ['positiv'],
    negative: ['negativ'],
    strong_modal: ['strongmodal', 'modal_strong', 'modalstrong'],
    weak_modal: ['weakmodal', 'modal_weak', 'modalweak'],
  }).flatMap(([name, spellings]) => spellings.map((spelling) => [spelling, name] as const)),
);

/** One name for a category, however a list spells it: `Negative Word`, `消极词语`, `MODAL WORDS STRONG`. */
export function categoryKey(name: string): string {
  const parts = name
    .toLowerCase()
    .replace(/(情感|情绪)?词[语汇典表]?\s*$/, '')
    .split(/[\s_-]+/);
  const key = labelKey(parts.filter((part) => !/^(|words?|terms?)$/.test(part)).join('_') || name);
  return SPELLINGS.get(key) ?? key;
}

/** Loughran and McDonald's categories besides the polarities. */
const TONES =
  'uncertainty litigious constraining strong_modal weak_modal superfluous interesting complexity'.split(' ');

function isKnownCategory(category: string): boolean {
  return isPolarity(category) || TONES.includes(category);
}

export function namesCategory(cell = ''): boolean {
  return isKnownCategory(categoryKey(cell));
}

/** The one category that the name of a file or a sheet mentions, as `LM_negative-words` does. */
export function categoryInName(name: string): string | undefined {
  const parts = name.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, ' ').match(/\p{L}+/gu) ?? [];
  const chinese = name.match(/积极|消极|正面|负面|正向|负向|中性/g) ?? [];
  const pairs = parts.slice(1).map((part, index) => `${parts[index]} ${part}`);
  const mentioned = new Set([...parts, ...pairs, ...chinese].map(categoryKey).filter(isKnownCategory));
  // "non-negative" names no list of negative words.
  return mentioned.size === 1 && !parts.some((part) => /^no[nt]?$/i.test(part))
    ? [...mentioned][0]
    : undefined;
}

/** As a spreadsheet may write it: with a decimal comma, or a true minus sign. */
export function numberIn(cell = ''): number | undefined {
  const text = cell.normalize('NFKC').trim().replace('−', '-').replace(',', '.');
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : undefined;
}
