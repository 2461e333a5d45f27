// Sets the classical baselines beside scikit-learn's, on the same features and with its default tolerances.
//   OMP_NUM_THREADS=1 npx tsx bench/baselines.ts FOLDER [FORESTS]      FOLDER is made by `bert-dca data split`
import { join } from 'node:path';
import { LEARNERS, readingsOf, runBaselines } from '../src/ablate/baselines/baselines.js';
import { featuresOf } from '../src/ablate/baselines/features.js';
import { fitForest } from '../src/ablate/baselines/forest.js';
import { defaultLexicons, readLexicons } from '../src/data/lexicon/lexicon.js';
import { readDataset } from '../src/data/rows/dataset.js';
import type { Example } from '../src/data/rows/example.js';
import { labelOrder } from '../src/data/rows/labels.js';
import { computeMetrics } from '../src/evaluate/metrics.js';
import { mean } from '../src/stats/summary.js';
import { askClassical } from '../test/support/classical.js';

const [folder, forests = '3'] = process.argv.slice(2);
if (!folder) throw new Error('Give a folder that `bert-dca data split` made.');
const read = async (part: string): Promise<Example[]> =>
  (await readDataset(join(folder, `${part}.jsonl`), { labelled: true })).examples;
const [train, validation, test] = [await read('train'), await read('validation'), await read('test')];
const labels = labelOrder(train);
const lexicon = await readLexicons(defaultLexicons(train));
const truthOf = (rows: Example[]): number[] => rows.map(({ label }) => labels.indexOf(label!));
const [truth, testTruth] = [truthOf(train), truthOf(test)];

function macroF1(scores: number[][]): number {
  return computeMetrics(
    labels,
    scores.map((probabilities, row) => ({ truth: testTruth[row]!, probabilities })),
  ).macroF1;
}

function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

const began = cpuSeconds();
const baselines = await runBaselines({ labels, lexicon, train, validation, test });
console.log(`All baselines, with their searches: ${(cpuSeconds() - began).toFixed(1)} s of CPU`);
console.table(
  baselines.map(({ name, settings, test }) => ({ name, settings, macroF1: macroF1(test).toFixed(4) })),
);

const features = featuresOf(readingsOf(train, lexicon), readingsOf(test, lexicon)).withDictionary;
const rows = { features: features.train, truth, classes: labels.length };
const comparisons = LEARNERS.map(({ name, fit, costs }) => {
  // A forest is random, so it is a mean over seeds; the others are means over their costs.
  const models =
    costs?.map((cost) => ({ name, cost, seed: 0 })) ??
    Array.from({ length: Number(forests) }, (_, seed) => ({ name, cost: 1, seed }));
  const ours = models.map(({ cost, seed }) => {
    const start = cpuSeconds();
    const scores = (costs ? fit(rows, cost) : fitForest(rows, { seed }))(features.scored);
    return { scores, seconds: cpuSeconds() - start };
  });
  const theirs = askClassical({ fits: [{ ...features, truth, models }] }).fits[0]!;
  const summary = (results: typeof ours): string =>
    `${mean(results.map(({ scores }) => macroF1(scores))).toFixed(4)} in ${mean(results.map(({ seconds }) => seconds)).toFixed(3)} s`;
  return { name, ours: summary(ours), 'scikit-learn': summary(theirs) };
});
console.table(comparisons);
