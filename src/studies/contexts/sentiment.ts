import { basename } from 'node:path';
import { polarWordFinder, signOf } from '../../ablate/baselines/polar-words.js';
import { openLexicons } from '../../data/lexicon/lexicon.js';
import { wordsOf } from '../../data/text/words.js';
import type { LoadOptions } from '../../infer/engines/engine.js';
import type { Model } from '../../infer/model.js';
import { sum } from '../../stats/summary.js';
import { type Coverage, dictionaryCoverage } from '../language/coverage.js';
import { type LexiconOption, lexiconsOf } from '../options.js';

export interface SentimentOptions extends LexiconOption, LoadOptions {
  /** A run or a bundle, to judge the clauses in place of the dictionaries. */
  model?: string | Model;
}

export interface Judge {
  /** For people. */
  description: string;
  /** The dictionaries' entries. */
  entries: string[];
  coverage: Coverage;
  /** −1, 0 or +1 for each; undefined for one that a model cannot read. */
  signsOf(clauses: string[]): number[] | Promise<(number | undefined)[]>;
  release?(): void;
}

export async function openJudge(options: SentimentOptions): Promise<Judge> {
  const { model, onEvent } = options;
  const names = lexiconsOf(options);
  const { lexicon, dictionaries } = await openLexicons(names, { onEvent });
  const entries = [...lexicon.positive, ...lexicon.negative, ...lexicon.neutral];
  if (model === undefined) {
    const find = polarWordFinder(lexicon);
    return {
      description: `the words of ${names.map((name) => basename(name)).join(' and ')}`,
      entries,
      coverage: dictionaryCoverage(dictionaries),
      signsOf: (clauses) => clauses.map((clause) => Math.sign(sum(find(wordsOf(clause)).map(signOf)))),
    };
  }
  const scorer = await (await import('../news/model-scorer.js')).modelScorer(model, options);
  return {
    description: typeof model === 'string' ? `the model ${basename(model)}` : 'a trained model',
    entries,
    coverage: scorer.coverage,
    async signsOf(clauses) {
      // Where a firm is not found in the text, its target is all of it.
      const verdicts = await scorer.score(
        clauses.map((text, row) => ({ text, row, firms: [''], found: [] })),
      );
      return verdicts.map((verdict) => verdict?.[0]);
    },
    release: () => scorer.release?.(),
  };
}
