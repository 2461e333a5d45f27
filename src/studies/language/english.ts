import commonWords from 'wink-lexicon/src/lexicon.js';
import wordNet from 'wink-lexicon/src/wn-words.js';
import { wordSet } from '../../base/lists.js';
import { detached } from '../filings/detached.js';

/** Model-written: short words of other languages, many of which WordNet lists as English ones. */
const FOREIGN = wordSet(
  'der die das den dem des und im mit von zu auf aus bei um ab als ein ist hat sich nach ' +
    'de du la le les un une et en au aux sur dans pour par est pas se sa ses ne qui que ' +
    'el los las del al con por su sus una es lo da dos em na ao os il di della si non che ' +
    'het een van op te niet och av att til og er af ja ei nie od po za ve bir dan yang',
);
const ENDING = /(?:ies|ied|es|s|ed|ing|er|est|ly)$/;
const WORD = /^[("'“‘«„¿¡[]*([\p{sc=Latin}\p{M}'’-]+)[)"'”»\].,;:!?…]*$/u;
/** As in l'entreprise. */
const ELIDED = /^(?:[ldjns]|qu|[dn]ell|all)['’]\p{L}{3}/u;
/** As in Banco de la Nación. */
const NAME_PARTICLES = /(\p{Lu}\p{L}{0,30} )(?:(?:d[aeiou]s?|de[ilnr]|della|l[ae]|v[ao]n) )+(?=\p{Lu})/gu;
const POSSESSIVE = /['’]s?$/;
/** How much an unknown word says for another language. Capitals mark names, unless all words have them or none. */
const WEIGHTS = { word: 1, unmarked: 0.5, nameOrAbbreviation: 0.25 };
const LONGEST_ABBREVIATION = 3;
const LEAST_EVIDENCE = 2;
/** A lead of so many English words, and one more for every so many characters, is not lost again. */
const SAFE_LEAD = { words: 3, characters: 60 };

const isListed = (word: string): boolean => word in commonWords || word in wordNet;

/** Of a word in lower case. */
export function isEnglishWord(word: string): boolean {
  if (isListed(word)) return true;
  const stem = word.replace(ENDING, '');
  if (stem === word || stem.length < 3) return false;
  return [stem, `${stem}e`, `${stem}y`, stem.replace(/(.)\1$/, '$1')].some(isListed);
}

/** What a piece of text between spaces says for English, and for another language by whether capitals mark names. */
type Evidence = Record<'english' | 'ifMarked' | 'ifUnmarked', number>;

function evidenceOf(piece: string): Evidence {
  // Links, tags, tickers and figures belong to no language.
  const written = WORD.exec(piece)?.[1]!.replace(POSSESSIVE, '') ?? '';
  if (written.length < 2) return { english: 0, ifMarked: 0, ifUnmarked: 0 };
  const word = written.toLowerCase();
  const isEnglish =
    !FOREIGN.has(word) && word.split('-').some((part) => part.length > 1 && isEnglishWord(part));
  const weightOf = (marksNames: boolean): number => {
    if (isEnglish) return 0;
    if (marksNames && word !== written) return WEIGHTS.nameOrAbbreviation;
    if (FOREIGN.has(word)) return WEIGHTS.word;
    if (word.length <= LONGEST_ABBREVIATION) return WEIGHTS.nameOrAbbreviation;
    return marksNames ? WEIGHTS.word : WEIGHTS.unmarked;
  };
  const elision = ELIDED.test(written) ? WEIGHTS.word : 0;
  return {
    english: Number(isEnglish),
    ifMarked: elision + weightOf(true),
    ifUnmarked: elision + weightOf(false),
  };
}

/** News repeats few words many times. */
const remembered = new Map<string, Evidence>();
const MOST_REMEMBERED = 100_000;

function remember(piece: string): Evidence {
  if (remembered.size === MOST_REMEMBERED) remembered.clear();
  const evidence = evidenceOf(piece);
  remembered.set(detached(piece), evidence);
  return evidence;
}

/** Whether a text in Latin letters is English. Undefined if it has too few words that tell. */
export function isEnglish(text: string): boolean | undefined {
  const marksNames = /\p{Lu}/u.test(text) && /(?:^|\s)\p{Ll}/u.test(text);
  const safeLead = SAFE_LEAD.words + text.length / SAFE_LEAD.characters;
  let [english, foreign] = [0, 0];
  const pieces = /\S{2,}/g;
  for (let piece; (piece = pieces.exec(text)?.[0]);) {
    const evidence = remembered.get(piece) ?? remember(piece);
    english += evidence.english;
    foreign += marksNames ? evidence.ifMarked : evidence.ifUnmarked;
    if (english - 2 * foreign >= safeLead) return true;
  }
  if (foreign >= LEAST_EVIDENCE && foreign > english) {
    // Otherwise a firm could lose all its short headlines to its own name.
    const bare = text.replace(NAME_PARTICLES, '$1');
    return bare === text || isEnglish(bare) === false ? false : undefined;
  }
  return english > LEAST_EVIDENCE && english > 2 * foreign ? true : undefined;
}
