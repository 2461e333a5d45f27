import { closedUp } from '../../data/text/chinese.js';
import { segmentsOf } from '../../data/text/words.js';

/** A link, a word with any apostrophe inside it, or punctuation that is not inside a number. */
const TOKEN = /https?:\/\/\S+|[\p{L}\p{M}]{1,100}(?:'[a-z]{1,20})?|[.,:](?!\d)|[;!?()[\]\n–—。、]/gu;
/** The segmenter takes time in the square of its text's length. */
const HAN_RUN = /\p{sc=Han}{1,200}/gu;

export const hasHan = (text: string): boolean => /\p{sc=Han}/u.test(text);

/** Cuts texts into lower-case words and the punctuation that ends a negation. */
export class WordCutter {
  private readonly known: Set<string>;
  private readonly longest: number;

  /** Chinese has no spaces: it is cut first at the longest of these entries, and elsewhere by ICU's dictionary. */
  constructor(entries: string[]) {
    // A single character is part of too many other words.
    const runs = entries.flatMap((entry) => entry.match(HAN_RUN) ?? []).filter(({ length }) => length > 1);
    this.known = new Set(runs);
    this.longest = runs.reduce((longest, { length }) => Math.max(longest, length), 0);
  }

  cut(text: string): string[] {
    // NFKC would add the letters of ™ to the name before it.
    const plain = text.replaceAll('™', ' ').normalize('NFKC').toLowerCase().replaceAll('’', "'");
    return (
      closedUp(plain)
        .replace(HAN_RUN, (run) => ` ${this.cutChinese(run).join(' ')} `)
        .match(TOKEN) ?? []
    );
  }

  private cutChinese(run: string): string[] {
    const words: string[] = [];
    let passed = 0;
    const segmentUpTo = (end: number): void => {
      if (end === passed) return;
      for (const { segment } of segmentsOf(run.slice(passed, end))) words.push(segment);
    };
    for (let start = 0; start < run.length; start = Math.max(passed, start + 1)) {
      let end = Math.min(run.length, start + this.longest);
      while (end > start && !this.known.has(run.slice(start, end))) end--;
      if (end === start) continue;
      segmentUpTo(start);
      words.push(run.slice(start, (passed = end)));
    }
    segmentUpTo(run.length);
    return words;
  }
}

/** Without a part-of-speech tagger: WordNet's verb if the word can be one, else its noun. */
export async function loadLemmatiser(): Promise<(word: string) => string> {
  const { noun, verb } = (await import('wink-lemmatizer')).default;
  return (word) => (verb(word) === word ? noun(word) : verb(word));
}
