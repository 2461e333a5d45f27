import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { formatEvaluation } from '../../src/cli/format.js';
import { computeMetrics } from '../../src/evaluate/metrics.js';
import { STORED_ROWS, STORED_RUN } from '../fixtures/stored-run.js';
import { cli, expectFailure, RUNTIME_FLAGS } from '../support/cli.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { RUNTIME, toyRows, writeRows } from '../support/tiny.js';
import { parseLines } from '../train/toy.js';

const rowsFile = (rows: object[]) => writeRows(join(scratchFolder(), 'rows.jsonl'), rows);
const PREDICT = ['predict', STORED_RUN, ...RUNTIME_FLAGS];

describe('evaluate', () => {
  test('--json prints one object, and notices go to standard error', async () => {
    const unseen = toyRows(10, 1);
    const data = rowsFile([...STORED_ROWS.slice(0, 2), ...unseen]);
    const { code, stdout, stderr } = await cli([
      'evaluate',
      STORED_RUN,
      '--data',
      data,
      '--json',
      ...RUNTIME_FLAGS,
    ]);
    expect(code, stderr).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({
      count: unseen.length,
      accuracy: 1,
      macroF1: 1,
      setAside: { seen: 2 },
    });
    expect(stderr).toMatch(/^Backend torch, device cpu, precision fp32 /m);
    expect(stderr).toContain(`${data}: set aside 2 rows`);
  });

  test('--predictions needs no model, but one of the two must be given', async () => {
    const data = rowsFile(STORED_ROWS);
    const predictions = rowsFile(STORED_ROWS.map(({ label }) => ({ prediction: label })));
    const { stdout } = await cli(['evaluate', '--data', data, '--predictions', predictions, '--json']);
    expect(JSON.parse(stdout)).toMatchObject({ count: STORED_ROWS.length, macroF1: 1, crossEntropy: null });
    expectFailure(await cli(['evaluate', '--data', data]), 2, /Give a MODEL, or/);
  });

  test('the report for people has the scores of each class, the confusion matrix and what was set aside', () => {
    const outcomes = [0, 0, 1].map((truth) => ({ truth, probabilities: [0.9, 0.1] }));
    const report = formatEvaluation({
      ...computeMetrics(['down', 'up'], outcomes),
      ...RUNTIME,
      interval: { low: 0.1, high: 0.7 },
      conflicting: { count: 2, accuracy: 0.5, macroF1: 1 / 3 },
      setAside: { seen: 4, unusable: 5 },
    });
    expect(report.split('\n').filter(Boolean)).toEqual([
      'Evaluation: macro-F1 0.400, accuracy 0.667 on 3 rows',
      '      precision  recall     F1  rows',
      'down      0.667   1.000  0.800     2',
      'up        0.000   0.000  0.000     1',
      'true \\ predicted  down  up',
      'down                 2   0',
      'up                   1   0',
      "Macro-F1's 95% interval, over the choice of texts: 0.100 to 0.700",
      'Cross-entropy 0.838, calibration error 0.233, AUC 0.500',
      'Texts whose entities differ in label: macro-F1 0.333, accuracy 0.500 on 2 rows',
      'Set aside: 4 rows whose texts the run has seen, 5 unusable rows',
    ]);
  });
});

describe('predict', () => {
  test('--text gives a JSON line for each entity, in the order asked', async () => {
    const text = 'Acme rose while Crane fell on 9-1';
    const { code, stdout } = await cli([
      ...PREDICT,
      '--text',
      text,
      '--entity',
      'Crane',
      'Acme',
      '--entity',
      'Crane',
    ]);
    expect(code).toBe(0);
    const [crane, acme] = [
      { text, entity: 'Crane', prediction: 'negative', score: expect.closeTo(-1, 0) },
      { text, entity: 'Acme', prediction: 'positive', score: expect.closeTo(1, 0) },
    ];
    expect(parseLines(stdout)).toMatchObject([crane, acme, crane]);
  });

  test('--out gets every row, and one that cannot be scored makes the exit code 2', async () => {
    const cwd = scratchFolder();
    writeFiles(cwd, { 'news.csv': 'id,2024,entity\n007,Acme rose,404\n008,Bolt fell on 9-1,Bolt\n' });
    const args = ['--data', 'news.csv', '--out', 'scores.jsonl', '--set', 'data.columns.text=2024'];
    const result = await cli([...PREDICT, ...args], { cwd });
    expectFailure(result, 2, /news\.csv, line 2: "404" is not in the text\. 1 of 2 rows/);
    expect(parseLines(readFileSync(join(cwd, 'scores.jsonl'), 'utf8'))).toMatchObject([
      { id: '007', 2024: 'Acme rose', prediction: null, error: 'line 2: "404" is not in the text' },
      { id: '008', 2024: 'Bolt fell on 9-1', prediction: 'negative' },
    ]);
    expect(readdirSync(cwd).sort()).toEqual(['news.csv', 'scores.jsonl']);
  });

  test('--out replaces a file only when asked', async () => {
    const out = rowsFile(STORED_ROWS);
    const command = [...PREDICT, '--text', 'Acme rose', '--entity', 'Acme', '--out', out];
    expectFailure(await cli(command), 2, /it exists, and --overwrite was not given/);
    expect(parseLines(readFileSync(out, 'utf8'))).toEqual(STORED_ROWS);
    await cli([...command, '--overwrite']);
    expect(parseLines(readFileSync(out, 'utf8'))).toMatchObject([{ entity: 'Acme', prediction: 'positive' }]);
  });

  test('--out never replaces the input', async () => {
    const data = rowsFile(STORED_ROWS);
    expectFailure(await cli([...PREDICT, '--data', data, '--out', data]), 2, /it is the input/);
    expect(parseLines(readFileSync(data, 'utf8'))).toEqual(STORED_ROWS);
  });

  test('a reader that closes the pipe ends an endless job, and is no failure', async () => {
    const preload = `
      import { Readable } from 'node:stream';
      function* rows() { for (;;) yield Buffer.from('{"text":"Acme rose","entity":"Acme"}\\n'.repeat(1000)); }
      Object.defineProperty(process, 'stdin', { value: Readable.from(rows()) });`;
    const { code, stderr } = await cli([...PREDICT, '--data', '-'], { closed: 'stdout', preload });
    expect(code, stderr).toBe(0);
    expect(stderr).not.toContain('EPIPE');
  });

  test('--out goes on after SIGTERM, and an error from before it decides the exit code', async () => {
    const cwd = scratchFolder();
    const rows = [{ text: 'Acme rose', entity: '404' }, ...Array(6000).fill(STORED_ROWS[0])];
    const command = [...PREDICT, '--data', rowsFile(rows), '--out', 'scores.jsonl'];
    const preload = `
      import { statSync } from 'node:fs';
      const watch = setInterval(() => {
        if (!statSync('scores.jsonl.partial.journal', { throwIfNoEntry: false })?.size) return;
        clearInterval(watch);
        process.kill(process.pid, 'SIGTERM');
      }, 1).unref();`;
    const stopped = await cli(command, { cwd, preload });
    expect(stopped).toMatchObject({
      signal: 'SIGTERM',
      stderr: expect.stringContaining('Run the same command'),
    });
    expect(readdirSync(cwd)).not.toContain('scores.jsonl');

    const resumed = await cli(command, { cwd });
    expectFailure(resumed, 2, /line 1: "404" is not in the text\. 1 of 6001 rows/);
    expect(resumed.stderr).toMatch(/Resuming scores.jsonl after \d+ rows/);
    expect(parseLines(readFileSync(join(cwd, 'scores.jsonl'), 'utf8'))).toMatchObject(rows);
  });

  test('--json prints one object, even when nobody reads standard error', async () => {
    const args = [...PREDICT, '--data', rowsFile(STORED_ROWS), '--json'];
    const { code, stdout } = await cli(args, { closed: 'stderr' });
    expect(code).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({ predictions: STORED_ROWS });
  });
});
