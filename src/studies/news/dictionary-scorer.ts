import { polarWordFinder, signOf } from '../../ablate/baselines/polar-words.js';
import { wordSet } from '../../base/lists.js';
import type { Merged } from '../../data/lexicon/merge.js';
import type { Span } from '../../data/rows/example.js';
import { codePointLength } from '../../data/text/spans.js';
import { wordsOf } from '../../data/text/words.js';
import { dictionaryCoverage } from '../language/coverage.js';
import type { Item } from './items.js';
import type { Scorer, Verdict } from './scorer.js';

/** Stands for a firm's name among the words, so that "Best Buy" is no good news. */
const NAME = '<firm>';
const CLAUSE_ENDS = wordSet(', ; . ! ? 。 but while whereas as although though despite after 但 而');
/** What stands between the names of a list, which share their verb. */
const JOINERS = wordSet(', & / - . and or inc corp co ltd plc 、 和 与 及');

/** Firms that are named together, from one word up to another. */
interface Group {
  start: number;
  end: number;
  firms: string[];
}

function wordsAndGroups({ text, found }: Item): { words: string[]; groups: Group[] } {
  const points = found.length > 0 && codePointLength(text) < text.length ? [...text] : undefined;
  const wordsIn = (start: number, end?: number): string[] =>
    wordsOf(points ? points.slice(start, end).join('') : text.slice(start, end));
  const mentions: (Span & { name: string })[] = [];
  for (const { name, spans } of found)
    for (const { start, end } of spans) mentions.push({ name, start, end });
  const words: string[] = [];
  const groups: Group[] = [];
  let passed = 0;
  for (const { name, start, end } of mentions.sort((a, b) => a.start - b.start)) {
    const between = wordsIn(passed, start);
    for (const word of between) words.push(word);
    // A full stop alone ends a sentence, though that of "Inc." does not.
    const isListed = groups.length > 0 && between[0] !== '.' && between.every((word) => JOINERS.has(word));
    if (!isListed) groups.push({ start: words.length, end: 0, firms: [] });
    groups.at(-1)!.firms.push(name);
    groups.at(-1)!.end = words.push(NAME);
    passed = end;
  }
  return { words: words.concat(wordsIn(passed)), groups };
}

/** The firms last named in the word's clause; else the next named in it; else the last named before, or the first of all. */
function ownersOf(place: number, words: string[], groups: Group[]): string[] {
  const following = groups.findIndex(({ start }) => start > place);
  const [before, after] = following < 0 ? [groups.at(-1)] : [groups[following - 1], groups[following]];
  if (!before || !after) return (before ?? after)!.firms;
  const isOneClause = (start: number, end: number): boolean => {
    for (let at = start; at < end; at++)
      if (CLAUSE_ENDS.has(words[at]!) && !(words[at] === '.' && JOINERS.has(words[at - 1]!))) return false;
    return true;
  };
  return (!isOneClause(before.end, place) && isOneClause(place, after.start) ? after : before).firms;
}

/** Grades a firm by (positive − negative) / (positive + negative) of its words, a negated word changing sides. */
export function dictionaryScorer({ lexicon, dictionaries }: Merged): Scorer {
  const findPolarWords = polarWordFinder(lexicon);
  function verdictsOf(item: Item): Verdict[] {
    const { words, groups } = wordsAndGroups(item);
    const polarWords = findPolarWords(words);
    return item.firms.map((firm) => {
      const isShared = item.found.length > 1 && item.found.some(({ name }) => name === firm);
      let [net, total] = [0, 0];
      for (const word of polarWords) {
        if (isShared && !ownersOf(word.place, words, groups).includes(firm)) continue;
        net += signOf(word);
        total += Math.abs(signOf(word));
      }
      return [Math.sign(net), net / (total || 1)];
    });
  }
  return {
    identity: JSON.stringify(lexicon),
    coverage: dictionaryCoverage(dictionaries),
    score: (items) => items.flatMap(verdictsOf),
  };
}
