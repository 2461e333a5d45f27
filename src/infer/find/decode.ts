import { Tag, TAG_COUNT } from '../../models/tags.js';

const { outside, first, inner, last, only } = Tag;
const CLOSED = [outside, last, only];
const OPEN = [first, inner];
/** By tag, those that may come before it. */
const BEFORE = [CLOSED, CLOSED, OPEN, OPEN, CLOSED];
/** A name neither starts nor ends inside a word. */
const BEFORE_IN_WORD = [[outside], [], OPEN, OPEN, []];

/**
 * The first and last token of each name in the likeliest tagging that is well formed, by Viterbi's algorithm.
 * `scores` are [tokens, 5] log-probabilities, and `continuesWord` tells a token that is not the first of its word.
 */
export function decodeNames(
  scores: Float32Array,
  continuesWord: (token: number) => boolean,
): [first: number, last: number][] {
  const length = scores.length / TAG_COUNT;
  const cameFrom = new Uint8Array(scores.length);
  let totals = [0, -Infinity, -Infinity, -Infinity, -Infinity];
  const bestOf = (tags: number[]): number =>
    tags.reduce((best, tag) => (totals[tag]! > totals[best]! ? tag : best));
  for (let token = 0; token < length; token++) {
    totals = (continuesWord(token) ? BEFORE_IN_WORD : BEFORE).map((allowed, tag) => {
      if (allowed.length === 0) return -Infinity;
      const place = token * TAG_COUNT + tag;
      return totals[(cameFrom[place] = bestOf(allowed))]! + scores[place]!;
    });
  }

  const names: [number, number][] = [];
  for (let [token, end, tag] = [length - 1, 0, bestOf(CLOSED)]; token >= 0; token--) {
    if (tag === last || tag === only) end = token;
    if (tag === first || tag === only) names.push([token, end]);
    tag = cameFrom[token * TAG_COUNT + tag]!;
  }
  return names.reverse();
}
