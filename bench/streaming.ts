/**
 * Peak memory and CPU time of `predict` and `evaluate` at two sizes of input:
 *
 *     npm run build && npx tsx bench/streaming.ts [MODEL] [--rows 100000,1000000]
 *
 * The default model is so small that nearly all the cost is the host's.
 */
import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { packageFile } from '../src/base/paths.js';
import { table } from '../src/cli/format.js';
import { jsonLines } from '../src/io/json-lines.js';
import { toyRows } from '../test/support/tiny.js';
import { ourCommand, timeProcess } from './process.js';

const TEXTS_IN_PIECE = 10_000;

/** No text comes twice, which is the most that `evaluate` has to remember. */
function writeInput(file: string, count: number): void {
  for (let seed = 100, left = count; left > 0; seed++) {
    const rows = toyRows(TEXTS_IN_PIECE, seed).slice(0, left);
    for (const piece of jsonLines(rows)) appendFileSync(file, piece);
    left -= rows.length;
  }
}

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rows: { type: 'string', default: '100000,1000000' } },
});
const model = positionals[0] ?? packageFile('test/fixtures/run-format-1');
const scratch = mkdtempSync(join(tmpdir(), 'bert-dca-streaming-'));
const commands = { predict: ['--out', join(scratch, 'scores.jsonl'), '--overwrite'], evaluate: [] };
const lines = [['', 'rows', 'peak MB', 'against the first', 'CPU seconds']];
const firstPeaks: Record<string, number> = {};
try {
  for (const count of values.rows.split(',').map(Number)) {
    const data = join(scratch, `${count}.jsonl`);
    writeInput(data, count);
    for (const [command, args] of Object.entries(commands)) {
      const { peakMemoryBytes: peak, cpuSeconds } = timeProcess(
        ourCommand(command, model, '--data', data, ...args),
      );
      const ratio = peak / (firstPeaks[command] ??= peak);
      lines.push([command, String(count), (peak / 1e6).toFixed(0), ratio.toFixed(3), cpuSeconds.toFixed(1)]);
    }
  }
} finally {
  rmSync(scratch, { recursive: true });
}
console.log(table(lines));
