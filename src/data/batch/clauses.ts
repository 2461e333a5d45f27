import { isUnnamed } from '../rows/example.js';
import type { Passage, Target } from './targets.js';

/** The marks and conjunctions after which news turns to another subject, in English and Chinese. */
const BREAK = /^(?:[,;.!?，；。！？]|as|while|whilst|whereas|but|although|though|而|但)$/iu;
/** The tokens of 3.5, 1,000 and U.S. that come before the mark. */
const RUNS_ON = { number: /\d$/, initial: /^[a-z]$/i };

/** Whether a token ends one clause and starts the next. It belongs to neither. */
export function isBreak({ ids, vocabulary }: Passage, token: number): boolean {
  if (!vocabulary) return false;
  const pieceAt = (place: number): string => vocabulary.pieces[ids[place]!]?.replace(/^[Ġ▁]/, '') ?? '';
  const piece = pieceAt(token);
  if (!BREAK.test(piece)) return false;
  const before = pieceAt(token - 1);
  if (piece === '.' && RUNS_ON.initial.test(before)) return false;
  if (/^[.,]$/.test(piece)) return !(RUNS_ON.number.test(before) && /^\d/.test(pieceAt(token + 1)));
  const { starts, ends } = vocabulary.wordEdges;
  const isWithinWord = (place: number): boolean => Boolean(ends[ids[place - 1]!] && starts[ids[place]!]);
  return !isWithinWord(token) && !isWithinWord(token + 1);
}

/**
 * 1 at each token of a clause that holds the target. A clause with nothing else in it, as in "Acme, the maker of
 * anvils, gains", says nothing, so it runs on into the next.
 */
export function clauseOf({ example, passage, tokens }: Target): Uint8Array {
  const { length } = passage.ids;
  const own = new Uint8Array(length);
  if (isUnnamed(example)) return own.fill(1);
  const isTarget = new Set(tokens);
  let [start, holdsTarget, holdsMore] = [0, false, false];
  for (let token = 0; token < length; token++) {
    if (isTarget.has(token)) holdsTarget = true;
    else if (!isBreak(passage, token)) holdsMore ||= token > 0;
    else if (!holdsTarget || holdsMore) {
      if (holdsTarget) own.fill(1, start, token);
      [start, holdsTarget, holdsMore] = [token + 1, false, false];
    }
  }
  return holdsTarget ? own.fill(1, start) : own;
}
