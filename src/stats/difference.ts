import { clusteredCovariance, type Covariance } from './covariance.js';
import type { Groups } from './groups.js';
import { coefficientsOf, type LinearFit, type RegressionStage } from './least-squares.js';

/** One model's fit on one of two samples that share no row. */
export interface SampleFit {
  fit: LinearFit;
  effects: Groups[];
  /** For each coefficient, what each row's residual adds to it. */
  influences: Map<string, Float64Array>;
}

/** A fixed effect of the stacked rows, in which the two samples share no group. */
function apart(first: Groups, second: Groups): Groups {
  const codes = new Int32Array(first.codes.length + second.codes.length);
  codes.set(first.codes);
  codes.set(
    second.codes.map((code) => code + first.count),
    first.codes.length,
  );
  return { codes, count: first.count + second.count };
}

/** Of the first sample's coefficients and then the second's, as one model with everything interacted has it. */
function jointCovariance(first: SampleFit, second: SampleFit, clusters: Groups[]): Covariance {
  const rows = clusters[0]!.codes.length;
  const stacked = [first, second].flatMap(({ influences }, side) =>
    [...influences.values()].map((own) => {
      const padded = new Float64Array(rows);
      padded.set(own, side === 0 ? 0 : rows - own.length);
      return padded;
    }),
  );
  const effects = first.effects.map((effect, at) => apart(effect, second.effects[at]!));
  return clusteredCovariance(stacked, new Float64Array(rows).fill(1), effects, clusters);
}

/**
 * Each coefficient of the second sample less the first's. `clusters` are those of the first's rows and then the
 * second's: one that has rows in both makes the estimates covary. With none, the samples are independent.
 */
export function differencesOf(
  first: SampleFit,
  second: SampleFit,
  clusters: Groups[],
): RegressionStage['coefficients'] {
  const [before, after] = [first.fit.coefficients, second.fit.coefficients];
  const names = Object.keys(before).filter((name) => Object.hasOwn(after, name));
  const joint = clusters.length > 0 ? jointCovariance(first, second, clusters) : undefined;
  const columns = [...first.influences.keys(), ...second.influences.keys()];
  const varianceOf = (name: string): number => {
    if (!joint) return before[name]!.se ** 2 + after[name]!.se ** 2;
    const [a, b] = [columns.indexOf(name), columns.lastIndexOf(name)];
    return joint.matrix[a]![a]! + joint.matrix[b]![b]! - 2 * joint.matrix[a]![b]!;
  };
  const estimates = Float64Array.from(names, (name) => after[name]!.estimate - before[name]!.estimate);
  const matrix = names.map((name) => new Float64Array(names.length).fill(varianceOf(name)));
  return coefficientsOf(names, estimates, { matrix, df: joint?.df ?? first.fit.df + second.fit.df });
}
