import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { seededRandom } from '../../src/base/random.js';
import { ablate, loadModel, predict, train } from '../../src/index.js';
import { mergeAdapter } from '../../src/models/adapters.js';
import { createTrainer } from '../../src/train/trainer.js';
import { scratchFolder } from '../support/machine.js';
import { gradientsOf } from '../support/oracle.js';
import { BACKEND, RUNTIME, toyRows } from '../support/tiny.js';
import { expectClose, makeTrainer, NO_DROPOUT } from '../support/trainer.js';
import {
  changedWeights,
  listener,
  outcomeOf,
  parseLines,
  RESUMABLE,
  stopAt,
  tensorsOf,
  toyOptions,
  trainToy,
  weightHashes,
} from './toy.js';

const RANK = 3;
const ADAPTERS = { 'encoder.adapters': RANK, 'train.adapterLearningRate': 0.02 };
const precisions = BACKEND === 'torch' ? (['fp32', 'bf16', 'int8'] as const) : (['fp32'] as const);

/** [rows, inner] × [inner, columns], where each is read through a function. */
function product(
  rows: number,
  inner: number,
  columns: number,
  a: (i: number, k: number) => number,
  b: (k: number, j: number) => number,
) {
  return Float32Array.from({ length: rows * columns }, (_, place) => {
    let sum = 0;
    for (let k = 0; k < inner; k++) sum += a(Math.floor(place / columns), k) * b(k, place % columns);
    return sum;
  });
}

const drawn = (size: number, ...seed: (string | number)[]) => {
  const random = seededRandom(...seed);
  return Float32Array.from({ length: size }, () => 0.4 * (random() - 0.5));
};

test('merging adds twice the product of up and down, at any rank', () => {
  const size = fc.integer({ min: 1, max: 9 });
  fc.assert(
    fc.property(size, size, size, (outputs, inputs, rank) => {
      const [matrix, down, up] = [
        drawn(outputs * inputs, 0),
        drawn(rank * inputs, 1),
        drawn(outputs * rank, 2),
      ];
      const change = product(
        outputs,
        rank,
        inputs,
        (i, k) => up[i * rank + k],
        (k, j) => down[k * inputs + j],
      );
      const expected = matrix.map((value, place) => value + 2 * change[place]);
      expectClose(mergeAdapter(matrix, inputs, { down, up }), expected, 1e-6);
    }),
    { seed: 1, numRuns: 60 },
  );
});

// Full fine-tuning's gradients are tested against PyTorch's, and the chain rule gives the adapters' from them.
test.each(precisions)(
  "in %s, the adapters' gradients follow from those of the merged matrices",
  async (precision) => {
    const plain = await makeTrainer(toyOptions({ precision: 'fp32', set: NO_DROPOUT }));
    const adapted = await makeTrainer(toyOptions({ precision, set: { ...NO_DROPOUT, ...ADAPTERS } }));
    const values = new Map(
      plain.weights.all.map(({ spec, master }) => [spec.name, master.dataSync<'float32'>().slice()]),
    );
    const adapters = adapted.weights.all.map(({ spec }) => spec).filter(({ adapts }) => adapts);
    for (const { name, shape } of adapters) values.set(name, drawn(shape[0] * shape[1], name));
    const adapterOf = (name: string) => ({
      down: values.get(`${name}.down`)!,
      up: values.get(`${name}.up`)!,
    });

    function gradients(like: typeof plain, merged: boolean) {
      const read = ({ name, shape }: { name: string; shape: number[] }) =>
        merged && values.has(`${name}.up`)
          ? mergeAdapter(values.get(name)!.slice(), shape[1], adapterOf(name))
          : values.get(name);
      const trainer = createTrainer({
        ...like,
        architecture: like.weights.architecture,
        source: (use) => use(read),
      });
      const tensors = like.backend.tidy(() => gradientsOf({ ...like, ...trainer }).gradients);
      const found = new Map(
        trainer.optimizer.trained.map(({ spec }, index) => [spec.name, tensors[index].dataSync()]),
      );
      for (const owner of [...tensors, trainer, like]) owner.dispose();
      return found;
    }
    const [whole, own] = [gradients(plain, true), gradients(adapted, false)];

    expect(adapters).toHaveLength(2 * 4 * 2);
    expect([...own.keys()].filter((name) => name.startsWith('encoder.'))).toEqual(
      adapters.map(({ name }) => name),
    );
    const tolerance = { fp32: 1e-4, bf16: 0.1, int8: 0.15 }[precision];
    for (const name of adapters.map((spec) => spec.name).filter((each) => each.endsWith('.up'))) {
      const matrix = name.slice(0, -'.up'.length);
      const [{ down, up }, byMatrix] = [adapterOf(matrix), whole.get(matrix)!];
      const [inputs, outputs] = [down.length / RANK, up.length / RANK];
      const twice = (output: number, input: number) => 2 * byMatrix[output * inputs + input];
      expectClose(
        own.get(name)!,
        product(outputs, inputs, RANK, twice, (k, j) => down[j * inputs + k]),
        0,
        tolerance,
        name,
      );
      expectClose(
        own.get(`${matrix}.down`)!,
        product(RANK, outputs, inputs, (i, k) => up[k * RANK + i], twice),
        0,
        tolerance,
        name,
      );
    }
  },
);

test.each(precisions)(
  'in %s, a run that is stopped and resumed without its encoder ends as the unbroken one',
  async (precision) => {
    const set = { ...RESUMABLE, ...ADAPTERS };
    const unbroken = await trainToy({ precision, set });
    const options = toyOptions({ precision, set });
    await train({ ...options, ...stopAt(8) });
    const encoderNames = Object.keys(tensorsOf(options.out)).filter((name) => name.includes('encoder.'));
    expect(encoderNames.filter((name) => !/\.(up|down)$/.test(name))).toEqual([]);

    rmSync(options.encoder!, { recursive: true });
    await train({ ...options, resume: true });
    expect(outcomeOf(options.out)).toEqual(outcomeOf(unbroken.run));
  },
);

test('a finished run is a plain model, in which only the matrices above the frozen layers have changed', async () => {
  const before = toyOptions({ set: { 'encoder.adapters': 0 } });
  await train({ ...before, ...stopAt(0) });
  const { run } = await trainToy({ set: { ...ADAPTERS, 'encoder.freeze': 1, 'train.maxSteps': 6 } });

  expect(existsSync(join(run, 'frozen.safetensors'))).toBe(false);
  expect(Object.keys(weightHashes(run))).toEqual(Object.keys(weightHashes(before.out)));
  expect(
    changedWeights(weightHashes(before.out), weightHashes(run)).filter((name) => name.startsWith('encoder.')),
  ).toEqual(
    ['qkv', 'attentionOutput', 'expand', 'contract'].map((part) => `encoder.layers.1.${part}.weight`),
  );
});

/** How far the probabilities that a run recorded for its validation rows are from those that it predicts. */
async function expectRecordedScores(run: string, precision: 'fp32' | 'auto', tolerance: number) {
  type Row = { text: string; entity: string; probabilities: Record<string, number> };
  const rows = parseLines<Row>(readFileSync(join(run, 'validation.jsonl'), 'utf8'));
  const data = rows.map(({ text, entity }) => ({ text, entity }));
  const predicted = (await predict({ ...RUNTIME, precision, model: run, data })) as Row[];
  const flat = (each: Row[]) => each.flatMap(({ probabilities }) => Object.values(probabilities));
  expectClose(flat(predicted), flat(rows), tolerance);
}

test('a stopped run scores as its adapters did, and --init goes on from it with new ones', async () => {
  const options = toyOptions({ precision: 'fp32', set: { ...RESUMABLE, ...ADAPTERS } });
  await train({ ...options, ...stopAt(8) });
  await expectRecordedScores(options.out, 'fp32', 1e-5);

  const next = toyOptions({ init: options.out, set: ADAPTERS });
  await train({ ...next, ...stopAt(0) });
  const [best, frozen] = [tensorsOf(options.out, 'best'), tensorsOf(options.out, 'frozen')];
  const name = 'encoder.layers.0.expand.weight';
  const merged = mergeAdapter(frozen[name], 16, { down: best[`${name}.down`], up: best[`${name}.up`] });
  expect(tensorsOf(next.out, 'frozen')[name]).toEqual(merged);
  expect(new Set(tensorsOf(next.out)[`${name}.up`])).toEqual(new Set([0]));
});

test('a finished run reports the scores that it then gives, wherever it is moved', async () => {
  const { run } = await trainToy({ precision: 'auto', set: { ...RESUMABLE, ...ADAPTERS } });
  const moved = join(scratchFolder(), 'moved');
  renameSync(run, moved);
  await expectRecordedScores(moved, 'auto', 1e-5);
});

test.runIf(BACKEND === 'torch')('a step with adapters can be captured', async () => {
  const { notices, onEvent } = listener();
  const result = await trainToy({ onEvent, set: { ...ADAPTERS, 'runtime.capture': 'strict' } });
  expect(notices).toContainEqual(expect.stringContaining('Captured the step'));
  expect(result.capturedSteps).toBe(2);
});

test.runIf(BACKEND === 'torch').each([
  [40, /bf16|fp32/],
  [400, /int8/],
])(
  'trained in int8 on %i texts, a run scores in int8 only if enough validation rows bear it',
  async (texts, precision) => {
    const set = {
      ...ADAPTERS,
      'train.maxSteps': 150,
      'train.validateEvery': 150,
      'data.validationShare': 0.2,
    };
    const { run } = await trainToy({ precision: 'auto', data: toyRows(texts), set });
    const model = await loadModel(run, { backend: 'torch', device: 'cpu' });
    model.dispose();
    expect(model.runtime.precision).toMatch(precision);
    await expectRecordedScores(run, 'auto', 1e-5);
  },
);

test('a run that is resumed before its first checkpoint stores the frozen weights that it then trains on', async () => {
  const start = await trainToy();
  const options = toyOptions({ init: start.run, set: { 'encoder.freeze': true } });
  await train({ ...options, ...stopAt(0) });
  rmSync(join(options.out, 'last.safetensors'));
  await trainToy({
    out: start.run,
    overwrite: true,
    set: { 'train.seed': 1 },
    encoder: undefined,
    init: (await trainToy()).run,
  });
  await train({ ...options, resume: true });
  const name = 'encoder.layers.0.qkv.weight';
  expect(weightHashes(options.out)[name]).toBe(weightHashes(start.run, 'best')[name]);
});

test("a rate for the encoder's own weights is never idle in silence", async () => {
  const { notices, onEvent } = listener();
  const { run } = await trainToy({ set: ADAPTERS, onEvent });
  expect(notices).toContainEqual(
    expect.stringMatching(/^Adapters train at train.adapterLearningRate \(0.02\)/),
  );
  // The toy settings give train.learningRate.
  const next = await trainToy({ init: run });
  expect(changedWeights(weightHashes(run), weightHashes(next.run))).toContain(
    'encoder.layers.0.outputNorm.weight',
  );
});

test("a sweep's cell with adapters gives the scores of the same run", async () => {
  const rowsEnding = (word: string, seed: number) =>
    toyRows(12, seed).map((row) => ({ ...row, text: `${row.text} ${word}` }));
  const set = { ...ADAPTERS, 'train.maxSteps': 8 };
  const { out, ...options } = toyOptions({
    precision: 'auto',
    data: toyRows(40),
    validation: rowsEnding('today', 1),
    set,
  });
  const { validation } = await train({ ...options, out });
  const sweep = join(out, '../sweep');
  await ablate({ ...options, out: sweep, test: rowsEnding('again', 2), seeds: 1, controls: false });
  const [file] = readdirSync(join(sweep, 'cells')).filter((name) => name.endsWith('.json'));
  const cell = JSON.parse(readFileSync(join(sweep, 'cells', file), 'utf8'));
  const rows = parseLines<{ probabilities: object }>(readFileSync(join(out, 'validation.jsonl'), 'utf8'));
  expect(cell.validation.probabilities).toHaveLength(validation!.count);
  expectClose(
    cell.validation.probabilities.flat(),
    rows.flatMap(({ probabilities }) => Object.values(probabilities)),
    1e-4,
  );
});
