import { openLexicons } from '../../data/lexicon/lexicon.js';
import { InputError } from '../../errors.js';
import type { LoadOptions } from '../../infer/engines/engine.js';
import type { Model } from '../../infer/model.js';
import { gather } from '../../stats/vectors.js';
import type { SCORE_KINDS } from '../choices.js';
import { countDropped, describeDropped, type Dropped } from '../dropped.js';
import { languageAdvice } from '../language/coverage.js';
import { languageOf } from '../language/languages.js';
import { type LexiconOption, lexiconsOf } from '../options.js';
import { type FirmDays, type Mentions, sumByFirmDay } from './aggregate.js';
import { dictionaryScorer } from './dictionary-scorer.js';
import { type FilterOptions, itemsOf } from './items.js';
import { knownFirms, linkerFor, type LinkOptions } from './linking.js';
import { type NewsFile, type NewsFileOptions, openNews } from './news-file.js';
import { withJournal } from './score-journal.js';
import type { Scorer } from './scorer.js';

export interface ScoreNewsOptions
  extends NewsFileOptions, LinkOptions, FilterOptions, LexiconOption, LoadOptions {
  /** A run, a bundle or a loaded model. Without one, the scores come from a dictionary. */
  model?: string | Model;
  /** +1, 0 or −1, the default; or P(positive) − P(negative), for which a dictionary gives its net share of words. */
  score?: (typeof SCORE_KINDS)[number];
  /** A file that keeps the scores as they are made, so that a later call need not make them again. It is left there. */
  journal?: string;
  /** Give up the journal of a different job. */
  overwrite?: boolean;
  /** Is shown the firms that the news could count for before any is scored, and may throw. */
  checkFirms?: (firms: string[]) => void;
  signal?: AbortSignal;
}

export interface NewsCounts {
  /** Rows of the news table: those scored and those dropped. */
  read: number;
  scored: number;
  dropped: Dropped;
  /** Of the scored, those whose scores an earlier job had made. */
  resumed: number;
}

export interface ScoredNews extends NewsCounts {
  mentions: Mentions;
  /** For `indexByPeriod`, at any frequency. */
  firmDays: FirmDays;
}

async function scorerFor(options: ScoreNewsOptions): Promise<Scorer> {
  const { model, lexicon = [], onEvent } = options;
  if (model === undefined) return dictionaryScorer(await openLexicons(lexiconsOf(options), { onEvent }));
  if (lexicon.length > 0)
    throw new InputError('A model holds its own dictionary. Give either --model or --lexicon.');
  return (await import('./model-scorer.js')).modelScorer(model, options);
}

/** The firms' scores in the items, in the file's order. */
interface Scores {
  names: string[];
  rows: number[];
  scores: number[];
  languages: string[];
}

/** Without those whose language only their firm's other news shows to be unreadable. */
function withoutUnclear(all: Scores, { coverage }: Scorer, dropped: Dropped): Scores {
  const problems = all.names.map((firm, at) => coverage.problemAfterAll(all.languages[at]!, firm));
  if (!problems.some(Boolean)) return all;
  const kept = <Value>(values: Value[]): Value[] => values.filter((_, at) => !problems[at]);
  const rows = kept(all.rows);
  countDropped(dropped, problems.find(Boolean)!, new Set(all.rows).size - new Set(rows).size);
  return { names: kept(all.names), rows, scores: kept(all.scores), languages: kept(all.languages) };
}

/** Times are looked up last, since a repeat further down the file can make an item's earlier. */
function mentionsOf({ moments }: NewsFile, { names, rows, scores }: Scores): Mentions {
  const firms = [...new Set(names)].sort();
  const places = new Map(firms.map((firm, place) => [firm, place]));
  const row = new Int32Array(rows);
  return {
    firms,
    firm: row.map((_, at) => places.get(names[at]!)!),
    row,
    score: new Float64Array(scores),
    days: gather(moments.days, row),
    seconds: gather(moments.seconds, row),
  };
}

async function scoreWith(scorer: Scorer, options: ScoreNewsOptions): Promise<ScoredNews> {
  const { journal, onEvent, signal } = options;
  const known = await knownFirms(options);
  const file = await openNews(options, {
    firm: options.link !== 'aliases',
    kinds: Boolean(options.dropAnnouncements || options.dropTypes?.length),
  });
  const { link, firms: candidates } = linkerFor(file, known, options);
  options.checkFirms?.(candidates);
  const report = (done: number): void =>
    onEvent?.({ type: 'progress', task: 'Scoring', done, total: file.length, unit: 'items' });
  const part = options.score === 'probability' ? 1 : 0;
  const all: Scores = { names: [], rows: [], scores: [], languages: [] };
  const dropped: Dropped = {};

  const log = journal === undefined ? undefined : await withJournal(scorer, journal, options.overwrite);
  for await (const chunk of itemsOf(file, link, options, dropped)) {
    signal?.throwIfAborted();
    const items = chunk.flatMap(({ row, text, firms, found }) => {
      const language = languageOf(text);
      const problem = scorer.coverage.problemOf(language, firms);
      if (problem) countDropped(dropped, problem);
      return problem ? [] : { row, text, firms, found, language };
    });
    const verdicts = items.length > 0 ? await (log ?? scorer).score(items) : [];
    let next = 0;
    for (const { row, firms, language } of items) {
      for (const firm of firms) {
        const verdict = verdicts[next++];
        if (!verdict) continue;
        all.names.push(firm);
        all.rows.push(row);
        all.scores.push(verdict[part]);
        all.languages.push(language);
      }
      if (all.rows.at(-1) !== row) countDropped(dropped, 'the model cannot read it');
    }
    report(chunk.at(-1)!.row);
  }
  report(file.length);
  const mentions = mentionsOf(file, withoutUnclear(all, scorer, dropped));
  const scored = mentions.row.filter((row, at) => row !== mentions.row[at - 1]).length;
  if (scored === 0)
    throw new InputError(
      `${file.name}: no item is left to score. ${describeDropped(dropped)}${languageAdvice(Object.keys(dropped))}`,
    );
  const resumed = log?.resumed ?? 0;
  return { read: file.length, scored, dropped, resumed, mentions, firmDays: sumByFirmDay(mentions) };
}

/** Cleans the news, links it to firms and scores it. Texts are held a chunk at a time; only numbers are kept. */
export async function scoreNews(options: ScoreNewsOptions): Promise<ScoredNews> {
  const scorer = await scorerFor(options);
  try {
    return await scoreWith(scorer, options);
  } finally {
    scorer.release?.();
  }
}
