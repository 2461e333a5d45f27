import { type Dataset, isUnnamed } from '../data/rows/example.js';
import { NoteCount } from '../data/rows/notes.js';
import { readingOf } from '../data/rows/reading-settings.js';
import { shortNames } from '../data/rows/several-files.js';
import { likeliest, type ScoringRuntime } from '../infer/engines/engine.js';
import type { Model } from '../infer/model.js';
import { type ScoringOptions, withModel } from '../infer/options.js';
import { scoreChunks } from '../infer/predict/chunks.js';
import { areSentiments } from '../infer/predict/prediction.js';
import { streamDataFor } from '../run/reading.js';
import { sum } from '../stats/summary.js';
import { AgreementTally, type ScoreAgreement } from './agreement.js';
import { Conflicts, type Slice } from './conflicts.js';
import { AnswerLog, type Certainty } from './evidence.js';
import { EndToEnd, type EndToEndScores } from './end-to-end.js';
import { type Metrics, outcomesOf, Tally } from './metrics.js';
import { reportSeen, seenCount, type SeenOptions, seenTest } from './seen.js';

export interface EvaluateOptions extends Omit<ScoringOptions, 'data'>, SeenOptions {
  /** A path, several paths, `-` for standard input, or rows in any iterable. */
  data: ScoringOptions['data'] | readonly string[];
  /** Also scores the model on finding the entities itself. */
  findEntities?: boolean;
}

export interface Evaluation
  extends
    Metrics,
    Pick<Certainty, 'interval'>,
    Partial<ScoreAgreement & EndToEndScores>,
    Omit<ScoringRuntime, 'detail'> {
  /** Entities left out: those of texts that the run saw, which a bundle cannot know, and those that cannot be scored. */
  setAside: { seen: number | null; unusable: number };
  /** The texts whose entities have different labels: the hard case for an entity-level model. */
  conflicting: Slice | null;
  /** Only if there are any: the rows whose text does not name their entity. They count among the others too. */
  unnamed?: Slice;
  /** Only with several files. The other scores are then of all their rows together. */
  byFile?: Record<string, Metrics>;
}

interface FileCounts {
  tally: Tally;
  unusable: NoteCount;
  mended: NoteCount;
  seen: number;
}

async function evaluateModel(model: Model, options: EvaluateOptions): Promise<Evaluation> {
  const { labels } = model;
  const endToEnd = options.findEntities ? new EndToEnd(model, options.signal) : undefined;
  const isSeen = await seenTest(model, options);
  const [tally, conflicts, log] = [new Tally(labels), new Conflicts(labels), new AnswerLog(labels)];
  const [unnamed, agreement] = [new Tally(labels), new AgreementTally()];
  const scoreOf = (probabilities: number[]): number =>
    probabilities[labels.indexOf('positive')]! - probabilities[labels.indexOf('negative')]!;
  const files = new Map<string, FileCounts>();

  async function* unseen(): AsyncGenerator<Dataset> {
    const reading = { labelled: true, ...readingOf(options), onEvent: options.onEvent };
    for await (const chunk of streamDataFor(model.parts.task, options.data, reading)) {
      const examples = chunk.examples.filter(({ text }) => !isSeen(text));
      if (!files.has(chunk.file))
        files.set(chunk.file, {
          tally: new Tally(labels),
          unusable: new NoteCount(),
          mended: new NoteCount(),
          seen: 0,
        });
      files.get(chunk.file)!.seen += chunk.examples.length - examples.length;
      yield { ...chunk, examples };
    }
  }

  for await (const { chunk, targets, scores } of scoreChunks(model, unseen(), options)) {
    const own = files.get(chunk.file)!;
    own.unusable.add(chunk.file, chunk.unusable);
    own.mended.add(chunk.file, chunk.repaired);
    await endToEnd?.add(
      chunk,
      targets.map(({ example }) => example),
    );
    outcomesOf(labels, targets, scores).forEach((outcome, index) => {
      tally.add(outcome);
      own.tally.add(outcome);
      const { example } = targets[index]!;
      for (const kept of [conflicts, log])
        kept.add(example.text, outcome.truth, likeliest(outcome.probabilities));
      if (isUnnamed(example)) unnamed.add(outcome);
      if (example.score !== undefined && areSentiments(labels))
        agreement.add(example.score, scoreOf(outcome.probabilities));
    });
  }
  const names = shortNames([...files.keys()]);
  const byFile = [...files].map(([file, own], at) => {
    const metrics = own.tally.metrics();
    own.unusable.report('set aside', options);
    own.mended.report('mended', options);
    reportSeen(file, own.seen, metrics.count, options);
    return [names[at]!, metrics] as const;
  });
  const total = (count: (own: FileCounts) => number): number => sum([...files.values()].map(count));
  const { backend, device, precision } = model.runtime;
  const setAside = {
    seen: seenCount(
      model,
      total(({ seen }) => seen),
    ),
    unusable: total(({ unusable }) => unusable.count),
  };
  const { count, accuracy, macroF1 } = unnamed.metrics();
  return {
    ...tally.metrics(),
    interval: log.interval(),
    ...agreement.result(),
    ...(count > 0 && { unnamed: { count, accuracy, macroF1 } }),
    ...endToEnd?.scores(),
    conflicting: conflicts.slice(),
    ...(files.size > 1 && { byFile: Object.fromEntries(byFile) }),
    setAside,
    backend,
    device,
    precision,
  };
}

/** Scores a model on labelled data of any size, leaving out the texts that it has seen. */
export async function evaluate(options: EvaluateOptions): Promise<Evaluation> {
  return withModel(options.model, options, (model) => evaluateModel(model, options));
}
