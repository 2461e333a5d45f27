/**
 * Entities a second through `serve` with 32 clients, against `predict` on the same rows and model:
 *
 *     npm run build && npx tsx bench/serve.ts MODEL --data FILE [--rows 1000] [--seconds 30]
 *
 * Both have the model loaded, and take turns. A request has one text with its entities, and a client sends its next
 * when the last is answered. The clients share the machine with the service.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { parseArgs } from 'node:util';
import { Pool } from 'undici';
import { groupBy } from '../src/base/group-by.js';
import { table } from '../src/cli/format.js';
import { readDataset } from '../src/data/rows/dataset.js';
import { loadModel } from '../src/infer/model.js';
import { predict, type Prediction } from '../src/infer/predict/predict.js';
import { ourCommand } from './process.js';

const CLIENTS = 32;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    data: { type: 'string' },
    rows: { type: 'string', default: '1000' },
    seconds: { type: 'string', default: '30' },
  },
});
const [name] = positionals;
if (name === undefined || values.data === undefined) throw new Error('Give MODEL --data FILE.');
const { examples } = await readDataset(values.data, { labelled: false });
const rows = examples.slice(0, Number(values.rows)).map(({ text, entity }) => ({ text, entity }));
const requests = [...groupBy(rows, ({ text }) => text).values()];

const [program, ...args] = ourCommand('serve', name, '--port', 0, '--json').map(String);
const service = spawn(program!, args, { stdio: ['ignore', 'pipe', 'inherit'] });
process.once('exit', () => service.kill());
const [line] = (await once(service.stdout, 'data')) as [Buffer];
const pool = new Pool((JSON.parse(String(line)) as { url: string }).url, { connections: CLIENTS });
const model = await loadModel(name);

async function throughService(): Promise<Prediction[]> {
  const answers: Prediction[][] = [];
  const waiting = requests.entries();
  async function client(): Promise<void> {
    for (const [at, own] of waiting) {
      const { statusCode, body } = await pool.request({
        path: '/predict',
        method: 'POST',
        body: JSON.stringify(own),
      });
      if (statusCode !== 200) throw new Error(await body.text());
      answers[at] = (await body.json()) as Prediction[];
    }
  }
  await Promise.all(Array.from({ length: CLIENTS }, client));
  return answers.flat();
}

async function timed(work: () => Promise<Prediction[]>): Promise<{ rate: number; answers: Prediction[] }> {
  const start = performance.now();
  const answers = await work();
  return { rate: (1000 * answers.length) / (performance.now() - start), answers };
}

const rounds: { direct: number; served: number; ratio: number }[] = [];
const end = performance.now() + 1000 * Number(values.seconds);
let differing: number;
do {
  const direct = await timed(() => predict({ model, data: requests.flat() }));
  const served = await timed(throughService);
  differing = served.answers.filter(
    ({ prediction }, row) => prediction !== direct.answers[row]!.prediction,
  ).length;
  rounds.push({ direct: direct.rate, served: served.rate, ratio: served.rate / direct.rate });
} while (rounds.length < 2 || performance.now() < end);
await pool.close();
service.kill();

// The first round warms both up.
const measured = rounds.slice(1).sort((a, b) => a.ratio - b.ratio);
const { direct, served, ratio } = measured[(measured.length - 1) >> 1]!;
console.log(
  table([
    [`${rows.length} entities in ${requests.length} requests`, 'entities a second'],
    ['predict', direct.toFixed(0)],
    [`serve, ${CLIENTS} clients`, served.toFixed(0)],
  ]),
);
console.log(
  `Ratio ${ratio.toFixed(2)}, in the median of ${measured.length} rounds. ${differing} labels differ.`,
);
