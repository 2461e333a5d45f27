/** How closely a model's `score` follows labels that are continuous scores. Each is null where it is undefined. */
export interface ScoreAgreement {
  /** Pearson's. */
  correlation: number | null;
  /** Of the two lists of scores as vectors, as in SemEval-2017's task 5. */
  cosine: number | null;
}

const ratio = (part: number, whole: number): number | null => (whole > 0 ? part / whole : null);

/** Running sums, whose size does not grow with the number of rows. */
export class AgreementTally {
  private count = 0;
  private readonly means = { given: 0, predicted: 0 };
  /** Of products about the means, by Welford's method: scores that never vary then give exactly 0. */
  private readonly sums = { given: 0, predicted: 0, both: 0 };

  add(given: number, predicted: number): void {
    const { means, sums } = this;
    const [givenStep, predictedStep] = [given - means.given, predicted - means.predicted];
    means.given += givenStep / ++this.count;
    means.predicted += predictedStep / this.count;
    sums.given += givenStep * (given - means.given);
    sums.predicted += predictedStep * (predicted - means.predicted);
    sums.both += givenStep * (predicted - means.predicted);
  }

  /** Undefined if no row had a score. */
  result(): ScoreAgreement | undefined {
    const { count, means, sums } = this;
    if (count === 0) return undefined;
    const length = (side: keyof typeof means): number => Math.sqrt(sums[side] + count * means[side] ** 2);
    return {
      correlation: ratio(sums.both, Math.sqrt(sums.given * sums.predicted)),
      cosine: ratio(sums.both + count * means.given * means.predicted, length('given') * length('predicted')),
    };
  }
}
