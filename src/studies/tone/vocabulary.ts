import { LOOKALIKES, NEGATIONS } from '../../ablate/baselines/polar-words.js';
import { nodeAt, type Trie } from '../../base/trie.js';
import { isPolarity } from '../../data/lexicon/listing.js';
import { detached } from '../filings/detached.js';
import { hasHan, WordCutter } from './tokens.js';
import type { WordLists } from './word-lists.js';

/** What is counted and weighed: a word, its lemma, or a phrase of the dictionary. */
export interface Term {
  id: number;
  text: string;
  categories: string[];
}

/** A step in the trie of phrases. */
export type Step = Trie<Token, { term: Term }>;

/** All that is known of a token, worked out once for the whole corpus. */
export interface Token extends Step {
  text: string;
  /** Whether it counts in a document's length. If so, it has a term. */
  isWord: boolean;
  scope?: 'opens' | 'closes';
}

interface VocabularyOptions {
  minLetters: number;
  lemmaOf?: (word: string) => string;
}

// Model-written lists.
const NEGATING = new Set([...NEGATIONS, ...'不是 不会 不能 不再 并未 并不 尚未'.split(' ')]);
const CONJUNCTIONS = new Set(
  'and but or yet because although though while whereas however unless 但 但是 而 而且 并且 和 或 或者 因为 然而'.split(
    ' ',
  ),
);

/** The distinct tokens and terms of a corpus, each with the dictionary's word on it. */
export class Vocabulary {
  readonly terms: Term[] = [];
  readonly cutter: WordCutter;
  private readonly tokens = new Map<string, Token>();
  private readonly termsByText = new Map<string, Term>();
  private readonly listed = new Map<string, string[]>();

  constructor(
    lists: WordLists,
    private readonly options: VocabularyOptions,
  ) {
    const entries = [...lists].flatMap(([category, list]) => [...list].map((entry) => ({ category, entry })));
    this.cutter = new WordCutter([...entries.map(({ entry }) => entry), ...NEGATING, ...LOOKALIKES]);
    for (const { category, entry } of entries) {
      // What is left of an emoticon or of "10-k" is not what was listed.
      if (!/^\p{L}(?:[\p{L}\p{M}\s'’&/-]*[\p{L}\p{M}])?$/u.test(entry)) continue;
      const key = /^[a-z]+$/.test(entry) ? entry : this.cutter.cut(entry).join(' ');
      const categories = this.listed.get(key) ?? [];
      // Two spellings of an entry, such as "write off" and "write-off", may disagree.
      const isSettled =
        categories.includes(category) || (isPolarity(category) && categories.some(isPolarity));
      if (!isSettled) this.listed.set(key, [...categories, category]);
    }
    for (const key of this.listed.keys()) if (key.includes(' ')) this.addPhrase(key);
  }

  token(text: string): Token {
    return this.tokens.get(text) ?? this.addToken(detached(text));
  }

  private addToken(text: string): Token {
    const word = this.listed.has(text) ? text : text.replace(/'s$/, '');
    const isLink = text.includes('://');
    const letters = isLink ? 0 : (word.match(/\p{L}/gu)?.length ?? 0);
    const isChinese = letters > 0 && hasHan(word);
    const isPolar = this.listed
      .get(word)
      ?.some((category) => category === 'positive' || category === 'negative');
    const isWord = letters >= this.options.minLetters || isChinese || isPolar === true;
    const closes = CONJUNCTIONS.has(word) || (letters === 0 && !isLink);
    const token: Token = {
      text,
      isWord,
      scope: NEGATING.has(word) ? 'opens' : closes ? 'closes' : undefined,
      term: isWord ? this.termOf(this.formOf(word)) : undefined,
      next: undefined,
    };
    this.tokens.set(text, token);
    return token;
  }

  /** A form that the dictionary lists keeps its own categories: "closed" may be negative though "close" is not. */
  private formOf(word: string): string {
    const lemma = this.options.lemmaOf?.(word) ?? word;
    const own = this.listed.get(word);
    return own && String(own) !== String(this.listed.get(lemma)) ? word : lemma;
  }

  private termOf(text: string): Term {
    let term = this.termsByText.get(text);
    if (!term) {
      term = { id: this.terms.length, text, categories: this.listed.get(text) ?? [] };
      this.terms.push(term);
      this.termsByText.set(text, term);
    }
    return term;
  }

  /** A phrase overrules the polarity of its words, and takes on their other categories. */
  private addPhrase(key: string): void {
    const [first, ...rest] = key.split(' ').map((word) => this.token(word)) as [Token, ...Token[]];
    if (![first, ...rest].some(({ isWord }) => isWord)) return;
    const step: Step = nodeAt(first, rest);
    step.term = this.termOf(key);
    const inner = [first, ...rest].flatMap(({ term }) => term?.categories ?? []);
    step.term.categories = [
      ...new Set([...step.term.categories, ...inner.filter((name) => !isPolarity(name))]),
    ];
  }
}
