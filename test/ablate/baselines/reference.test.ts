import fc from 'fast-check';
import { beforeAll, describe, expect, it } from 'vitest';
import { fitForest } from '../../../src/ablate/baselines/forest.js';
import { fitLinearSvm, fitLogistic } from '../../../src/ablate/baselines/linear.js';
import { balancedWeights } from '../../../src/ablate/baselines/sparse.js';
import { fitTfidf, withBigrams } from '../../../src/ablate/baselines/tfidf.js';
import { vaderScores } from '../../../src/ablate/baselines/vader.js';
import { seededRandom } from '../../../src/base/random.js';
import { computeMetrics } from '../../../src/evaluate/metrics.js';
import { askClassical, type ClassicalReply } from '../../support/classical.js';

const sentences = (words: string[], numRuns: number) =>
  fc.sample(
    fc.array(fc.constantFrom(...words), { maxLength: 14, size: 'max' }).map((some) => some.join(' ')),
    { seed: 1, numRuns },
  );

const documents = sentences(
  "Profit profit fell a Nestlé's 3.5% Q2 net_loss 股价 上涨 constructor __proto__ — ½x".split(' '),
  60,
);
const [train, others] = [documents.slice(0, 30), [...documents.slice(30), 'never met', '']];
const weighings = [
  { minDocuments: 1, sublinear: false },
  { minDocuments: 3, sublinear: true },
];

const vaderTexts = [
  ...[
    'It is the bomb',
    'that one was to die for',
    'Never so good',
    'we are without a doubt great',
    'no gain or loss',
  ],
  ...sentences(
    [
      ...'good GOOD great! bad BAD, (loss) gain worry ok ok, :) <3 :D 😀 a💔b ❤️ constructor Acme shares ?? ! é'.split(
        ' ',
      ),
      ..."no No not isn't never without doubt so this or nor but BUT least at very VERY slightly kind of sort".split(
        ' ',
      ),
      ...['kind of', 'just enough', 'the bomb', 'yeah right', 'kiss of death', 'bad ass', 'bus stop', '\n'],
    ],
    4000,
  ),
];

/** Unequal classes, each with words of its own among common ones, and some wrong labels. */
function problem(classes: number, weighted: boolean) {
  const random = seededRandom('problem', classes);
  const draw = (count: number) => {
    const truth = Array.from({ length: count }, () => Math.floor(classes * random() ** 1.6));
    const word = (label: number) =>
      random() < 0.25
        ? `${random() < 0.8 ? label : Math.floor(classes * random())}-${Math.floor(15 * random() ** 2)}`
        : `${Math.floor(300 * random() ** 2)}`;
    return { truth, texts: truth.map((label) => Array.from({ length: 12 }, () => word(label))) };
  };
  const [learned, held] = [draw(500), draw(3000)];
  const tfidf = fitTfidf(learned.texts);
  const weights = weighted ? balancedWeights(learned.truth) : undefined;
  const macroF1 = (scores: number[][]) =>
    computeMetrics(
      [...'abcd'].slice(0, classes),
      scores.map((probabilities, row) => ({ truth: held.truth[row]!, probabilities })),
    ).macroF1;
  return {
    rows: { features: tfidf.matrix, truth: learned.truth, classes, weights },
    scored: tfidf.transform(held.texts),
    macroF1,
  };
}

const problems = [problem(2, false), problem(3, true), problem(4, false)];
const COST = 3;
let reply: ClassicalReply;

beforeAll(() => {
  reply = askClassical({
    tfidf: weighings.map(({ minDocuments, sublinear }) => ({
      train,
      others,
      options: { min_df: minDocuments, sublinear_tf: sublinear },
    })),
    vader: vaderTexts,
    fits: problems.map(({ rows: { features, truth, weights }, scored }) => ({
      train: features,
      scored,
      truth,
      models: ['logistic regression', 'linear SVM', 'random forest'].map((name) => ({
        name,
        cost: COST,
        weights,
        tolerance: 1e-8,
      })),
    })),
  });
});

it.each([0, 1])("weighs terms as scikit-learn's TfidfVectorizer does: %i", (index) => {
  // As scikit-learn cuts them.
  const plainWords = (text: string) => text.toLowerCase().match(/[\p{L}\p{N}_]{2,}/gu) ?? [];
  const cut = (texts: string[]) => texts.map((text) => withBigrams(plainWords(text)));
  const { terms, matrix, transform } = fitTfidf(cut(train), weighings[index]);
  const ours = [matrix, transform(cut(others))].flatMap(({ starts, columns, values }) =>
    [...starts.subarray(1)].map((end, row) =>
      Object.fromEntries(
        [...columns.subarray(starts[row], end)].map((column, at) => [
          terms[column],
          expect.closeTo(values[starts[row]! + at]!, 6),
        ]),
      ),
    ),
  );
  expect(reply.tfidf[index]).toEqual(ours);
});

it("scores as Python's vaderSentiment does, to the digits that it gives", () => {
  const differing = vaderTexts.filter((text, index) => {
    const [ours, { compound, pos, neg, neu }] = [vaderScores(text), reply.vader[index]!];
    const shares = [ours.positive - pos, ours.negative - neg, ours.neutral - neu];
    return !(Math.abs(ours.compound - compound) < 5.1e-5 && shares.every((gap) => Math.abs(gap) < 5.1e-4));
  });
  expect(differing).toEqual([]);
});

describe.each([0, 1, 2])('classifiers on problem %i', (index) => {
  const { rows, scored, macroF1 } = problems[index]!;
  const meanGap = (ours: number[][], theirs: number[][]) => {
    const flat = theirs.flat();
    return ours.flat().reduce((total, score, at) => total + Math.abs(score - flat[at]!), 0) / flat.length;
  };

  it.each([
    ['logistic regression', 0, () => fitLogistic(rows, COST), 0.005],
    ['linear SVM', 1, () => fitLinearSvm(rows, COST), 0.01],
    // Two forests of 100 trees differ by this much by chance.
    ['random forest', 2, () => fitForest(rows), 0.05],
  ])("%s gives scikit-learn's scores", (_, model, fit, allowed) => {
    const [ours, theirs] = [fit()(scored), reply.fits[index]![model]!.scores];
    expect(meanGap(ours, theirs)).toBeLessThan(allowed);
    expect(Math.abs(macroF1(ours) - macroF1(theirs))).toBeLessThan(0.01);
  });
});
