import { InputError } from '../../errors.js';
import type { Groups } from '../../stats/groups.js';
import { quantileOf } from '../../stats/sorted.js';
import { gather } from '../../stats/vectors.js';
import { countDropped, describeDropped, type Dropped } from '../dropped.js';
import { combinedGroups } from './evaluate.js';
import { singletons } from './singletons.js';
import type { Variable } from './variable.js';

/** The rows at or below, or at or above, a quantile of a moderator. */
export interface Subsample {
  /** A column or an expression. */
  moderator: string;
  side: 'low' | 'high';
  /** The low side's and the high side's; 0.3 and 0.7 by default. */
  quantiles?: readonly [number, number];
}

/** The rows that a model uses. Each of the others is counted under the first reason that removed it. */
export class Sample {
  rows: Int32Array;
  readonly dropped: Dropped = {};

  constructor(length: number) {
    this.rows = new Int32Array(length).map((_, row) => row);
  }

  /** `reasonOf` gets a row of the table and its place in the sample. */
  drop(reasonOf: (row: number, at: number) => string | false): void {
    const { rows } = this;
    let kept = 0;
    for (let at = 0; at < rows.length; at++) {
      const reason = reasonOf(rows[at]!, at);
      if (reason === false) rows[kept++] = rows[at]!;
      else countDropped(this.dropped, reason);
    }
    this.rows = rows.subarray(0, kept);
    if (kept === 0) throw new InputError(`no rows are left. ${describeDropped(this.dropped)}`);
  }

  require({ values, whyMissing }: Variable): void {
    this.drop((row) => Number.isNaN(values[row]) && whyMissing(row));
  }

  groups(factors: Variable[]): Groups {
    return combinedGroups(factors.map(({ values }) => gather(values, this.rows)));
  }

  dropSingletons(effects: Variable[][]): void {
    const isAlone = singletons(
      effects.map((factors) => this.groups(factors)),
      this.rows.length,
    );
    this.drop((_, at) => isAlone[at] === 1 && 'alone in a fixed effect');
  }

  /** Returns the condition that the kept rows meet. */
  keepSide(variable: Variable, { moderator, side, quantiles = [0.3, 0.7] }: Subsample): string {
    if (!(quantiles[0] > 0 && quantiles[0] <= quantiles[1] && quantiles[1] < 1))
      throw new InputError('give two quantiles between 0 and 1, the lower first, as in 0.3,0.7.');
    this.require(variable);
    const sorted = gather(variable.values, this.rows).sort();
    const [low, high] = quantiles.map((share) => quantileOf(sorted, share)) as [number, number];
    const [cutoff, sign] = side === 'low' ? [low, -1] : [high, 1];
    // Where the two cut-offs are one value, its rows would be on both sides, so they are on neither.
    const relation = side === 'low' ? (low < high ? '≤' : '<') : low < high ? '≥' : '>';
    const condition = `${moderator} ${relation} ${Number(cutoff.toPrecision(6))}`;
    this.drop((row) => {
      const beyond = sign * (variable.values[row]! - cutoff);
      return (low < high ? beyond < 0 : beyond <= 0) && `outside ${condition}`;
    });
    return condition;
  }
}
