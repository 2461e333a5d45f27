import { execFileSync } from 'node:child_process';
import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { InputError } from '../../src/errors.js';
import { readLog } from '../../src/evaluate/run-lines.js';
import { jsonLines } from '../../src/io/json-lines.js';
import { removeRunReport, writeRunReport } from '../../src/report/run-report.js';
import { tensorboardListener, updateTensorboard } from '../../src/report/run-tensorboard.js';
import { STORED_RUN } from '../fixtures/stored-run.js';
import { scratchFolder } from '../support/machine.js';
import { writeRows } from '../support/tiny.js';

function storedRun() {
  const run = join(scratchFolder(), 'run');
  cpSync(STORED_RUN, run, { recursive: true });
  return run;
}

const filesIn = (run: string, folder: string) => readdirSync(join(run, folder)).sort();
const csvOf = (run: string, name: string) =>
  parse(readFileSync(join(run, `tables/${name}.csv`)), { from: 2, cast: true });

function row(text: string, entity: string, label: string, predicted: string) {
  const start = text.indexOf(entity);
  const probabilities = { positive: 0.1, neutral: 0.1, negative: 0.1, [predicted]: 0.8 };
  return { text, entity, spans: [{ start, end: start + entity.length }], label, probabilities };
}

test('a report has the slices and the errors, and is one page that runs and fetches nothing', async () => {
  const run = storedRun();
  const mixed = 'Acme rose as Bolt fell <script src="//a.example">';
  writeRows(join(run, 'validation.jsonl'), [
    row(mixed, 'Acme', 'positive', 'positive'),
    row('Echo and Crane fell', 'Echo', 'negative', 'negative'),
    row('Echo and Crane fell', 'Crane', 'negative', 'negative'),
    row(mixed, 'Bolt', 'negative', 'positive'),
  ]);
  const page = readFileSync(await writeRunReport(run), 'utf8');
  const near = (value: number) => expect.closeTo(value, 6);
  expect(csvOf(run, 'scores').map((line: unknown[]) => line.slice(0, 4))).toEqual([
    ['All', 4, near((2 / 3 + 4 / 5) / 2), 0.75],
    ['Entities differ in label', 2, near(1 / 3), 0.5],
    ['Other texts', 2, 1, 1],
  ]);
  expect(csvOf(run, 'confident-errors')).toEqual([[mixed, 'Bolt', 'negative', 'positive', 0.8]]);
  expect(page).toContain('Acme rose as <mark>Bolt</mark> fell &#60;script');
  expect(page).not.toMatch(/<script|<link|url\(|(src|href)="(?!#|data:)/);
  expect(page).not.toContain(run);
  expect(filesIn(run, 'figures')).toHaveLength(10);
  expect(filesIn(run, 'tables')).toHaveLength(15);

  writeFileSync(join(run, 'figures/mine.png'), '');
  removeRunReport(run);
  expect(['figures', 'tables', 'tensorboard'].flatMap((folder) => filesIn(run, folder))).toEqual([
    'mine.png',
  ]);
});

test("the tagging loss's figure goes with the rest of the report", async () => {
  const run = storedRun();
  writeRows(
    join(run, 'metrics.jsonl'),
    readLog(run).map((line) => ({ ...line, taggingLoss: 1 })),
  );
  await writeRunReport(run);
  expect(filesIn(run, 'figures')).toContain('tagging-loss.svg');
  removeRunReport(run);
  expect(filesIn(run, 'figures')).toEqual([]);
});

test('a run of the first release, with no validation rows, is reported from its best checkpoint', async () => {
  const run = storedRun();
  const page = readFileSync(await writeRunReport(run), 'utf8');
  const best = readLog(run).findLast((line) => line.type === 'validation' && line.best);
  expect(best).toMatchObject({ macroF1: csvOf(run, 'scores')[0]![2] });
  expect(page).toContain('kept no validation rows');
  expect(filesIn(run, 'figures')).toContain('confusion-matrix.png');
  expect(filesIn(run, 'figures')).not.toContain('reliability.png');
});

test('a run that was killed in its first line of metrics still has a page', async () => {
  const run = storedRun();
  rmSync(join(run, 'best.safetensors'));
  writeFileSync(join(run, 'metrics.jsonl'), '{"type":"tra');
  expect(readFileSync(await writeRunReport(run), 'utf8')).toContain('has not been validated');
});

test('a folder that is not a run is left as it is', async () => {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'report.html'), 'mine');
  await expect(writeRunReport(folder)).rejects.toThrow(InputError);
  expect(readdirSync(folder)).toEqual(['report.html']);
});

test("TensorBoard's reader finds each step once, after live logging and a resume", () => {
  const run = storedRun();
  const log = readLog(run);
  const metrics = join(run, 'metrics.jsonl');
  // The second attempt goes back to a checkpoint after line 1.
  for (const [from, to] of [
    [0, 3],
    [1, log.length],
  ]) {
    writeFileSync(metrics, [...jsonLines(log.slice(0, from))].join(''));
    const listener = tensorboardListener(run);
    for (const line of log.slice(from, to)) {
      appendFileSync(metrics, `${JSON.stringify(line)}\n`);
      listener(line);
    }
  }
  const live = filesIn(run, 'tensorboard');
  updateTensorboard(run);
  expect(filesIn(run, 'tensorboard')).toEqual([live[0]]);

  const python = process.env.TEST_PYTHON ?? packageFile('.cache/python/bin/python');
  const scalars = JSON.parse(
    execFileSync(python, [packageFile('test/reference/read_events.py'), join(run, 'tensorboard')], {
      encoding: 'utf8',
    }),
  );
  expect(scalars).toMatchObject({
    'train/loss': log.flatMap((line) => (line.type === 'train' ? [[line.step, Math.fround(line.loss)]] : [])),
    'validation/macroF1': log.flatMap((line) =>
      line.type === 'validation' ? [[line.step, Math.fround(line.macroF1)]] : [],
    ),
  });
});
