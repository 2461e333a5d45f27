// The particle filter beside NumPy's, each on one thread: a filter once warm, and whole processes.
//   npm run build && npx tsx bench/dynamics.ts
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Command } from 'commander';
import { packageFile } from '../src/base/paths.js';
import { wholeNumber } from '../src/cli/options.js';
import { combine } from '../src/studies/dynamics/likelihood.js';
import type { ModelName, Values } from '../src/studies/dynamics/model.js';
import type { DynamicsResult } from '../src/studies/dynamics/results.js';
import { writeRows } from '../src/studies/output.js';
import { monthlyRows, rickerCounts, sirCounts } from '../test/studies/dynamics/simulated.js';
import { median, pythonOption, race, run } from './measure.js';
import { ourCommand } from './process.js';

const { particles, periods, replicates, python } = new Command()
  .option('--particles <n>', 'in a filter', wholeNumber, 10_000)
  .option('--periods <n>', 'in a series', wholeNumber, 60)
  .option('--replicates <n>', 'filters in a process', wholeNumber, 20)
  .addOption(pythonOption())
  .parse()
  .opts<{ particles: number; periods: number; replicates: number; python: string }>();

const sir = (N: number, length: number): Values => ({
  ...{ beta: 25 / length, mu: 8 / length, rho: 0.5, eta: 0.6, psi: 20, I0: N / 100, N },
});
const CASES: { name: string; model: ModelName; valuesFor: (length: number) => Values }[] = [
  {
    name: 'Ricker',
    model: 'ricker',
    valuesFor: () => ({ r: 2.5, k: 400, sigma: 0.25, phi: 1, psi: 20, P0: 300 }),
  },
  { name: 'SIR, counts in hundreds', model: 'sir', valuesFor: (length) => sir(3000 * length, length) },
  { name: 'SIR, counts in tens', model: 'sir', valuesFor: (length) => sir(100 * length, length) },
];

interface Timed {
  logLikelihood: number;
  seconds: number;
}

/** The built filter, in a process of its own as the peer's is. Both count CPU time. */
const OUR_FILTERS = `
import { filterOnce } from '${pathToFileURL(packageFile('dist/studies/dynamics/likelihood.js')).href}';
const { values, particles, replicates, ...problem } = JSON.parse(process.argv[1]);
const runs = Array.from({ length: replicates }, (_, seed) => {
  const start = process.cpuUsage();
  const result = filterOnce({ ...problem, counts: Float64Array.from(problem.counts) }, { values, particles, seed });
  const { user, system } = process.cpuUsage(start);
  return { ...result, seconds: (user + system) / 1e6 };
});
console.log(JSON.stringify(runs));`;

const folder = mkdtempSync(join(tmpdir(), 'dynamics-'));
const warm = (runs: Timed[]): number => median(runs.slice(runs.length >> 1).map(({ seconds }) => seconds));
const peer = packageFile('bench/peer/dynamics.py');

const results = CASES.map(({ name, model, valuesFor }) => {
  function caseOf(length: number) {
    const values = valuesFor(length);
    const counts = (model === 'sir' ? sirCounts : rickerCounts)(values, length);
    return { model, values, counts, particles, replicates, steps: 2, sentiment: 'negative' };
  }
  const ours = (task: object): number =>
    warm(
      JSON.parse(run(process.execPath, ['--input-type=module', '-e', OUR_FILTERS, JSON.stringify(task)])[0]!),
    );
  const task = caseOf(periods);
  const data = join(folder, 'counts.csv');
  writeRows(data, monthlyRows(task.counts));
  const whole = race({
    ours: ourCommand(
      ...['study', 'dynamics', '--data', data, '--process', model, '--forecast', 0, '--json', '--threads', 1],
      ...['--particles', particles, '--replicates', replicates],
      ...Object.entries(task.values).flatMap(([key, value]) => ['--fix', `${key}=${value}`]),
    ),
    numpy: [python, peer, JSON.stringify(task)],
  });
  const theirs = JSON.parse(whole.numpy.stdout) as Timed[];
  const [a, b] = [(JSON.parse(whole.ours.stdout) as DynamicsResult).models[0]!, combine(theirs)];
  if (!(Math.abs(a.logLikelihood! - b.logLikelihood!) < 5 * Math.hypot(a.se!, b.se!)))
    throw new Error(`${name}: the log-likelihoods differ, ${a.logLikelihood} and ${b.logLikelihood}.`);

  const seconds = ours(task);
  const searching = warm(JSON.parse(run(python, [peer, JSON.stringify({ ...task, search: true })])[0]!));
  const fewer = Math.ceil(replicates / 4);
  return {
    name,
    'filter, ms': (1000 * seconds).toFixed(1),
    'NumPy, times ours': (warm(theirs) / seconds).toFixed(2),
    'with searchsorted': (searching / seconds).toFixed(2),
    '10× particles': (ours({ ...task, particles: 10 * particles, replicates: fewer }) / seconds).toFixed(1),
    '10× periods': (ours({ ...caseOf(10 * periods), replicates: fewer }) / seconds).toFixed(1),
    'process, s': whole.ours.seconds.toFixed(2),
    "NumPy's": whole.numpy.seconds.toFixed(2),
  };
});
rmSync(folder, { recursive: true });
console.table(results);
