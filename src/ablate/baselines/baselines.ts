import { setImmediate } from 'node:timers/promises';
import type { Lexicon } from '../../data/lexicon/lexicon.js';
import type { Example } from '../../data/rows/example.js';
import { sliceCodePoints } from '../../data/text/spans.js';
import { computeMetrics } from '../../evaluate/metrics.js';
import type { Watched } from '../../events.js';
import { likeliest } from '../../infer/engines/engine.js';
import { bestBy, sum } from '../../stats/summary.js';
import { contextOf } from './context.js';
import { type Features, featuresOf, NEAR, type PolarContext } from './features.js';
import { fitForest } from './forest.js';
import { fitLinearSvm, fitLogistic } from './linear.js';
import { polarWordFinder, signOf } from './polar-words.js';
import { balancedWeights, type Classifier, type LabelledRows } from './sparse.js';
import { vaderScores } from './vader.js';

interface BaselineTask {
  labels: string[];
  lexicon: Lexicon;
  /** In place of that one. A method that reads a dictionary is run with each, and takes its name. */
  namedLexicons?: { name: string; lexicon: Lexicon }[];
  train: Example[];
  /** Chooses each baseline's settings. */
  validation: Example[];
  /** Its labels are never read. */
  test: Example[];
}

export interface Baseline {
  name: string;
  /** What validation chose, in words. */
  settings: string;
  /** If not, its rows hold 1 for the predicted label and 0 for the others. */
  givesProbabilities: boolean;
  /** [rows, labels] */
  validation: number[][];
  test: number[][];
  /** To fit and score every setting tried. */
  seconds: number;
}

interface Method extends Pick<Baseline, 'name' | 'givesProbabilities'> {
  readsDictionary: boolean;
  /** Each scores the validation rows and then the test rows. */
  candidates: { settings: string; score: () => number[][] }[];
}

export const LEARNERS: {
  name: string;
  fit: (rows: LabelledRows, cost: number) => Classifier;
  costs?: number[];
  givesProbabilities: boolean;
}[] = [
  { name: 'logistic regression', fit: fitLogistic, costs: [1, 3, 10], givesProbabilities: true },
  { name: 'linear SVM', fit: fitLinearSvm, costs: [0.1, 0.3, 1], givesProbabilities: false },
  { name: 'random forest', fit: (rows) => fitForest(rows), givesProbabilities: true },
];

function learnedMethods(
  features: Features,
  readsDictionary: boolean,
  truth: number[],
  classes: number,
): Method[] {
  return LEARNERS.map(({ name, fit, costs, givesProbabilities }) => ({
    name: `TF-IDF${readsDictionary ? ' + dictionary' : ''}, ${name}`,
    readsDictionary,
    givesProbabilities,
    candidates: (costs ?? [0]).flatMap((cost) =>
      [undefined, balancedWeights(truth)].map((weights) => ({
        settings: `${costs ? `C = ${cost}, ` : ''}classes ${weights ? 'balanced' : 'as they come'}`,
        score: () => fit({ features: features.train, truth, classes, weights }, cost)(features.scored),
      })),
    ),
  }));
}

/** The sentences that hold a mention, as written: VADER reads capitals and punctuation. */
function ownSentences({ text, spans }: Example): string {
  const ends = /[.!?;]\s+(?=\p{Lu})|;/u;
  const gaps = [0, ...spans.map(({ end }) => end)].map((start, gap) =>
    sliceCodePoints(text, { start, end: spans[gap]?.start ?? Infinity }).split(ends),
  );
  return gaps
    .flatMap((pieces, gap) =>
      pieces.filter((_, at) => (at === 0 && gap > 0) || (at === pieces.length - 1 && gap < spans.length)),
    )
    .join(' ');
}

/** Methods that learn nothing. Those that give a sign need the labels "positive" and "negative". */
function ruleMethods(
  labels: string[],
  majority: number,
  rows: Example[],
  readings: PolarContext[],
): Method[] {
  const only = (chosen: number): number[] => labels.map((_, label) => Number(label === chosen));
  const [negative, neutral, positive] = ['negative', 'neutral', 'positive'].map((name) =>
    labels.indexOf(name),
  );
  const bySign = (score: number, margin = 0): number[] =>
    only(Math.abs(score) > margin ? (score > 0 ? positive! : negative!) : neutral! < 0 ? majority : neutral!);
  const scopes: Record<string, (reading: PolarContext, place: number) => boolean> = {
    'the whole text': () => true,
    "the target's clause": ({ inClause }, place) => inClause[place]!,
    [`${2 * NEAR} words each side`]: ({ distances }, place) => Math.abs(distances[place]!) <= 2 * NEAR,
  };
  const counts = Object.entries(scopes).map(([settings, holds]) => ({
    settings,
    score: () =>
      readings.map((reading) =>
        bySign(sum(reading.polarWords.filter(({ place }) => holds(reading, place)).map(signOf))),
      ),
  }));
  const vader = Object.entries({
    'the whole text': ({ text }: Example) => text,
    "the target's sentence": (row: Example) => (row.entity === undefined ? row.text : ownSentences(row)),
  }).flatMap(([scope, textOf]) => {
    let compounds: number[] | undefined;
    return [0.05, 0.2, 0.4].map((margin) => ({
      settings: `${scope}, neutral within ±${margin}`,
      score: () =>
        (compounds ??= rows.map((row) => vaderScores(textOf(row)).compound)).map((score) =>
          bySign(score, margin),
        ),
    }));
  });
  const methods = Object.entries({
    'majority class': [{ settings: labels[majority]!, score: () => rows.map(() => only(majority)) }],
    ...(positive! >= 0 && negative! >= 0 && { 'dictionary counts': counts, 'VADER (English)': vader }),
  });
  return methods.map(([name, candidates]) => ({
    name,
    givesProbabilities: false,
    readsDictionary: candidates === counts,
    candidates,
  }));
}

export function readingsOf(rows: Example[], lexicon: Lexicon): PolarContext[] {
  const findPolarWords = polarWordFinder(lexicon);
  return rows.map(contextOf).map((context) => ({ ...context, polarWords: findPolarWords(context.words) }));
}

/** Fits the classical methods on `train`, and keeps the settings of each that score best on `validation`. */
export async function runBaselines(
  { labels, lexicon, namedLexicons, train, validation, test }: BaselineTask,
  { onEvent, signal }: Watched = {},
): Promise<Baseline[]> {
  const truthOf = (rows: Example[]): number[] => rows.map(({ label }) => labels.indexOf(label!));
  const [truth, validationTruth] = [truthOf(train), truthOf(validation)];
  const scored = [...validation, ...test];
  const majority = bestBy(labels.keys(), (label) => truth.filter((other) => other === label).length)!;
  const methods = (namedLexicons ?? [{ name: '', lexicon }]).flatMap((dictionary, place) => {
    const readings = readingsOf(scored, dictionary.lexicon);
    const features = featuresOf(readingsOf(train, dictionary.lexicon), readings);
    return [
      ...ruleMethods(labels, majority, scored, readings),
      ...learnedMethods(features.words, false, truth, labels.length),
      ...learnedMethods(features.withDictionary, true, truth, labels.length),
    ].flatMap((method) => {
      if (method.readsDictionary) return { ...method, name: `${method.name} ${dictionary.name}`.trimEnd() };
      return place === 0 ? method : [];
    });
  });

  const baselines: Baseline[] = [];
  for (const { name, givesProbabilities, candidates } of methods) {
    const began = performance.now();
    const tried = [];
    for (const { settings, score } of candidates) {
      // Lets an interrupt through.
      await setImmediate();
      signal?.throwIfAborted();
      const rows = score().map((scores) =>
        givesProbabilities ? scores : scores.map((_, label) => Number(label === likeliest(scores))),
      );
      tried.push({
        settings,
        validation: rows.slice(0, validation.length),
        test: rows.slice(validation.length),
      });
    }
    const best = bestBy(tried, (candidate) => {
      const outcomes = candidate.validation.map((probabilities, row) => ({
        truth: validationTruth[row]!,
        probabilities,
      }));
      return computeMetrics(labels, outcomes).macroF1;
    })!;
    baselines.push({ name, givesProbabilities, ...best, seconds: (performance.now() - began) / 1000 });
    onEvent?.({
      type: 'progress',
      task: 'Baselines',
      done: baselines.length,
      total: methods.length,
      unit: 'methods',
    });
  }
  return baselines;
}
