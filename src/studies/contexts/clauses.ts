import { wordSet } from '../../base/lists.js';
import { sentencesOf } from '../sentences.js';

// In place of Stanford OpenIE, rules cut each sentence into pieces that cover it without overlap. The lists are
// model-written. Saved contexts rely on these cuts, so a change to them needs a new format.

/** Each starts a clause wherever it stands. */
const CONJUNCTIONS = wordSet('but while whereas although though because unless despite');
/** These do after a comma. */
const AFTER_COMMA =
  /^(?:which|where|when|whose|so|yet|as|resulting|reflecting|(?:\w+ly )?(?:due to|driven by)) /;
const OFFSET = /^(?:(?:which|and) (?:was|were) )?(?:\w+ly |more than )?offset (?:in part )?by /;
/** A sentence that opens with one has its main clause after a comma. */
const SUBORDINATORS = wordSet('while whereas although though because unless if when since as after');
const VERBS = wordSet(
  'is are was were has have had do does did will would may might can cannot could should must ' +
    'rose fell grew lost sold paid said saw took became began rises falls expect expects believe believes ' +
    'remain remains continue continues include includes increased decreased declined improved dropped',
);
const PRONOUNS = wordSet('we it they this');
const PREPOSITIONS = wordSet('of in to for by with from on at');
const BEFORE_ADJECTIVE = new Set([...PREPOSITIONS, ...wordSet('the a an our its their and or ,')]);
const ENDS_SUBJECT = wordSet(', and that which who where when if as');
/** In words, from "and" or a comma to the verb of the clause that it starts. */
const LONGEST_SUBJECT = 6;

/** Accounting terms, and then idioms. */
const SET_PHRASES = (
  'research and development|general and administrative|plant and equipment|property and equipment|' +
  'cash and cash equivalents|cash and equivalents|depreciation and amortization|mergers and acquisitions|' +
  'sales and marketing|selling and marketing|assets and liabilities|gains and losses|profit and loss|' +
  'principal and interest|interest and penalties|salaries and wages|commitments and contingencies|' +
  'risks and uncertainties|goodwill and other|goodwill and intangible|products and services|goods and services|' +
  'oil and gas|supply and demand|terms and conditions|estimates and assumptions|laws and regulations|' +
  'all but|nothing but|anything but|a while|not because|even though|including but|including, but'
).split('|');

const TOKEN = /\p{sc=Han}|\d+(?:[.,:]\d+)*|[\p{L}\p{M}]+(?:['’-]\p{L}+)*|--|\S/gu;
const STOP = /^[;:•；：，]$/;
const DASH = /^(?:—|--)$/;
const isWord = (token: string): boolean => /^[\p{L}\d]/u.test(token);
const tokensOf = (text: string): string[] => text.toLowerCase().match(TOKEN) ?? [];

/** A word in -ed after "the" or "of" is an adjective. */
function isVerb(tokens: string[], at: number): boolean {
  const token = tokens[at]!;
  return /^[a-z]{2,}[^e]ed$/.test(token) ? !BEFORE_ADJECTIVE.has(tokens[at - 1] ?? ',') : VERBS.has(token);
}

/** `isSure` takes no word in -ed but the listed verbs, unless a pronoun is its subject. */
function hasSubjectAndVerb(tokens: string[], start: number, isSure = false): boolean {
  if (PREPOSITIONS.has(tokens[start]!) || /^\d/.test(tokens[start]!)) return false;
  for (let at = start; at < Math.min(tokens.length, start + LONGEST_SUBJECT + 1); at++) {
    if (CONJUNCTIONS.has(tokens[at]!) || ENDS_SUBJECT.has(tokens[at]!)) break;
    if (!isVerb(tokens, at)) continue;
    return at > start && (!isSure || VERBS.has(tokens[at]!) || PRONOUNS.has(tokens[start]!));
  }
  return false;
}

/** The set phrases, and the entries of a dictionary that a cut could fall inside. */
export function phrasesToKeep(entries: string[]): string[] {
  return [...new Set([...SET_PHRASES, ...entries.filter((entry) => mayBeCut(entry))])];
}

function mayBeCut(entry: string): boolean {
  return tokensOf(entry).some(
    (token, at) =>
      STOP.test(token) ||
      DASH.test(token) ||
      token === ',' ||
      (at > 0 && (CONJUNCTIONS.has(token) || /^(?:and|which|offset|more|\w+ly)$/.test(token))),
  );
}

/** Cuts a text into clauses, never inside one of `phrases`. Every word is in exactly one clause. */
export function clauseCutter(phrases: string[]): (text: string) => string[] {
  const kept = phrases.map(tokensOf);
  const splitsPhrase = (tokens: string[], cut: number): boolean =>
    kept.some((phrase) =>
      phrase.some(
        (_, before) => before > 0 && phrase.every((token, at) => tokens[cut - before + at] === token),
      ),
    );

  function cut(sentence: string): string[] {
    const matches = [...sentence.matchAll(TOKEN)];
    const tokens = matches.map(([token]) => token.toLowerCase());
    let wordsLeft = tokens.filter(isWord).length;
    const starts = [0];
    let clause = { first: 0, words: 0, hasVerb: false };

    function startsClause(at: number): boolean {
      const [previous, token] = [tokens[at - 1]!, tokens[at]!];
      if (STOP.test(previous) || CONJUNCTIONS.has(token)) return true;
      const ahead = (): string => `${tokens.slice(at, at + 8).join(' ')} `;
      if (!clause.hasVerb) return previous === ',' && OFFSET.test(ahead());
      if (DASH.test(previous)) return hasSubjectAndVerb(tokens, at);
      // In "the gain was offset by", there is no clause before the verb.
      if (!VERBS.has(previous) && !previous.endsWith('ly') && previous !== 'than' && OFFSET.test(ahead()))
        return true;
      if (token === 'and') return hasSubjectAndVerb(tokens, at + 1, previous !== ',');
      if (previous !== ',') return false;
      return (
        AFTER_COMMA.test(ahead()) ||
        (SUBORDINATORS.has(tokens[clause.first]!) && hasSubjectAndVerb(tokens, at))
      );
    }

    tokens.forEach((token, at) => {
      if (!isWord(token)) return;
      if (clause.words >= 2 && wordsLeft >= 3 && startsClause(at) && !splitsPhrase(tokens, at)) {
        starts.push(matches[at]!.index);
        clause = { first: at, words: 0, hasVerb: false };
      }
      clause.words++;
      clause.hasVerb ||= isVerb(tokens, at);
      wordsLeft--;
    });
    return starts.map((start, at) => sentence.slice(start, starts[at + 1]).trim());
  }

  return (text) =>
    sentencesOf(text)
      .flatMap(cut)
      .filter((clause) => /\p{L}/u.test(clause));
}
