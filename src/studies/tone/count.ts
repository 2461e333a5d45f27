import { LOOKALIKES } from '../../ablate/baselines/polar-words.js';
import type { Step, Vocabulary } from './vocabulary.js';

/** All that is kept of a document's text. */
export interface Counted {
  words: number;
  /** Its distinct terms' ids, each followed by its count. */
  terms: Int32Array;
  /** How many of its positive and negative words stand in a negation. */
  negated: { positive: number; negative: number };
}

/** Model-written. Filings are full of "including, but not limited to, losses". */
const NO_NEGATION = new Set([
  ...LOOKALIKES,
  'not limited',
  'without limitation',
  'without limiting',
  'or not',
]);

export function wordCounter(vocabulary: Vocabulary): (text: string) => Counted {
  const tally: number[] = [];
  return (text) => {
    const tokens = vocabulary.cutter.cut(text).map((written) => vocabulary.token(written));
    while (tally.length < vocabulary.terms.length) tally.push(0);
    const seen: number[] = [];
    const negated = { positive: 0, negative: 0 };
    let [words, isNegated] = [0, false];

    for (let place = 0, end = 1; place < tokens.length; place = end++) {
      const token = tokens[place]!;
      let { term } = token;
      let step: Step | undefined = token;
      for (let at = place + 1; (step = step.next?.get(tokens[at]!)); at++)
        if (step.term) [term, end] = [step.term, at + 1];
      for (let at = place; at < end; at++) if (tokens[at]!.isWord) words++;
      if (term && tally[term.id]!++ === 0) seen.push(term.id);
      if (term && isNegated) {
        if (term.categories.includes('positive')) negated.positive++;
        else if (term.categories.includes('negative')) negated.negative++;
      }
      // A phrase such as "not material" has its negation in its own polarity.
      if (end > place + 1 || !token.scope) continue;
      if (token.scope === 'closes') isNegated = false;
      else {
        const pairs = [`${tokens[place - 1]?.text} ${token.text}`, `${token.text} ${tokens[end]?.text}`];
        isNegated ||= !pairs.some((pair) => NO_NEGATION.has(pair));
      }
    }

    const terms = new Int32Array(2 * seen.length);
    seen.forEach((id, at) => {
      terms[2 * at] = id;
      terms[2 * at + 1] = tally[id]!;
      tally[id] = 0;
    });
    return { words, terms, negated };
  };
}
