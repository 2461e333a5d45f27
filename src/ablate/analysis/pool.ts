import { groupBy } from '../../base/group-by.js';
import { textKey } from '../../data/text/same-text.js';
import type { BehaviourScores } from '../../evaluate/behaviour.js';
import { computeMetrics, type Metrics } from '../../evaluate/metrics.js';
import { likeliest } from '../../infer/engines/engine.js';
import { bootstrap, macroF1s, type Resampled, type Statistics } from '../../stats/bootstrap.js';
import { mean } from '../../stats/summary.js';
import type { Arm, DoneCell, Sweep, SweepRow } from '../sweep-folder.js';

export type ScoredPart = 'validation' | 'test';

/** One seed's scores on the rows of all folds, end to end. */
export interface SeedScores extends Record<ScoredPart, number[][]> {
  /** Absent for a baseline on all the training rows, which is paired with every seed. */
  seed?: number;
  /** On the words of the arm's own dictionary, and what uniform attention would give them. */
  attention?: Record<'mass' | 'share', Record<ScoredPart, number[]>>;
  /** One for each fold, if all have them. */
  behaviour?: BehaviourScores[];
  /** For a fold. */
  seconds: number;
}

/** An arm or a baseline, with at least one run. */
export interface Contender {
  name: string;
  arm?: Arm;
  /** How many training rows it draws. Absent if it trains on all. */
  rows?: number;
  /** Of a baseline. */
  settings?: string;
  givesProbabilities: boolean;
  runs: SeedScores[];
}

/** The folds that every arm has reached, or else the first. */
export function reachedFolds({ folds, arms, cells }: Sweep): number[] {
  const reached = [...folds.keys()].filter((fold) =>
    arms.every(({ id }) => cells.some((cell) => cell.arm === id && cell.fold === fold)),
  );
  return reached.length > 0 ? reached : [0];
}

function attentionOf({ folds }: Sweep, arm: Arm, cells: DoneCell[]): SeedScores['attention'] {
  // A cell without shares of its own measured the sweep's dictionary, which may not be the arm's.
  const isMeasured = ({ validation }: DoneCell): unknown =>
    validation.attentionMass && (validation.dictionaryShare || !arm.lexiconSha256);
  if (!cells.every(isMeasured)) return undefined;
  const mass = (part: ScoredPart): number[] => cells.flatMap((cell) => cell[part].attentionMass!);
  const share = (part: ScoredPart): number[] =>
    cells.flatMap(
      (cell) => cell[part].dictionaryShare ?? folds[cell.fold]![part].map((row) => row.dictionaryShare),
    );
  return {
    mass: { validation: mass('validation'), test: mass('test') },
    share: { validation: share('validation'), test: share('test') },
  };
}

/** A seed counts for an arm once it is done in all of `folds`. */
export function armContenders(sweep: Sweep, folds: number[]): Contender[] {
  const { arms, cells } = sweep;
  const done = cells.filter((cell) => cell.status === 'done').filter(({ fold }) => folds.includes(fold));
  return arms.flatMap((arm) => {
    const bySeed = groupBy(
      done.filter((cell) => cell.arm === arm.id),
      ({ seed }) => seed,
    );
    const runs = [...bySeed]
      .filter(([, { length }]) => length === folds.length)
      .map(([seed, own]): SeedScores => ({
        seed,
        validation: own.flatMap((cell) => cell.validation.probabilities),
        test: own.flatMap((cell) => cell.test.probabilities),
        attention: attentionOf(sweep, arm, own),
        behaviour: own.every(({ behaviour }) => behaviour)
          ? own.map(({ behaviour }) => behaviour!)
          : undefined,
        seconds: mean(own.map(({ seconds }) => seconds)),
      }));
    return runs.length > 0 ? { name: arm.name, arm, rows: arm.rows, givesProbabilities: true, runs } : [];
  });
}

/** Some of the pooled rows of one part. A test row is there once for each fold, and is resampled as one. */
export class Pool {
  private constructor(
    private readonly labels: string[],
    readonly part: ScoredPart,
    readonly rows: SweepRow[],
    /** Of each row in a run's scores. */
    private readonly places: number[],
  ) {}

  static of(sweep: Sweep, folds: number[], part: ScoredPart): Pool {
    const rows = folds.flatMap((fold) => sweep.folds[fold]![part]);
    return new Pool(sweep.labels, part, rows, [...rows.keys()]);
  }

  where(holds: (row: SweepRow, index: number) => boolean): Pool {
    const kept = [...this.rows.keys()].filter((index) => holds(this.rows[index]!, index));
    const [rows, places] = [kept.map((index) => this.rows[index]!), kept.map((index) => this.places[index]!)];
    return new Pool(this.labels, this.part, rows, places);
  }

  /** Distinct rows and texts. */
  size(): { rows: number; texts: number } {
    return { rows: new Set(this.rows).size, texts: new Set(this.rows.map(({ text }) => textKey(text))).size };
  }

  pick<Value>(scores: Record<ScoredPart, Value[]>): Value[] {
    return this.places.map((place) => scores[this.part][place]!);
  }

  private truth(): number[] {
    return this.rows.map(({ label }) => this.labels.indexOf(label));
  }

  metrics(run: SeedScores): Metrics {
    const truth = this.truth();
    return computeMetrics(
      this.labels,
      this.pick(run).map((probabilities, row) => ({ truth: truth[row]!, probabilities })),
    );
  }

  givesOneLabel(run: SeedScores): boolean {
    return new Set(this.pick(run).map(likeliest)).size === 1;
  }

  /** `statistics` gives one value for each of `runs`. */
  resample(runs: SeedScores[], statistics: Statistics): Map<SeedScores, Resampled> {
    const results = bootstrap(
      this.rows.map(({ text }) => textKey(text)),
      statistics,
    );
    return new Map(runs.map((run, index) => [run, results[index]!]));
  }

  resampleMacroF1(runs: SeedScores[]): Map<SeedScores, Resampled> {
    const predictions = runs.map((run) => this.pick(run).map(likeliest));
    return this.resample(runs, macroF1s(this.truth(), this.labels.length, predictions));
  }
}
