// An unmarked word is not always outside every name. Many files mark one firm of each text, a sample of the firms, or
// those on a watch list. So a file must show that it marks them all; until it does, whatever looks like a name is
// left out of the tagging loss.
import { wordSet } from '../../base/lists.js';
import type { Span } from '../../data/rows/example.js';
import { WORD_CHARACTER } from '../../data/text/spans.js';
import { NameFinder } from '../../data/entities/name-finder.js';

/** A text and the mentions that its rows mark. It has one UTF-16 unit for each code point, so spans index it. */
export interface MarkedText {
  text: string;
  mentions: Span[];
  /** Whether it is known to have an entity that `mentions` lacks. */
  isPartial: boolean;
}

/** What leads from a name to the next of a list, as in "Acme <ACM.N>, Zeta" and "Acme and Zeta". */
const TO_NEXT_IN_LIST = /(?: ?[<(][^<>()]{1,20}[>)])?(?:(?:,? and|,) (?=\p{Lu})|、)/uy;
const WORD = new RegExp(`${WORD_CHARACTER}+(?:['’.&]${WORD_CHARACTER}+)*|\\S`, 'gu');
const CAPITAL = /\p{Lu}/u;
const CALENDAR = wordSet(
  'monday tuesday wednesday thursday friday saturday sunday ' +
    'january february march april may june july august september october november december',
);

// FinEntity and SEntFiN mark 97% and 98% of the names next in a list, and 95% and 89% of the names that they mark
// elsewhere. With one entity kept in each text, 7 in 10 kept at random, or half of the names, the first is 70% at most.
const LEAST_LISTS = 10;
const LEAST_LISTED_SHARE = 0.9;
const LEAST_KNOWN_SHARE = 0.8;

/** A word that is part of a marked name this often, such as "Bank" or "gold", may be part of one anywhere. */
const NAME_WORD_SHARE = 0.1;
/** A word, or a pair of words, that the data has less often shows nothing about itself. */
const COMMON_COUNT = 5;

class Share {
  marked = 0;
  all = 0;

  add(isMarked: boolean): void {
    this.marked += Number(isMarked);
    this.all++;
  }

  reaches(least: number): boolean {
    return this.marked >= least * this.all;
  }
}

function shareOf(shares: Map<string, Share>, key: string): Share {
  if (!shares.has(key)) shares.set(key, new Share());
  return shares.get(key)!;
}

/** Whether a span overlaps a marked mention. */
function markTest({ text, mentions }: MarkedText): (span: Span) => boolean {
  const marked = new Uint8Array(text.length);
  for (const { start, end } of mentions) marked.fill(1, start, end);
  return ({ start, end }) => marked.subarray(start, end).includes(1);
}

function listedAfter({ text, mentions }: MarkedText): Span[] {
  return mentions.flatMap(({ end }) => {
    TO_NEXT_IN_LIST.lastIndex = end;
    if (!TO_NEXT_IN_LIST.test(text)) return [];
    return { start: TO_NEXT_IN_LIST.lastIndex, end: TO_NEXT_IN_LIST.lastIndex + 1 };
  });
}

const namesIn = ({ text, mentions }: MarkedText): string[] =>
  mentions.map(({ start, end }) => text.slice(start, end));

type Word = Span & { word: string };

const pairAt = (words: Word[], at: number): string => `${words[at]?.word} ${words[at + 1]?.word}`;

const wordsOf = (text: string): Word[] =>
  Array.from(text.matchAll(WORD), ({ 0: word, index }) => ({ word, start: index, end: index + word.length }));

/** What the marks of one file show about the words that it leaves unmarked. */
export class Marks {
  /** Whether the file marks all the entities of its texts, as a rule. */
  readonly areComplete: boolean;
  private readonly finder: NameFinder;
  /** For each name that is marked somewhere, the texts that have it. */
  private readonly names = new Map<string, Share>();
  private readonly words = new Map<string, Share>();
  /** How often each word follows each other. It is counted only where capitals show nothing. */
  private readonly pairs = new Map<string, number>();
  /** False for Chinese, and for texts in lower case, in capitals or in Title Case. */
  private readonly capitalsShowNames: boolean;

  constructor(texts: MarkedText[], areComplete?: boolean) {
    this.finder = new NameFinder(new Set(texts.flatMap(namesIn)));
    const [listed, capitals, others] = [new Share(), new Share(), new Share()];
    for (const text of texts) {
      const isMarked = markTest(text);
      for (const next of listedAfter(text)) listed.add(isMarked(next));
      for (const { name, spans } of this.finder.find(text.text))
        shareOf(this.names, name).add(spans.some(isMarked));
      for (const { word, ...span } of wordsOf(text.text)) {
        shareOf(this.words, word).add(isMarked(span));
        if (/\p{L}/u.test(word)) (CAPITAL.test(word) ? capitals : others).add(isMarked(span));
      }
    }
    this.capitalsShowNames =
      capitals.marked > others.marked && capitals.all - capitals.marked < others.all - others.marked;
    for (const { text } of this.capitalsShowNames ? [] : texts) {
      const words = wordsOf(text);
      for (const pair of words.map((_, at) => pairAt(words, at)))
        this.pairs.set(pair, (this.pairs.get(pair) ?? 0) + 1);
    }

    // Each name is known from one of its marks, so only its other texts put the file to the test.
    const known = new Share();
    for (const [name, { marked, all }] of this.names) {
      if (/^\p{Ll}/u.test(name)) continue;
      known.marked += marked > 1 ? marked : 0;
      known.all += marked > 1 ? all : all - marked;
    }
    this.areComplete =
      areComplete ??
      (listed.all >= LEAST_LISTS && listed.reaches(LEAST_LISTED_SHARE) && known.reaches(LEAST_KNOWN_SHARE));
  }

  /** The unmarked stretches of a text that may be in the name of an entity. */
  doubtsIn(text: MarkedText): Span[] {
    const isMarked = markTest(text);
    const known = this.finder.find(text.text);
    const missed = [
      ...listedAfter(text),
      ...known.flatMap(({ name, spans }) => (this.names.get(name)!.reaches(0.5) ? spans : [])),
    ];
    // Even a thorough annotator skips a text's entities now and then.
    if (this.areComplete && !text.isPartial && missed.every(isMarked)) return [];

    const words = wordsOf(text.text);
    const isDoubtful = words.map((span, at) => !isMarked(span) && this.mayBeInName(words, at));
    // A name may run on into plain words, as "Bank of Zeta" and "Hong Kong shares" do.
    const doubtful = words.filter((_, at) => isDoubtful[at - 1] || isDoubtful[at] || isDoubtful[at + 1]);
    return [...doubtful, ...listedAfter(text), ...known.flatMap(({ spans }) => spans)];
  }

  private mayBeInName(words: Word[], at: number): boolean {
    const { word } = words[at]!;
    const own = this.words.get(word)!;
    if (!/\p{L}/u.test(word)) return false;
    if (own.reaches(NAME_WORD_SHARE)) return true;
    // Chinese names are rare pairs of common characters.
    const isRare = (place: number): boolean => (this.pairs.get(pairAt(words, place)) ?? 0) < COMMON_COUNT;
    if (!this.capitalsShowNames) return isRare(at - 1) || isRare(at);
    if (!CAPITAL.test(word) || CALENDAR.has(word.toLowerCase())) return false;
    // "The" has its capital from its place.
    const startsSentence = /^[.!?:"“]?$/.test(words[at - 1]?.word ?? '');
    return (
      !startsSentence || (this.words.get(word.toLowerCase())?.all ?? 0) < Math.max(COMMON_COUNT, own.all)
    );
  }
}
