import type { Target } from '../../data/batch/targets.js';
import type { Dataset, Example } from '../../data/rows/example.js';
import { labelKey } from '../../data/rows/labels.js';
import { reportNotes } from '../../data/rows/notes.js';
import { knownBy } from '../../data/text/same-text.js';
import { InputError } from '../../errors.js';
import { notify, type Observed, type Watched } from '../../events.js';
import { type Engine, likeliest, type ModelParts } from '../../infer/engines/engine.js';
import { scoreWindows } from '../../infer/windows.js';
import { type Task, usableTargets } from '../../run/reading.js';
import { answerBehaviour, type BehaviourAnswer, behaviourLanguage } from '../behaviour.js';
import type { SeenOptions } from '../seen.js';
import { comparisonOf, judgeDrop, type ModelComparison, requireEvidence } from './comparison.js';

interface BaselineOptions extends Watched, SeenOptions {
  maxDrop?: number;
}

/** All that is known of a candidate before it can score. */
type Candidate = Pick<ModelParts, 'task' | 'preprocessor' | 'seen'>;

/** The label that a model gives each row that it can score. */
export type Answers = Map<Example, string>;

export async function answersOf(
  engine: Engine,
  labels: string[],
  targets: Target[],
  task: string,
  { onEvent, signal }: Watched,
): Promise<Answers> {
  const onProgress = (done: number): void =>
    onEvent?.({ type: 'progress', task, done, total: targets.length, unit: 'entities' });
  const scores = await scoreWindows(engine, labels, targets, { signal, onProgress });
  return new Map(
    targets.map(({ example }, row) => [example, labels[likeliest(scores[row]!.probabilities)]!]),
  );
}

export function requireSameTask(baseline: Task, candidate: Task): void {
  const [before, after] = [baseline, candidate].map(
    ({ labels, wholeText }) =>
      `${wholeText ? 'whole texts' : 'entities'} as ${labels.map(labelKey).sort().join(', ')}`,
  );
  if (before !== after)
    throw new InputError(
      `The baseline labels ${before}, and the candidate ${after}. Give two models of one task.`,
    );
}

/** A run knows each text that it saw. A bundle knows only whole files, so such a file is refused. */
function seenByEither(
  models: Record<string, Candidate>,
  dataset: Dataset,
  { onEvent }: Observed,
): (text: string) => boolean {
  const files = dataset.parts ?? [{ name: dataset.file, sha256: dataset.sha256 }];
  const hashes = Object.entries(models).flatMap(([role, { seen }]) => {
    if ('texts' in seen) return seen.texts;
    const known = files.find(({ sha256 }) => seen.files.includes(sha256));
    if (known)
      throw new InputError(
        `${known.name}: the ${role} trained or validated on this very data. Give other texts.`,
      );
    notify(onEvent, `The ${role} is a bundle, which cannot tell which texts it has seen. Its run can`);
    return [];
  });
  return knownBy(hashes);
}

interface ScoredBaseline {
  /** The candidate's, for the rows that count. */
  targets: Target[];
  /** Takes the candidate's answers to those. With `maxDrop`, it may throw a `DropError`. */
  compare(engine: Engine, answers: Answers): Promise<ModelComparison>;
}

/** The baseline's half of a comparison. It refuses all that it can before any scoring, and does not keep the model. */
export async function scoreBaseline(
  baseline: ModelParts,
  candidate: Candidate,
  dataset: Dataset,
  options: BaselineOptions,
): Promise<ScoredBaseline> {
  const { maxDrop, includeSeen, onEvent } = options;
  const { labels } = candidate.task;
  const isSeen = includeSeen ? () => false : seenByEither({ baseline, candidate }, dataset, options);
  const unseen = dataset.examples.filter(({ text }) => !isSeen(text));
  const seen = dataset.examples.length - unseen.length;
  const noted = { ...dataset, unusable: [...dataset.unusable] };
  const baselineTargets = await usableTargets(noted, baseline.preprocessor, unseen);
  const readable = baselineTargets.map(({ example }) => example);
  const targets = await usableTargets(noted, candidate.preprocessor, readable);
  reportNotes(noted, options);
  if (seen > 0)
    notify(onEvent, `${dataset.file}: set aside ${seen} rows whose texts one of the models has seen`);

  const names = dataset.parts?.map(({ name }) => name) ?? [dataset.file];
  const inFile = <Row extends Example>(name: string, rows: Row[]): Row[] =>
    rows.filter(({ file = name }) => file === name);
  const shared = targets.map(({ example }) => example);
  const files = new Map(names.map((name) => [name, inFile(name, shared)]));
  const empty = names.find((name) => files.get(name)!.length === 0);
  if (empty !== undefined) {
    const cause =
      inFile(empty, unseen).length > 0
        ? 'no row can be scored by both models'
        : 'one of the models has seen its texts';
    throw new InputError(`${empty}: nothing is left to compare, as ${cause}. Give other texts.`);
  }
  if (maxDrop !== undefined) requireEvidence(labels, files);

  // The baseline may spell its labels otherwise, and have them in another order.
  const respelt = baseline.task.labels.map((own) =>
    labels.find((label) => labelKey(label) === labelKey(own))!,
  );
  const before = await answersOf(baseline.engine, respelt, baselineTargets, 'Scoring the baseline', options);
  const language = behaviourLanguage(shared.map(({ text }) => text));
  const keyOf = ({ check, text, entity }: BehaviourAnswer): string => JSON.stringify([check, text, entity]);
  const behaved = await answerBehaviour(
    { ...baseline, task: { ...baseline.task, labels: respelt } },
    language,
  );
  const checksBefore = new Map(behaved.map((answer) => [keyOf(answer), answer.predicted]));
  const canTellSeen = [baseline, candidate].some((model) => 'texts' in model.seen);

  async function compare(engine: Engine, after: Answers): Promise<ModelComparison> {
    const compared = [...files].map(([name, own]) => ({
      name,
      rows: own.map((row) => {
        const { place, text, entity, label } = row;
        return { place, text, entity, label: label!, baseline: before.get(row)!, candidate: after.get(row)! };
      }),
      lost: inFile(name, readable).length - own.length,
    }));
    const checks = (await answerBehaviour({ ...candidate, engine }, language)).flatMap((answer) => {
      const earlier = checksBefore.get(keyOf(answer));
      return earlier === undefined ? [] : { ...answer, baseline: earlier, candidate: answer.predicted };
    });
    const setAside = { seen: canTellSeen ? seen : null, unusable: noted.unusable.length };
    const comparison = { ...comparisonOf(labels, compared, checks), setAside };
    if (maxDrop !== undefined) judgeDrop(comparison, compared, maxDrop);
    return comparison;
  }
  return { targets, compare };
}
