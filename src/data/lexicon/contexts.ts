import { groupBy } from '../../base/group-by.js';
import type { Example, Span } from '../rows/example.js';
import { closedUp } from '../text/chinese.js';
import { textKey } from '../text/same-text.js';
import { codePointLength } from '../text/spans.js';
import { segmentsOf, type WordSegment } from '../text/words.js';

interface Word extends Span {
  written: string;
}

/** The different words near the entities of one label in one text. */
export interface Context {
  label: string;
  words: Set<string>;
}

/** In words. */
const REACH = 10;
/** Links, handles, cashtags and instrument codes such as <JNJ.N>. */
const NOT_PROSE = /https?:\/\/\S+|[@$]\w+|<[\w.=-]+>/g;
/** A lone Chinese character would match inside unrelated words. */
const CANDIDATE = /^[\p{L}\p{M}]{2,}$/u;
const HANZI = /\p{sc=Han}/u;
const ONE_HANZI = /^\p{sc=Han}$/u;
/** A word is taken for a name, or a part of one, if it is used so in this share of its uses. */
const NAME_SHARE = 0.3;
/** The segmenter's time grows with the square of a text's length, so it gets a word or a Chinese clause at a time. */
const PIECE = /[^ ,;!?，。；！？\n]{1,2000}|[ ,;!?，。；！？\n]/gu;

/** The segmenter is slow, and most pieces come again, so those that it has cut are kept in `known`. */
function locatedWords(text: string, known: Map<string, WordSegment[]>): Word[] {
  const closed = closedUp(text);
  const prose = closed.replace(NOT_PROSE, (code) => ' '.repeat(codePointLength(code)));
  const words: Word[] = [];
  let start = 0;
  for (const piece of prose.match(PIECE) ?? []) {
    if (!known.has(piece) && !HANZI.test(piece)) known.set(piece, segmentsOf(piece));
    for (const { segment, isWordLike } of known.get(piece) ?? segmentsOf(piece)) {
      const end = start + codePointLength(segment);
      const last = words.at(-1);
      // The segmenter knows few terms of finance, and leaves 涨停 as two characters. So each such pair is tried.
      if (last?.end === start && ONE_HANZI.test(last.written) && ONE_HANZI.test(segment))
        Object.assign(last, { written: last.written + segment, end });
      if (isWordLike) words.push({ written: segment, start, end });
      start = end;
    }
  }
  return closed === text ? words : placedIn(text, closed, words);
}

/** The words of a text that was closed up, at their places in the text itself. */
function placedIn(text: string, closed: string, words: Word[]): Word[] {
  const characters = [...text];
  let next = 0;
  const places = [...closed].map((character) => (next = characters.indexOf(character, next) + 1) - 1);
  return words.map(({ written, start, end }) => ({
    written,
    start: places[start]!,
    end: places[end - 1]! + 1,
  }));
}

/** For each word, how many words away the row's nearest mention is: 0 inside one. */
function distancesTo({ spans }: Example, words: Word[]): number[] {
  const distances = words.map(({ start, end }): number =>
    spans.some((span) => span.start < end && start < span.end) ? 0 : Infinity,
  );
  for (let word = 1; word < words.length; word++)
    distances[word] = Math.min(distances[word]!, distances[word - 1]! + 1);
  for (let word = words.length - 2; word >= 0; word--)
    distances[word] = Math.min(distances[word]!, distances[word + 1]! + 1);
  return distances;
}

const isCapitalised = ({ written }: Word): boolean => /^\p{Lu}/u.test(written);

/**
 * Gives each word to the label of the nearest entity, so that in "A gains as B slumps" B does not get "gains".
 * Names are in no context: the labelled ones, and others that show by their capitals.
 */
export function contextsOf(examples: readonly Example[]): Context[] {
  const contexts: Context[] = [];
  const segments = new Map<string, WordSegment[]>();
  const uses = new Map<string, { all: number; asName: number }>();
  // A repeated text is no further evidence.
  for (const copies of groupBy(examples, ({ text }) => textKey(text)).values()) {
    const rows = copies.filter(({ text }) => text === copies[0]!.text);
    const words = locatedWords(rows[0]!.text, segments);
    const isWholeText = rows[0]!.entity === undefined;
    const distances = rows.map((row) => (isWholeText ? words.map(() => 1) : distancesTo(row, words)));
    const isTitleCase = words.filter(isCapitalised).length > 0.7 * words.length;
    const byLabel = new Map(rows.map(({ label }) => [label!, new Set<string>()]));
    for (const [place, word] of words.entries()) {
      if (!CANDIDATE.test(word.written)) continue;
      const key = word.written.toLowerCase();
      const nearest = distances.reduce((least, row) => Math.min(least, row[place]!), Infinity);
      const use = uses.get(key) ?? { all: 0, asName: 0 };
      uses.set(key, use);
      // A capital says nothing at the start of a text, or in a title.
      const showsCase = place > 0 && !isTitleCase;
      if (nearest === 0 || showsCase) use.all++;
      if (nearest === 0 || (showsCase && isCapitalised(word))) use.asName++;
      if (nearest === 0 || nearest > REACH) continue;
      const labels = new Set(
        rows.filter((_, row) => distances[row]![place] === nearest).map(({ label }) => label!),
      );
      if (labels.size === 1) byLabel.get([...labels][0]!)!.add(key);
    }
    for (const [label, words] of byLabel) contexts.push({ label, words });
  }

  const names = new Set(examples.map(({ entity }) => entity?.toLowerCase()));
  for (const [word, { all, asName }] of uses) if (asName > NAME_SHARE * all) names.add(word);
  for (const { words } of contexts) for (const word of words) if (names.has(word)) words.delete(word);
  return contexts;
}
