import commonWords from 'wink-lexicon/src/lexicon.js';
import wordNet from 'wink-lexicon/src/wn-words.js';
import { wordSet } from '../../lists.js';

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

/** Whether a text in Latin letters is English. Undefined if it has too few words that tell. */
export function isEnglish(text: string): boolean | undefined {
  const marksNames = /\p{Lu}/u.test(text) && /(?:^|\s)\p{Ll}/u.test(text);
  const safeLead = SAFE_LEAD.words + text.length / SAFE_LEAD.characters;
  let [english, foreign] = [0, 0];
  for (const [piece] of text.matchAll(/\S{2,}/g)) {
    // Links, tags, tickers and figures belong to no language.
    const written = WORD.exec(piece)?.[1]!.replace(POSSESSIVE, '');
    if (!written || written.length < 2) continue;
    const word = written.toLowerCase();
    const isName = marksNames && word !== written;
    if (ELIDED.test(written)) foreign += WEIGHTS.word;
    if (FOREIGN.has(word)) foreign += isName ? WEIGHTS.nameOrAbbreviation : WEIGHTS.word;
    else if (word.split('-').some((part) => part.length > 1 && isEnglishWord(part))) english++;
    else if (isName || word.length <= LONGEST_ABBREVIATION) foreign += WEIGHTS.nameOrAbbreviation;
    else foreign += marksNames ? WEIGHTS.word : WEIGHTS.unmarked;
    if (english - 2 * foreign >= safeLead) return true;
  }
  if (foreign >= LEAST_EVIDENCE && foreign > english) return false;
  return english > LEAST_EVIDENCE && english > 2 * foreign ? true : undefined;
}
