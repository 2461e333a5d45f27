import { readFileSync } from 'node:fs';
import { packageFile } from '../../base/paths.js';

interface Lists {
  valences: Map<string, number>;
  emoji: Map<string, string>;
  boosters: Map<string, number>;
  idioms: Map<string, number>;
  negations: Set<string>;
}

interface VaderScores {
  /** From −1 to 1. Its authors call a text neutral within ±0.05. */
  compound: number;
  /** Shares that sum to 1, unless the text is blank. */
  positive: number;
  negative: number;
  neutral: number;
}

const CAPITALS_BOOST = 0.733;
const NEGATION_FACTOR = -0.74;
/** Of a booster one, two and three words back. */
const BOOSTER_SHARES = [1, 0.95, 0.9];
// The look-behind keeps a long run of punctuation from being scanned once for each of its characters.
const OUTER_PUNCTUATION = /^[!-/:-@[-`{-~]+|(?<![!-/:-@[-`{-~])[!-/:-@[-`{-~]+$/g;

let loaded: Lists | undefined;

function readLists(): Lists {
  type Stored = Record<'valences' | 'boosters' | 'idioms', Record<string, number>> & {
    emoji: Record<string, string>;
    negations: string[];
  };
  const stored = JSON.parse(readFileSync(packageFile('assets/vader.json'), 'utf8')) as Stored;
  return {
    valences: new Map(Object.entries(stored.valences)),
    emoji: new Map(Object.entries(stored.emoji)),
    boosters: new Map(Object.entries(stored.boosters)),
    idioms: new Map(Object.entries(stored.idioms)),
    negations: new Set(stored.negations),
  };
}

/** Cut as vaderSentiment cuts them, with their case and emoticons. */
function vaderTokens(text: string, { emoji }: Lists): string[] {
  const described = text.replace(/[^ -~]/gu, (symbol) =>
    emoji.has(symbol) ? ` ${emoji.get(symbol)}` : symbol,
  );
  return (described.match(/\P{White_Space}+/gu) ?? []).map((token) => {
    const bare = token.replace(OUTER_PUNCTUATION, '');
    // What is left of an emoticon is short.
    return bare.length > 4 || [...bare].length > 2 ? bare : token;
  });
}

/** The factor for a negation `back` words before a word; `near` gives the words by their distance from it. */
function negationFactor(near: (offset: number) => string, back: number, { negations }: Lists): number {
  const stresses = (offset: number): boolean => near(offset) === 'so' || near(offset) === 'this';
  const word = near(-back);
  if (back > 1 && word === 'never' && stresses(1 - back)) return 1.25;
  if (back === 3 && stresses(-1)) return 1.25;
  if (back > 1 && word === 'without' && (near(-1) === 'doubt' || near(1 - back) === 'doubt')) return 1;
  return negations.has(word) || word.includes("n't") ? NEGATION_FACTOR : 1;
}

function withIdioms(valence: number, near: (offset: number) => string, { idioms, boosters }: Lists): number {
  const phrase = (from: number, to: number): string =>
    from === to ? near(to) : `${near(from)} ${phrase(from + 1, to)}`;
  const before = [phrase(-3, -1), phrase(-3, -2), phrase(-2, -1)];
  const idiom = [phrase(0, 2), phrase(0, 1), phrase(-1, 0), phrase(-2, 0), phrase(-2, -1), ...before].find(
    (words) => idioms.has(words),
  );
  return before.reduce(
    (total, words) => total + (boosters.get(words) ?? 0),
    idioms.get(idiom ?? '') ?? valence,
  );
}

function valenceAt(place: number, words: string[], shouted: boolean[], lists: Lists): number {
  const { valences, boosters } = lists;
  const word = words[place]!;
  const listed = valences.get(word);
  if (listed === undefined || boosters.has(word)) return 0;
  const near = (offset: number): string => words[place + offset] ?? '';
  if (word === 'kind' && near(1) === 'of') return 0;

  let valence = word === 'no' && valences.has(near(1)) ? 0 : listed;
  if (near(-1) === 'no' || near(-2) === 'no' || (near(-3) === 'no' && ['or', 'nor'].includes(near(-1)))) {
    valence = listed * NEGATION_FACTOR;
  }
  const stress = (at: number): number => (shouted[at] ? (valence > 0 ? CAPITALS_BOOST : -CAPITALS_BOOST) : 0);
  valence += stress(place);
  for (let back = 1; back <= Math.min(3, place); back++) {
    if (valences.has(near(-back))) continue;
    const boost = boosters.get(near(-back));
    if (boost) valence += ((valence < 0 ? -boost : boost) + stress(place - back)) * BOOSTER_SHARES[back - 1]!;
    valence *= negationFactor(near, back, lists);
    if (back === 3) valence = withIdioms(valence, near, lists);
  }
  return near(-1) === 'least' && !['at', 'very'].includes(near(-2)) ? valence * NEGATION_FACTOR : valence;
}

/** A leftist heap of places, with the earliest on top. */
interface Places {
  first: number;
  rank: number;
  left?: Places;
  right?: Places;
}

function united(a?: Places, b?: Places): Places | undefined {
  if (!a || !b) return a ?? b;
  if (b.first < a.first) return united(b, a);
  const right = united(a.right, b)!;
  [a.left, a.right] = (a.left?.rank ?? 0) < right.rank ? [right, a.left] : [a.left, right];
  a.rank = (a.right?.rank ?? 0) + 1;
  return a;
}

/** Halves what comes before the first "but", and stresses what follows. */
function weighContrast(valences: number[], but: number): void {
  const placesOf = new Map<number, Places | undefined>();
  const note = (place: number): void =>
    void placesOf.set(valences[place]!, united(placesOf.get(valences[place]!), { first: place, rank: 1 }));
  valences.forEach((valence, place) => {
    if (valence === 0) return;
    note(place);
    // The original finds a word by its value, and so may take an earlier one. Published scores depend on that.
    const { first, left, right } = placesOf.get(valence)!;
    placesOf.set(valence, united(left, right));
    valences[first] = valence * (first < but ? 0.5 : 1.5);
    note(first);
  });
}

function punctuationStress(text: string): number {
  const [exclamations, questions] = [text.split('!').length - 1, text.split('?').length - 1];
  return Math.min(exclamations, 4) * 0.292 + (questions > 3 ? 0.96 : questions > 1 ? questions * 0.18 : 0);
}

/** Each word's valence in its context; 0 for a neutral word. */
export function vaderValences(text: string): number[] {
  const lists = (loaded ??= readLists());
  const written = vaderTokens(text, lists);
  const words = written.map((word) => word.toLowerCase());
  const capitals = written.map((word, place) => word !== words[place] && word === word.toUpperCase());
  const shouted = capitals.includes(false) ? capitals : [];
  const valences = words.map((_, place) => valenceAt(place, words, shouted, lists));
  if (words.includes('but')) weighContrast(valences, words.indexOf('but'));
  return valences;
}

/** VADER (Hutto and Gilbert, 2014) for English: the scores of Python's vaderSentiment 3.3.2, unrounded. */
export function vaderScores(text: string): VaderScores {
  return scoresOf(text, vaderValences(text));
}

/** For a caller that has the text's valences already. */
export function scoresOf(text: string, valences: number[]): VaderScores {
  if (valences.length === 0) return { compound: 0, positive: 0, negative: 0, neutral: 0 };
  let [total, positive, negative, neutral] = [0, 0, 0, 0];
  for (const valence of valences) {
    total += valence;
    if (valence > 0) positive += valence + 1;
    else if (valence < 0) negative += 1 - valence;
    else neutral++;
  }
  const stress = punctuationStress(text);
  total += Math.sign(total) * stress;
  if (positive > negative) positive += stress;
  else if (negative > positive) negative += stress;
  const whole = positive + negative + neutral;
  return {
    compound: total / Math.sqrt(total * total + 15),
    positive: positive / whole,
    negative: negative / whole,
    neutral: neutral / whole,
  };
}
