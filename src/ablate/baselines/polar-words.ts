import { nodeAt, type Trie } from '../../base/trie.js';
import { type Lexicon, POLARITIES, type Polarity } from '../../data/lexicon/lexicon.js';
import { wordsOf } from '../../data/text/words.js';
import { wordLength } from './context.js';

/** A dictionary entry found in a text. */
export interface PolarWord {
  /** Of its first word. */
  place: number;
  polarity: Polarity;
  negated: boolean;
}

type Role = Polarity | 'negation' | 'plain';

// Model-written lists.
export const NEGATIONS = (
  "no,not,never,none,neither,nor,without,cannot,hardly,barely,unlikely,unable,can't,won't,don't,doesn't,didn't," +
  "isn't,aren't,wasn't,weren't,hasn't,haven't,hadn't,couldn't,shouldn't,wouldn't," +
  '不,没,没有,未,未能,无,无法,并非,绝非,难以'
).split(',');
export const LOOKALIKES =
  'not only,not just,no doubt,no.,不断,不仅,不但,不少,不过,不同,不久,不论,不管,不得不,未来,无论,无疑,无线,无人'.split(
    ',',
  );
/** In words. Punctuation ends it sooner. */
const NEGATION_REACH = 3;
const SIGNS = { positive: 1, negative: -1, neutral: 0 };
const PAUSE = /^[,.;:!?。]$/;

type Phrases = Trie<string, { role: Role }>;

function phrasesOf(lexicon?: Lexicon): Phrases {
  const root: Phrases = {};
  const add = (entries: string[], role: Role): void => {
    for (const entry of entries) nodeAt(root, wordsOf(entry)).role = role;
  };
  if (lexicon) for (const polarity of POLARITIES) add(lexicon[polarity], polarity);
  // General dictionaries list "no" and "not" as negative words, which would then negate nothing.
  add(NEGATIONS, 'negation');
  add(
    LOOKALIKES.filter(
      (entry) => !lexicon || POLARITIES.every((polarity) => !lexicon[polarity].includes(entry)),
    ),
    'plain',
  );
  return root;
}

/** The longest phrase at each place, without overlaps. */
function findPhrases(words: string[], root: Phrases): { place: number; end: number; role: Role }[] {
  const found = [];
  for (let place = 0; place < words.length;) {
    let longest;
    let node = root.next?.get(words[place]!);
    for (let end = place + 1; node; node = node.next?.get(words[end++] ?? '')) {
      if (node.role) longest = { place, end, role: node.role };
    }
    if (longest) found.push(longest);
    place = longest?.end ?? place + 1;
  }
  return found;
}

/** Finds a dictionary's entries among the words of `wordsOf`, and whether a negation comes just before. */
export function polarWordFinder(lexicon: Lexicon): (words: string[]) => PolarWord[] {
  const phrases = phrasesOf(lexicon);
  return (words) => {
    let negatedUntil = 0;
    const found: PolarWord[] = [];
    for (const { place, end, role } of findPhrases(words, phrases)) {
      if (role === 'negation') {
        negatedUntil = end;
        for (let left = NEGATION_REACH; left > 0 && !PAUSE.test(words[negatedUntil] ?? '.');) {
          left -= wordLength(words[negatedUntil++]!);
        }
      } else if (role !== 'plain') found.push({ place, polarity: role, negated: place < negatedUntil });
    }
    return found;
  };
}

const negationPhrases = phrasesOf();

/** In English or Chinese. */
export function hasNegation(text: string): boolean {
  return findPhrases(wordsOf(text), negationPhrases).some(({ role }) => role === 'negation');
}

export function signOf({ polarity, negated }: PolarWord): number {
  return SIGNS[polarity] * (negated ? -1 : 1);
}
