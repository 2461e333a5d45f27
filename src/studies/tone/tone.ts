import { join } from 'node:path';
import { scoresOf, vaderValences } from '../../ablate/baselines/vader.js';
import { lexiconFiles } from '../../data/lexicon/names.js';
import { InputError } from '../../errors.js';
import type { LoadOptions } from '../../infer/engines/engine.js';
import type { Model } from '../../infer/model.js';
import type { Frequency } from '../calendar.js';
import { countDropped, describeDropped, type Dropped } from '../dropped.js';
import { type DocumentOptions, readDocuments } from '../filings/documents.js';
import { type Facts, unifyFirms } from '../filings/facts.js';
import { type Coverage, languageAdvice } from '../language/coverage.js';
import { languageOf, mayBeEnglish } from '../language/languages.js';
import { type LexiconOption, lexiconsOf, numbersOf } from '../options.js';
import { type OutOptions, requireFolder, writeRows } from '../output.js';
import type { PriceInput, SidePriceOptions } from '../prices/read.js';
import { type Counted, wordCounter } from './count.js';
import type { ChunkScorer, Pooling } from './model-tone.js';
import { type DocumentTone, isScored, type ToneResult, type VaderTone } from './results.js';
import { toneRows } from './rows.js';
import { correlationsOf, returnGroups, trendsOf } from './summaries.js';
import { loadLemmatiser } from './tokens.js';
import { Vocabulary } from './vocabulary.js';
import { Weigher } from './weigh.js';
import { readWordLists } from './word-lists.js';

export interface ToneOptions
  extends DocumentOptions, SidePriceOptions, LexiconOption, LoadOptions, OutOptions {
  /** Filings, text files, folders of them, and tables with a text in each row. */
  files: string | readonly string[];
  /** Shorter words are dropped; 3 by default. */
  minLetters?: number;
  lemmatize?: boolean;
  vader?: boolean;
  /** A run or a bundle, or a model that is already loaded. */
  model?: string | Model;
  /** Of the model's probabilities over a document's chunks; the mean by default. */
  pool?: Pooling;
  /** Daily prices, for the abnormal return after each document's date. */
  prices?: PriceInput;
  /** Words listed for each category; 20 by default. */
  top?: number;
  /** Of the table's `period` column; the year by default. */
  period?: Frequency;
}

/** A document once its text has been let go. */
interface Kept {
  facts: Facts & { id: string };
  /** It has one of these two. */
  counted?: Counted;
  problem?: string;
  vader?: VaderTone | null;
  model?: DocumentTone['model'];
}

const NO_TONE = { words: null, counts: null, proportional: null, tfidf: null, net: null, withNegation: null };

const RANGES = { minLetters: [3, 1, 100], top: [20, 0, 1_000_000] } as const;

function checkOptions(options: ToneOptions): void {
  const { pool, model, market, prices } = options;
  if (pool !== undefined && model === undefined) throw new InputError('--pool needs --model.');
  if (market !== undefined && prices === undefined)
    throw new InputError("--market needs the firms' --prices.");
}

function vaderTone(text: string): VaderTone {
  const valences = vaderValences(text);
  const counts = { positive: 0, neutral: 0, negative: 0 };
  for (const valence of valences) counts[valence > 0 ? 'positive' : valence < 0 ? 'negative' : 'neutral']++;
  return { ...scoresOf(text, valences), counts };
}

async function readAll(
  options: ToneOptions,
  vocabulary: Vocabulary,
  coverage: Coverage,
  scorer?: ChunkScorer,
): Promise<Kept[]> {
  const count = wordCounter(vocabulary);
  const kept: Kept[] = [];
  const scored: { one: Kept; language: string }[] = [];
  for await (const { text, problem: unread, ...facts } of readDocuments([options.files].flat(), options)) {
    if (text === undefined) {
      kept.push({ facts, problem: unread });
      continue;
    }
    const [counted, language] = [count(text), languageOf(text)];
    // A text that the dictionary cannot read has no tone, rather than a tone of 0.
    const problem =
      coverage.problemOf(language, [facts.firm ?? '']) ?? (counted.words === 0 ? 'no words' : undefined);
    // A post of nothing but emoji has no words, but VADER reads it.
    const vader = options.vader ? (mayBeEnglish(language) ? vaderTone(text) : null) : undefined;
    const one = problem ? { facts, problem, vader } : { facts, counted, vader };
    kept.push(one);
    if (problem) continue;
    scored.push({ one, language });
    await scorer?.add(text, language);
  }
  const modelTones = await scorer?.finish();
  scored.forEach(({ one, language }, place) => {
    one.problem = coverage.problemAfterAll(language, one.facts.firm ?? '');
    if (one.problem) Object.assign(one, { counted: undefined, vader: one.vader && null });
    else one.model = modelTones?.[place];
  });
  return kept;
}

/** Also with the model's tone of each document that was counted, if there is a model. */
async function readAndScore(
  options: ToneOptions,
  vocabulary: Vocabulary,
  coverage: Coverage,
): Promise<Kept[]> {
  if (options.model === undefined) return readAll(options, vocabulary, coverage);
  const [{ withModel }, { ChunkScorer }] = await Promise.all([
    import('../../infer/options.js'),
    import('./model-tone.js'),
  ]);
  return withModel(options.model, options, (model) =>
    readAll(options, vocabulary, coverage, new ChunkScorer(model, options.pool ?? 'mean')),
  );
}

/** The tone of each document by a dictionary's categories and, on request, by VADER and a trained model. */
export async function studyTone(options: ToneOptions): Promise<ToneResult> {
  const { lexicon, prices, out } = options;
  const { minLetters, top } = numbersOf(options, RANGES);
  checkOptions(options);
  requireFolder(
    options,
    [options.files, options.metadata, lexiconFiles(lexicon), prices, options.market],
    ['documents.csv'],
  );
  const { lists, coverage, credits } = await readWordLists(lexiconsOf(options), options);
  const categories = [...lists.keys()];
  const vocabulary = new Vocabulary(lists, {
    minLetters,
    lemmaOf: options.lemmatize ? await loadLemmatiser() : undefined,
  });
  const [dropped, incomplete]: [Dropped, Dropped] = [{}, {}];
  const returnOf = prices && (await (await import('./returns.js')).returnFinder(prices, options, incomplete));

  const kept = await readAndScore(options, vocabulary, coverage);
  for (const { problem } of kept) if (problem) countDropped(dropped, problem);
  const corpus = kept.flatMap(({ counted }) => counted ?? []);
  if (corpus.length === 0) {
    const cause =
      kept.length === 1
        ? `${kept[0]!.facts.id} has no tone: ${kept[0]!.problem}.`
        : `No document has a tone. ${describeDropped(dropped)}`;
    throw new InputError(cause + languageAdvice(Object.keys(dropped)));
  }
  unifyFirms(kept.map(({ facts }) => facts));

  const weigher = new Weigher(vocabulary.terms, categories, corpus);
  const documents = kept.map((one): DocumentTone => {
    if (!one.counted) return { ...one.facts, ...NO_TONE, vader: one.vader, problem: one.problem! };
    // Two spreads would give each document a hidden class of its own, which slows every later read.
    const document: DocumentTone = Object.assign({}, one.facts, weigher.weigh(one.counted));
    if (options.vader) document.vader = one.vader;
    if (one.model !== undefined) document.model = one.model;
    if (returnOf) document.abnormalReturn = returnOf(one.facts);
    if (document.vader === null) countDropped(incomplete, 'no VADER score: it reads only English');
    if (document.model === null) countDropped(incomplete, "no model's score: it cannot read the text");
    return document;
  });
  const scored = documents.filter(isScored);
  const tone: ToneResult = {
    categories,
    documents,
    topWords: weigher.topWords(top),
    trends: trendsOf(scored, categories),
    correlations: correlationsOf(scored, categories),
    returns: returnOf ? returnGroups(scored) : undefined,
    dropped,
    incomplete,
    credits,
  };
  if (out === undefined) return tone;
  writeRows(join(out, 'documents.csv'), toneRows(tone, options.period));
  return { ...tone, report: await (await import('./report.js')).writeToneReport(out, tone, options) };
}
