// `study contexts` at two sizes, for its memory and time, and k-means against scikit-learn: `npx tsx bench/contexts.ts`.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { openBackend } from '../src/backend/open.js';
import { packageFile } from '../src/base/paths.js';
import { seededRandom } from '../src/base/random.js';
import { wholeNumber } from '../src/cli/options.js';
import { kMeansOn } from '../src/studies/contexts/numerics/kmeans.js';
import type { ContextsResult } from '../src/studies/contexts/results.js';
import { writeTinyEncoder } from '../test/support/tiny.js';
import { pythonOption } from './measure.js';
import { ourCommand, timeProcess } from './process.js';

/** About as in an MD&A. */
const CLAUSES_IN_DOCUMENT = 1000;
const WORDS = 'shares profit loss warning gain cut beat record flat acme bolt crane delta echo sales'.split(
  ' ',
);
/** The sample's default size, MiniLM's width, and Crowley and Wong's number of contexts. */
const [POINTS, WIDTH, CLUSTERS] = [20_000, 384, 137];

/** Hardly any clause comes twice, so all are embedded. */
function writeDocuments(folder: string, clauses: number): void {
  const random = seededRandom('contexts benchmark', clauses);
  const word = (): string => WORDS[Math.floor(random() * WORDS.length)]!;
  const clause = (): string =>
    `${Array.from({ length: 7 }, word).join(' ')} rose ${(9 * random()).toFixed(1)}%`;
  mkdirSync(folder);
  for (let document = 0; document * CLAUSES_IN_DOCUMENT < clauses; document++) {
    const sentences = Array.from(
      { length: CLAUSES_IN_DOCUMENT / 2 },
      () => `The ${clause()} while ${clause()}.`,
    );
    writeFileSync(join(folder, `${document}.txt`), sentences.join(' '));
  }
}

function measureStudy(folder: string, size: number, encoder: string): object {
  const documents = join(folder, String(size));
  writeDocuments(documents, size);
  const flags = ['--encoder', encoder, '--k', 20, '--out', `${documents}-out`, '--json'];
  const { seconds, peakMemoryBytes, stdout } = timeProcess(
    ourCommand('study', 'contexts', documents, ...flags),
  );
  const { clauses } = JSON.parse(stdout) as ContextsResult;
  return { clauses, seconds: Number(seconds.toFixed(1)), 'peak MB': Math.round(peakMemoryBytes / 1e6) };
}

async function measureKMeans(folder: string, python: string): Promise<object> {
  const random = seededRandom('k-means benchmark');
  // Twice as many clusters as are asked for, and overlapping, so that no answer is plain.
  const centres = new Float32Array(2 * CLUSTERS * WIDTH).map(random);
  const values = new Float32Array(POINTS * WIDTH).map(
    (_, at) => centres[at % centres.length]! + 2 * random(),
  );
  const file = join(folder, 'points');
  writeFileSync(file, values);
  const { stdout } = timeProcess([python, packageFile('bench/peer/contexts.py'), file, WIDTH, CLUSTERS]);
  const backend = await openBackend({ device: 'cpu' });
  const start = performance.now();
  const { inertia } = kMeansOn(backend, { values, width: WIDTH }, 0)(CLUSTERS);
  const ours = { seconds: (performance.now() - start) / 1000, inertia };
  const peer = JSON.parse(stdout) as typeof ours;
  if (inertia > 1.02 * peer.inertia) throw new Error(`The inertia is ${inertia}, against ${peer.inertia}.`);
  return { 'bert-dca': ours, 'scikit-learn': peer };
}

const { clauses, encoder, python } = new Command()
  .option('--clauses <count>', 'the smaller size; the larger is ten times it', wholeNumber, 30_000)
  .option('--encoder <name>', 'by default a tiny one of random weights, so that the rest is what is measured')
  .addOption(pythonOption())
  .parse()
  .opts<{ clauses: number; encoder?: string; python: string }>();

const folder = mkdtempSync(join(tmpdir(), 'bert-dca-'));
try {
  const name = encoder ?? writeTinyEncoder(join(folder, 'encoder'));
  console.table([clauses, 10 * clauses].map((size) => measureStudy(folder, size, name)));
  console.table(await measureKMeans(folder, python));
} finally {
  rmSync(folder, { recursive: true });
}
