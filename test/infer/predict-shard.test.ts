import { hash } from 'node:crypto';
import {
  appendFileSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { VERSION } from '../../src/base/version.js';
import type { ProgressEvent } from '../../src/events.js';
import type { ModelParts } from '../../src/infer/engines/engine.js';
import { NameFinder } from '../../src/data/entities/name-finder.js';
import { Model } from '../../src/infer/model.js';
import type { PredictFileOptions } from '../../src/infer/predict/output-file.js';
import { predictToFile } from '../../src/infer/predict/predict-file.js';
import { STORED_RUN } from '../fixtures/stored-run.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { RUNTIME, writeRows } from '../support/tiny.js';
import { expectRefusal } from '../train/toy.js';
import { countingModel } from './counting-model.js';

/** Three chunks. */
const ROWS = Array.from({ length: 4200 }, (_, id) => ({
  id,
  text: `Acme ${['rose', 'fell', 'beat Bolt'][id % 3]}`,
  entity: id === 2050 ? '404' : 'Acme',
}));
const shard = (index: number, count: number) => ({ shard: { index, count } });

/** Its scores show each row's place in its chunk, and cost nothing. */
async function quickModel(changes: Partial<ModelParts> = {}) {
  const { parts } = (await countingModel()).model;
  const calls: number[] = [];
  const withCall = (onCall: (call: number) => unknown = () => undefined) => {
    let call = 0;
    const score: ModelParts['engine']['score'] = async (targets, options) => {
      await onCall(call++);
      calls.push(targets.length);
      options?.onProgress?.(targets.length);
      return targets.map((_, at) => ({ probabilities: [at / 8192, 0.25, 0.75 - at / 8192] }));
    };
    return new Model({ ...parts, engine: { ...parts.engine, score }, ...changes });
  };
  const stoppingAt = (stop: number) =>
    withCall((call) => call === stop && Promise.reject(new Error('stopped')));
  return { model: withCall(), withCall, stoppingAt, calls };
}

function newJob(model: Model, name = 'scores.jsonl', rows: object[] = ROWS) {
  return {
    model,
    data: writeRows(join(scratchFolder(), 'rows.jsonl'), rows),
    out: join(scratchFolder(), name),
  };
}

async function alone(job: PredictFileOptions) {
  const out = join(scratchFolder(), job.out.replace(/.*\//, ''));
  await predictToFile({ ...job, out });
  return readFileSync(out);
}

test.each([
  ['scores.csv', false],
  ['scores.json', true],
])('workers that never overlap write %s as one process does', async (name, json) => {
  const job = { ...newJob((await quickModel()).model, name), json };
  const results = [];
  for (const index of [1, 2, 0, 3]) {
    results.push(await predictToFile({ ...job, ...shard(index, 4) }));
    expect(existsSync(job.out)).toBe(results.length > 2);
  }
  expect(results).toMatchObject([
    { rows: 2048, errors: 1, shard: { status: 'waiting', awaited: [0, 2] } },
    { rows: 104, errors: 0, shard: { status: 'waiting', awaited: [0] } },
    { rows: 4200, errors: 1, firstError: expect.stringMatching(/^line 2051/), shard: { status: 'finished' } },
    { rows: 4200, shard: { status: 'alreadyFinished', awaited: [] } },
  ]);
  expect(readFileSync(job.out).equals(await alone(job))).toBe(true);
  expect(readdirSync(`${job.out}.shards`)).toEqual(['workers.json', 'workers.lock']);
});

test('after any stops, any number of workers score each row once and merge once', async () => {
  const { model, stoppingAt, calls } = await quickModel();
  const { data } = newJob(model);
  const expected = await alone({ model, data, out: 'scores.jsonl' });
  const attempt = fc.record({ index: fc.nat(3), count: fc.integer({ min: 1, max: 4 }), stop: fc.nat(1) });
  const attempts = fc.array(attempt, { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(attempts, fc.integer({ min: 1, max: 4 }), async (earlier, workers) => {
    const job = { model, data, out: join(scratchFolder(), 'scores.jsonl') };
    calls.length = 0;
    const results = [];
    for (const { index, count, stop } of earlier) {
      const result = predictToFile({ ...job, model: stoppingAt(stop), ...shard(index % count, count) });
      results.push(await result.catch((error) => void expect(error.message).toBe('stopped')));
    }
    const together = Array.from({ length: workers }, (_, index) =>
      predictToFile({ ...job, ...shard(index, workers) }),
    );
    results.push(...(await Promise.all(together)));
    expect(results.filter((result) => result?.shard!.status === 'finished')).toHaveLength(1);
    expect(calls.reduce((sum, size) => sum + size)).toBe(ROWS.length - 1);
    expect(readFileSync(job.out).equals(expected)).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 6 });
});

test('a worker searches and tokenises only its own texts', async () => {
  const { model } = await quickModel();
  const rows = ROWS.map(({ id, text }) => ({ text: `${text} ${id >> 11}` }));
  const job = { ...newJob(model, 'scores.jsonl', rows), aliases: ['Acme', 'Bolt'] };
  const find = vi.spyOn(NameFinder.prototype, 'find');
  onTestFinished(() => find.mockRestore());
  const tokenize = vi.spyOn(model.parts.preprocessor.tokenizer, 'tokenize');
  await predictToFile({ ...job, ...shard(1, 2) });
  const chunksOf = (texts: string[]) => [...new Set(texts.map((text) => text.at(-1)))];
  expect(chunksOf(find.mock.calls.map(([text]) => text))).toEqual(['1']);
  expect(chunksOf(tokenize.mock.calls.flatMap(([texts]) => texts))).toEqual(['1']);
  await predictToFile({ ...job, ...shard(0, 2) });
  expect(readFileSync(job.out).equals(await alone(job))).toBe(true);
});

test('a worker of another job is refused, but not one with copies of the model and the data', async () => {
  const job = { ...newJob((await countingModel()).model), ...RUNTIME };
  await predictToFile({ ...job, ...shard(0, 2) });
  const others: [Partial<PredictFileOptions>, string][] = [
    [{ data: newJob(job.model, 'x', ROWS.slice(1)).data }, 'input'],
    [{ model: (await countingModel({ identity: async () => 'retrained' })).model }, 'model'],
    [{ aliases: ['Acme'] }, 'aliases'],
    [{ columns: { entity: 'id' } }, 'settings'],
    [{ json: true }, 'settings'],
  ];
  for (const [changes, what] of others)
    await expectRefusal(predictToFile({ ...job, ...changes, ...shard(1, 2) }), `differ in their ${what}.`);
  const model = scratchFolder();
  cpSync(STORED_RUN, model, { recursive: true });
  const copies = { model, data: newJob(job.model).data };
  expect((await predictToFile({ ...job, ...copies, ...shard(1, 2) })).shard!.status).toBe('finished');
});

test('while a worker runs, its twin, another count and another job are refused, even with --overwrite', async () => {
  const { model, withCall } = await quickModel();
  const job = { ...newJob(model, 'scores.jsonl', ROWS.slice(0, 5)), overwrite: true };
  const running = withCall(async () => {
    await expectRefusal(predictToFile({ ...job, ...shard(0, 2) }), 'Shard 0/2 is already');
    await expectRefusal(predictToFile({ ...job, ...shard(1, 3) }), 'Shards of 2, not of 3');
    await expectRefusal(predictToFile({ ...job, json: true, ...shard(1, 2) }), 'differ in their settings');
  });
  expect((await predictToFile({ ...job, model: running, ...shard(0, 2) })).shard!.status).toBe('finished');
});

test('--overwrite gives up another job once, and a merged file is otherwise kept', async () => {
  const { model } = await quickModel();
  const job = newJob(model);
  await predictToFile({ ...job, json: true, ...shard(0, 2) });
  const statuses = [];
  for (const index of [1, 0, 1])
    statuses.push((await predictToFile({ ...job, overwrite: true, ...shard(index, 2) })).shard!.status);
  expect(statuses).toEqual(['waiting', 'finished', 'alreadyFinished']);
  expect(readFileSync(job.out).equals(await alone(job))).toBe(true);

  await expectRefusal(predictToFile({ ...job, json: true, ...shard(0, 1) }), 'it exists');
  writeFileSync(job.out, 'mine');
  await expectRefusal(predictToFile({ ...job, ...shard(0, 1) }), 'it exists');
  rmSync(job.out);
  expect((await predictToFile({ ...job, ...shard(0, 1) })).shard!.status).toBe('finished');
});

test('one process finishes what workers left, and workers do not destroy its own stopped job', async () => {
  const { model, stoppingAt } = await quickModel();
  const job = newJob(model);
  await predictToFile({ ...job, ...shard(0, 2) });
  expect(await predictToFile(job)).toMatchObject({ rows: 4200, resumed: 2152, shard: undefined });
  expect(readFileSync(job.out).equals(await alone(job))).toBe(true);

  const other = newJob(model);
  await expect(predictToFile({ ...other, model: stoppingAt(1) })).rejects.toThrow('stopped');
  await expectRefusal(predictToFile({ ...other, ...shard(0, 2) }), 'a stopped job of one process');
  expect((await predictToFile(other)).resumed).toBe(2048);
});

test('chunks that workers of 0.3.0 left are neither read nor lost, unless they are given up', async () => {
  const { model, stoppingAt } = await quickModel();
  const job = newJob(model);
  await expect(predictToFile({ ...job, model: stoppingAt(0), ...shard(0, 2) })).rejects.toThrow('stopped');
  const folder = `${job.out}.shards`;
  const record = JSON.parse(readFileSync(join(folder, 'workers.json'), 'utf8'));
  record.job['version of bert-dca'] = hash('sha256', JSON.stringify([VERSION]));
  const chunk = '{"rows":1,"errors":0}\n{"id":0}\n';
  rmSync(join(folder, 'chunks'), { recursive: true });
  writeFiles(folder, { 'workers.json': JSON.stringify(record), 'chunks/0': chunk, 'chunks/2': chunk });
  for (const place of [{}, shard(0, 2)])
    await expectRefusal(predictToFile({ ...job, ...place }), 'differ in their version of bert-dca');
  expect(readFileSync(join(folder, 'chunks/0'), 'utf8')).toBe(chunk);
  expect(await predictToFile({ ...job, overwrite: true })).toMatchObject({ rows: 4200, resumed: 0 });
  expect(readFileSync(job.out).equals(await alone(job))).toBe(true);
  expect(readdirSync(folder)).toEqual(['workers.json', 'workers.lock']);
});

test('input that workers cannot each read whole is refused', async () => {
  const { model, withCall } = await quickModel();
  const job = { ...newJob(model), ...shard(0, 2) };
  await expectRefusal(predictToFile({ ...job, data: '-' }), 'standard input can be read only once');
  await expectRefusal(predictToFile({ ...job, data: ROWS }), 'in memory');
  await expectRefusal(predictToFile({ ...job, data: 'absent.csv' }), 'absent.csv: no such file');
  await expectRefusal(predictToFile({ ...job, ...shard(2, 2) }), 'count from 0');
  expect(readdirSync(dirname(job.out))).toEqual([]);
  const growing = withCall(() => appendFileSync(job.data, '{"text":"Acme","entity":"Acme"}\n'));
  await expectRefusal(predictToFile({ ...job, model: growing }), 'changed while it was read');
});

test("progress has the share of the file's rows that is done", async () => {
  const rows = ROWS.map((row) => ({ ...row, filler: 'x'.repeat(500) }));
  const shares: unknown[] = [];
  const onEvent = (event: ProgressEvent) => event.type === 'progress' && shares.push(event.share);
  await predictToFile({ ...newJob((await quickModel()).model, 'scores.jsonl', rows), onEvent });
  expect(shares).toEqual([expect.closeTo(2048 / 4200, 1), expect.closeTo(4096 / 4200, 1), 1, undefined]);
});
