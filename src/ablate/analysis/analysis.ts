import { groupBy } from '../../base/group-by.js';
import { InputError } from '../../errors.js';
import { type Accuracies, meanAccuracies } from '../../evaluate/behaviour.js';
import type { Observed } from '../../events.js';
import { difference, means, type Resampled } from '../../stats/bootstrap.js';
import { type Interval, intervalOver, type SeedInterval } from '../../stats/interval.js';
import { bestBy, mean, variance } from '../../stats/summary.js';
import { labeller, type Labeller } from '../labels.js';
import type { Sweep, SweepRow } from '../sweep-folder.js';
import { chooseWinner } from '../winner.js';
import { baselineContenders } from './baselines.js';
import {
  armContenders,
  type Contender,
  Pool,
  reachedFolds,
  type ScoredPart,
  type SeedScores,
} from './pool.js';
import { pairsOf } from './questions.js';
import { type SliceName, SLICES, slicesOf } from './slices.js';
import { type Comparison, type QuestionVerdict, verdictOn } from './verdicts.js';

/** An arm or a baseline. Figures are means over seeds, on the reported part unless they say otherwise. */
export interface Standing {
  name: string;
  /** Its name in words, as tables and figures show it. */
  label: string;
  /** The arm's id; null for a baseline. */
  arm: string | null;
  /** What validation chose for a baseline. */
  settings: string | null;
  seeds: number[];
  /** As `rows` asked for, or else all those of the first fold. */
  trainingRows: number;
  validationMacroF1: number;
  /** Its interval is for this row alone. Overlapping ones do not show that two rows are alike. */
  macroF1: Interval;
  /** Its paired difference from the same arm at λ = 0, if that was run. */
  lossGain: Interval | null;
  /** The standard deviation of macro-F1 over seeds. */
  seedSpread: number | null;
  accuracy: number;
  calibrationError: number | null;
  /** Accuracy on the behaviour checks. Null for a baseline, and unless every cell was given them. */
  behaviour: Accuracies | null;
  /** On the words of the arm's own dictionary, in the rows that have one. */
  attentionMass: Interval | null;
  /** What a model that attends to all tokens alike would give those words. */
  uniformAttention: number | null;
  /** For one seed and fold. */
  seconds: number;
  /** Macro-F1 in each slice that has rows. */
  slices: Partial<Record<SliceName, number>>;
}

export const QUESTIONS = {
  loss: { question: 'Does the dictionary loss help?', needs: 'λ = 0 and a higher λ' },
  dictionary: { question: 'Does the dictionary help at all?', needs: 'the variant no-dictionary at λ = 0' },
  placebo: { question: 'Does the dictionary beat a placebo?' },
  others: { question: 'Does any other arm beat the base?' },
  baseline: { question: 'Does the winner beat the best baseline?' },
};

export interface Question extends QuestionVerdict {
  name: keyof typeof QUESTIONS;
  question: string;
  comparisons: Comparison[];
  /** The comparison whose arm does best on validation rows, with its difference in each slice. */
  chosen: (Comparison & { slices: Partial<Record<SliceName, Interval>> }) | null;
}

/** What one set of rows says. */
export interface Findings {
  rows: number;
  texts: number;
  standings: Standing[];
  /** The first two are always there: the loss, and the dictionary. */
  questions: Question[];
  /** That of the standings, if they all have the same. */
  uniformAttention: number | null;
  sliceRows: Partial<Record<SliceName, number>>;
}

/** Its own findings are those of the first test file. */
export interface Analysis extends Findings {
  /** What is reported on. Choices are always made on validation rows. */
  part: ScoredPart;
  /** Those that are pooled. */
  folds: number[];
  cells: Record<'done' | 'failed' | 'planned', number>;
  /** The name of the arm that validation chose. */
  winner: string | null;
  /** The findings of each test file, if there are several. */
  tests: (Findings & { file: string })[];
}

interface AnalysisOptions extends Observed {
  /** True by default. */
  baselines?: boolean;
  signal?: AbortSignal;
}

type Resamples = Map<SeedScores, Resampled>;
type Match = { arm: Contender; control: Contender; runs: [SeedScores, SeedScores][] };

/** Pairs the runs of the seeds that both have. */
function matchOf(arm?: Contender, control?: Contender): Match[] {
  if (!arm || !control) return [];
  const runs = arm.runs.flatMap((run) =>
    control.runs
      .filter(({ seed = run.seed }) => seed === run.seed)
      .map((other): [SeedScores, SeedScores] => [run, other]),
  );
  return runs.length > 0 ? [{ arm, control, runs }] : [];
}

function gain({ runs }: Match, resamples: Resamples, comparisons: number): SeedInterval {
  return intervalOver(
    runs.map(([run, other]) => difference(resamples.get(run)!, resamples.get(other)!)),
    comparisons,
  );
}

function level(runs: SeedScores[], resamples: Resamples): Interval {
  const { estimate, low, high } = intervalOver(runs.map((run) => resamples.get(run)!));
  return { estimate, low: Math.max(0, low), high };
}

/** All that is measured once and read by both the standings and the questions. */
interface Measures {
  pool: Pool;
  slices: [SliceName, Pool][];
  validationF1: Map<SeedScores, number>;
  macroF1: Resamples;
  labelOf: Labeller;
}

function attentionOf(runs: SeedScores[], pool: Pool): Pick<Standing, 'attentionMass' | 'uniformAttention'> {
  const measured = runs.filter(({ attention }) => attention);
  const shares = measured[0] ? pool.pick(measured[0].attention!.share) : [];
  const matched = pool.where((_, row) => shares[row]! > 0);
  if (matched.rows.length === 0) return { attentionMass: null, uniformAttention: null };
  const masses = means(measured.map(({ attention }) => matched.pick(attention!.mass)));
  return {
    attentionMass: level(measured, matched.resample(measured, masses)),
    uniformAttention: mean(shares.filter((share) => share > 0)),
  };
}

/** Shares are stored to seven digits, or by older cells in full. */
function commonUniform(standings: Standing[]): number | null {
  const [first, ...others] = standings.flatMap(({ uniformAttention }) => uniformAttention ?? []);
  return first !== undefined && others.every((other) => Math.abs(other - first) < 1e-6) ? first : null;
}

function standingOf(
  { name, arm, settings, givesProbabilities, runs }: Contender,
  measures: Measures,
): Omit<Standing, 'trainingRows' | 'lossGain'> {
  const metrics = runs.map((run) => measures.pool.metrics(run));
  const overSeeds = (value: (run: SeedScores) => number): number => mean(runs.map(value));
  return {
    name,
    label: measures.labelOf(name),
    arm: arm?.id ?? null,
    settings: settings ?? null,
    seeds: runs.flatMap(({ seed }) => seed ?? []),
    validationMacroF1: overSeeds((run) => measures.validationF1.get(run)!),
    macroF1: level(runs, measures.macroF1),
    seedSpread: runs.length > 1 ? Math.sqrt(variance(metrics.map(({ macroF1 }) => macroF1))) : null,
    accuracy: mean(metrics.map(({ accuracy }) => accuracy)),
    calibrationError: givesProbabilities
      ? mean(metrics.map(({ calibrationError }) => calibrationError))
      : null,
    behaviour: runs.every(({ behaviour }) => behaviour)
      ? meanAccuracies(runs.flatMap(({ behaviour }) => behaviour!))
      : null,
    ...attentionOf(runs, measures.pool),
    seconds: overSeeds(({ seconds }) => seconds),
    slices: Object.fromEntries(
      measures.slices.map(([slice, pool]) => [slice, overSeeds((run) => pool.metrics(run).macroF1)]),
    ),
  };
}

/** `family` counts the comparisons that a choice was made among, by default those that can be made. */
function ask(
  name: Question['name'],
  pairs: [arm?: Contender, control?: Contender][],
  measures: Measures,
  family?: number,
): Question[] {
  const matches = pairs.flatMap((pair) => matchOf(...pair));
  const { question, needs }: { question: string; needs?: string } = QUESTIONS[name];
  const { validationF1, macroF1, slices, pool, labelOf } = measures;
  const comparisons = matches.map((match) => ({
    arm: match.arm.name,
    control: match.control.name,
    seeds: match.runs.length,
    validation: mean(match.runs.map(([run, other]) => validationF1.get(run)! - validationF1.get(other)!)),
    ...gain(match, macroF1, family ?? matches.length),
  }));
  // By the arm's own score: the largest difference may be where the control is merely at its worst.
  const match = bestBy(matches, ({ runs }) => mean(runs.map(([run]) => validationF1.get(run)!)));
  if (!match) {
    const verdict = `Not tested. It needs finished cells of ${needs}.`;
    return needs ? [{ name, question, answer: 'not tested', verdict, comparisons, chosen: null }] : [];
  }
  const best = comparisons[matches.indexOf(match)]!;
  const bySlice = slices.map(
    ([slice, rows]) => [slice, gain(match, rows.resampleMacroF1(match.runs.flat()), slices.length)] as const,
  );
  const chosen = { ...best, slices: Object.fromEntries(bySlice) };
  const verdict = verdictOn(best, comparisons, {
    labelOf,
    texts: pool.size().texts,
    missing: pairs.length - matches.length,
    untrained: match.runs.flat().every((run) => pool.givesOneLabel(run)),
  });
  return [{ name, question, ...verdict, comparisons, chosen }];
}

/** Compares a sweep's arms with each other and with classical baselines, as docs/statistics.md describes. */
export async function analyseSweep(sweep: Sweep, options: AnalysisOptions = {}): Promise<Analysis> {
  const folds = reachedFolds(sweep);
  const arms = armContenders(sweep, folds);
  if (arms.length === 0) {
    throw new InputError(
      `${sweep.folder}: no arm has finished a seed, so there is nothing to analyse. Run the sweep again to go on.`,
    );
  }
  const fitted = (options.baselines ?? true) ? await baselineContenders(sweep, folds, arms, options) : [];
  const validation = Pool.of(sweep, folds, 'validation');
  const validationF1 = new Map(
    [...arms, ...fitted].flatMap(({ runs }) => runs.map((run) => [run, validation.metrics(run).macroF1])),
  );
  const bestBaselines = [...groupBy(fitted, ({ rows }) => rows).values()].map((ofSize) =>
    bestBy(ofSize, ({ runs }) => mean(runs.map((run) => validationF1.get(run)!)))!,
  );
  // Nine baselines at each size would bury the arms.
  const contenders = [...arms, ...(bestBaselines.length > 1 ? bestBaselines : fitted)];
  const labelOf = labeller(contenders.map(({ name }) => name));
  const contenderOf = (id?: string): Contender | undefined => arms.find(({ arm }) => arm!.id === id);
  const winner = contenderOf(chooseWinner(sweep)?.id);
  const rival = bestBaselines.find(({ rows }) => rows === winner?.rows);
  const pairs = pairsOf(sweep.arms);
  const part = sweep.folds[0]!.test.length > 0 ? 'test' : 'validation';
  const reported = Pool.of(sweep, folds, part);
  const memberships = folds.flatMap((fold) => slicesOf(sweep.folds[fold]!, part));

  function findingsOf(file: number): Findings {
    const isInFile = ({ testFile = 0 }: SweepRow): boolean => testFile === file;
    const pool = reported.where(isInFile);
    const slices = (Object.keys(SLICES) as SliceName[])
      .map((slice): [SliceName, Pool] => [
        slice,
        reported.where((row, index) => isInFile(row) && memberships[index]![slice]),
      ])
      .filter(([, { rows }]) => rows.length > 0);
    const macroF1 = pool.resampleMacroF1(contenders.flatMap(({ runs }) => runs));
    const measures: Measures = { pool, slices, validationF1, macroF1, labelOf };
    const questions = Object.entries(pairs).flatMap(([name, own]) =>
      ask(
        name as Question['name'],
        own.map(([arm, control]) => [contenderOf(arm.id), contenderOf(control.id)]),
        measures,
      ),
    );
    // Test rows see one comparison. Validation rows have chosen it among all the arms.
    questions.push(...ask('baseline', [[winner, rival]], measures, part === 'test' ? 1 : arms.length));
    const standings = contenders.map((contender): Standing => {
      const [match] = matchOf(contender, contenderOf(contender.arm?.lossControl));
      return {
        ...standingOf(contender, measures),
        trainingRows: contender.rows ?? sweep.folds[0]!.train.length,
        // As wide as the intervals that answer the question of the loss.
        lossGain: match ? gain(match, macroF1, questions[0]!.comparisons.length || 1) : null,
      };
    });
    return {
      ...pool.size(),
      standings,
      questions,
      uniformAttention: commonUniform(standings),
      sliceRows: Object.fromEntries(slices.map(([slice, rows]) => [slice, rows.size().rows])),
    };
  }

  const first = findingsOf(0);
  const files = part === 'test' ? (sweep.testFiles ?? []) : [];
  const done = sweep.cells.filter(({ status }) => status === 'done').length;
  return {
    part,
    ...first,
    folds,
    cells: {
      done,
      failed: sweep.cells.length - done,
      planned: sweep.arms.length * sweep.seeds.length * sweep.folds.length,
    },
    winner: winner?.name ?? null,
    tests: files.map(({ name }, index) => ({ file: name, ...(index === 0 ? first : findingsOf(index)) })),
  };
}
