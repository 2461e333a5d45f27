import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import type { Target } from '../../src/data/batch/targets.js';
import { loadModel, predict, serve, type ServeOptions } from '../../src/index.js';
import { Model } from '../../src/infer/model.js';
import { Batcher } from '../../src/infer/serve/batcher.js';
import { DEMO_FILE, RUNTIME, toyRows } from '../support/tiny.js';
import { expectRefusal, listener, trainToy } from '../train/toy.js';

const BUNDLE = packageFile('test/fixtures/bundle-format-1');
const ROW = { text: 'Acme rose', entity: 'Acme' };
const model = await loadModel(BUNDLE);

/** `beforeCall` can hold up or fail each call of the engine. */
async function started(options: Partial<ServeOptions> = {}, beforeCall?: (targets: Target[]) => unknown) {
  const { engine } = model.parts;
  const score = async (targets: Target[]) => (await beforeCall?.(targets), engine.score(targets));
  const watched = new Model({ ...model.parts, engine: { runtime: engine.runtime, score, dispose() {} } });
  const service = await serve({ model: watched, port: 0, ...options });
  onTestFinished(() => service.close());
  async function post(body: unknown, signal?: AbortSignal) {
    const sent = typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body);
    const response = await fetch(`${service.url}/predict`, { method: 'POST', body: sent, signal });
    return { status: response.status, body: (await response.json()) as never };
  }
  const health = async () => (await (await fetch(`${service.url}/health`)).json()) as { queued: number };
  const untilQueued = (count: number) =>
    vi.waitFor(async () => expect((await health()).queued).toBe(count), 20_000);
  return { ...service, post, health, untilQueued };
}

function gate() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

const roughly = (value: unknown) =>
  JSON.parse(JSON.stringify(value), (_, inner) =>
    typeof inner === 'number' ? expect.closeTo(inner, 5) : inner,
  );

test("concurrent requests share batches, each gets predict's answer, and a bad one fails alone", async () => {
  const [{ open, opened }, { notices, onEvent }, calls] = [gate(), listener(), [] as string[][]];
  const { url, post, untilQueued, health } = await started({ onEvent }, async (targets) => {
    calls.push(targets.map(({ example }) => example.text));
    await opened;
    if (calls.at(-1)!.includes('Acme fell apart')) throw new Error('a kernel failed');
  });
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  const first = post([ROW]);
  await vi.waitFor(() => expect(calls).toHaveLength(1), 20_000);
  const bodies = [
    ...toyRows(12).map((row) => [row]),
    [{ headline: 'Bolt fell while Echo rose', entities: ['Bolt', 'Echo'], id: 7 }],
    [ROW, { text: '', entity: 'Acme' }, 7],
  ];
  const answers = Promise.all(bodies.map((body) => post(body)));
  const poisoned = post([{ text: 'Acme fell apart', entity: 'Acme' }]);
  await untilQueued(bodies.length + 2);
  // It takes as long as the others do to reach the engine's queue.
  await post([{ text: '\u0001', entity: '\u0001' }]);
  expect((await post([{ colour: 'red' }])).status).toBe(400);
  open();

  for (const [at, answer] of (await answers).entries())
    expect(answer).toEqual({
      status: 200,
      body: roughly(await predict({ model, data: bodies[at] as never })),
    });
  expect([(await first).status, (await poisoned).status]).toEqual([200, 500]);
  expect(calls[1].length).toBeGreaterThan(10);
  expect(notices).toEqual(['A request failed: a kernel failed']);
  expect(await health()).toMatchObject({ status: 'ok', queued: 0, labels: model.labels, backend: 'onnx' });
});

test('every caller of a batcher gets its own scores in order, and a small job overtakes a large one', async () => {
  const echo = async (inputs: string[]) => inputs;
  const jobOf = (size: number, job = 0) => Array.from({ length: size }, (_, at) => `${job}:${at}`);
  await fc.assert(
    fc.asyncProperty(fc.array(fc.nat(700), { maxLength: 6 }), async (sizes) => {
      const [batcher, jobs] = [new Batcher(echo), sizes.map(jobOf)];
      expect(await Promise.all(jobs.map((job) => batcher.submit(job)))).toEqual(jobs);
    }),
    { seed: 1, numRuns: 20 },
  );
  const batcher = new Batcher(echo);
  expect(await Promise.race([batcher.submit(jobOf(1000)), batcher.submit(jobOf(1))])).toHaveLength(1);
});

test('a body is rows and never a path, and one past a limit is refused', async () => {
  const { url, post } = await started();
  const refusals: [unknown, number, RegExp][] = [
    [JSON.stringify(DEMO_FILE), 400, /not a list of rows/],
    [[DEMO_FILE], 400, /not a list of rows/],
    [{ data: DEMO_FILE }, 400, /not a list of rows/],
    ['', 400, /not JSON/],
    ['[{"text": ', 400, /not JSON/],
    [Buffer.from('[{"text": "Nestlé rose", "entity": "Nestlé"}]', 'latin1'), 400, /UTF-8/],
    [[{ ...ROW, text: 'Acme rose '.repeat(2000) }], 413, /Row 1 has more than 20000 characters/],
    [Array(1001).fill(ROW), 413, /more than 1000 entities/],
    [[{ text: 'Acme rose', entities: Array(1001).fill('Acme') }], 413, /more than 1000 entities/],
    [`[${' '.repeat(2 ** 20)}]`, 413, /over 1048576 bytes/],
  ];
  for (const [body, status, error] of refusals)
    expect(await post(body)).toEqual({ status, body: { error: expect.stringMatching(error) } });
  expect([(await fetch(`${url}/predict`)).status, (await fetch(`${url}/other`)).status]).toEqual([405, 404]);
  expect(await post([])).toEqual({ status: 200, body: [] });
  expect((await post(Array(1000).fill(ROW))).body).toHaveLength(1000);
  const { body } = await post('\ufeff[{"text": "Acme rose", "entity": "Acme", "id": 1234567890123456789}]');
  expect(body).toMatchObject([{ id: '1234567890123456789', prediction: 'positive' }]);
});

test('a full queue answers 503, a client that leaves frees its place, and closing answers the rest', async () => {
  const [{ open, opened }, scored] = [gate(), [] as string[]];
  const { post, untilQueued, close } = await started({ maxQueue: 2 }, (targets) => {
    scored.push(...targets.map(({ example }) => example.text));
    return opened;
  });
  const first = post([ROW]);
  await vi.waitFor(() => expect(scored).toHaveLength(1), 20_000);
  const leave = new AbortController();
  post([{ ...ROW, text: 'Acme fell' }], leave.signal).catch(() => undefined);
  await untilQueued(2);
  expect((await post([ROW])).status).toBe(503);
  leave.abort();
  await untilQueued(1);
  const last = post([{ ...ROW, text: 'Acme said' }]);
  await untilQueued(2);
  const closed = close();
  open();
  expect([(await first).status, (await last).status]).toEqual([200, 200]);
  await closed;
  expect(scored).toEqual(['Acme rose', 'Acme said']);
  await expect(post([ROW])).rejects.toThrow('fetch failed');
});

test('aliases find the entities, and options that cannot work are refused at the start', async () => {
  const { url, post } = await started({ aliases: ['Acme', 'Bolt'] });
  const { body } = await post([{ text: 'Bolt fell while Acme rose' }, { text: 'Echo said' }]);
  expect(body).toMatchObject([{ entity: 'Bolt' }, { entity: 'Acme' }]);
  await expectRefusal(serve({ model, port: Number(new URL(url).port) }), /Cannot listen .*EADDRINUSE/);
  await expectRefusal(serve({ model, port: 0, findEntities: true }), /cannot find entities/);
  await expectRefusal(serve({ model, host: '' }), /--host is empty/);
  await expectRefusal(serve({ model, port: 70_000 }), /0 to 65535/);
});

test('the model finds the entities of concurrent requests as predict does', async () => {
  const { run } = await trainToy({
    data: toyRows(80),
    set: { 'train.maxSteps': 100, 'loss.tagging': 0.25, 'train.taggerLearningRate': 0.02 },
  });
  const options = { ...RUNTIME, model: run, findEntities: true };
  const { post } = await started(options);
  const bodies = toyRows(6, 1).map(({ text }) => [{ text }]);
  const answers = (await Promise.all(bodies.map((body) => post(body)))).flatMap(({ body }) => body);
  expect(answers.length).toBeGreaterThan(5);
  expect(answers).toEqual(roughly(await predict({ ...options, data: bodies.flat() })));
});

test('on SIGTERM the command finishes the request in hand, and exits with 0', async () => {
  const child = spawn(process.execPath, [
    packageFile('dist/cli/main.js'),
    'serve',
    BUNDLE,
    '--port',
    '0',
    '--json',
  ]);
  onTestFinished(() => void child.kill('SIGKILL'));
  const { url } = JSON.parse(String((await once(child.stdout, 'data'))[0]));
  const sent = request(`${url}/predict`, { method: 'POST', headers: { Expect: '100-continue' } });
  await once(sent, 'continue');
  const ended = once(child, 'exit');
  child.kill('SIGTERM');
  await new Promise((heard) => child.stderr.on('data', (line) => /Finishing/.test(line) && heard(line)));
  const [response] = await once(sent.end(JSON.stringify([ROW])), 'response');
  expect(JSON.parse(await text(response))).toMatchObject([{ prediction: 'positive' }]);
  expect(response.headers.connection).toBe('close');
  expect(await ended).toEqual([0, null]);
});
