import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as tf from '@tensorflow/tfjs';
import { describe, expect, test, vi } from 'vitest';
import { ablate } from '../../src/ablate/ablate.js';
import type { AblateOptions } from '../../src/ablate/options.js';
import { type Arm, cellFile, type DoneCell, readSweep } from '../../src/ablate/sweep-folder.js';
import { splitData } from '../../src/data/split.js';
import { evaluate, predict, train } from '../../src/index.js';
import { FrozenCache } from '../../src/infer/frozen.js';
import { scratchFolder } from '../support/machine.js';
import { RUNTIME, toyRows, writeRows, writeTinyEncoder } from '../support/tiny.js';
import { expectClose } from '../support/trainer.js';
import {
  expectRefusal,
  fileHashes,
  listener,
  parseLines,
  stopAt,
  toyOptions,
  trainToy,
} from '../train/toy.js';
import { cellMetrics } from './simulated-sweep.js';

const SHORT = { 'train.maxSteps': 9, 'train.validateEvery': 3, 'train.logEvery': 2, 'loss.lambda': 0.1 };

function toySweep({ set, ...options }: Partial<AblateOptions> = {}): AblateOptions {
  const base = toyOptions({ data: toyRows(40), set: { ...SHORT, ...set } });
  return { ...base, seeds: 1, controls: false, baselines: false, ...options };
}

const linesIn = (file: string) => parseLines(readFileSync(file, 'utf8'));
const doneCells = (folder: string) => readSweep(folder).cells as DoneCell[];
const untimed = (folder: string) => doneCells(folder).map((cell) => ({ ...cell, seconds: 0 }));

describe('a cell', () => {
  test.each([
    ['full', {}],
    ['placebo+distance', { 'encoder.freeze': true }],
    ['nearby', { 'encoder.freeze': 1, 'loss.classWeights': 'balanced' }],
    ['separate', { 'encoder.freeze': 1 }],
    ['plain', { 'encoder.freeze': true, 'train.calibrate': false }],
  ])('of %s with %o is what train gives', async (variant, set) => {
    const options = toySweep({ variants: ['full', variant], lambda: [0.5], seeds: 2, set });
    const tensors = tf.memory().numTensors;
    await ablate(options);
    expect(tf.memory().numTensors).toBe(tensors);
    const sweep = readSweep(options.out);
    const [arm, cell] = [sweep.arms.at(-1)!, doneCells(options.out).at(-1)!];
    expect(cell).toMatchObject({ arm: arm.id, seed: 1 });

    const part = (name: string) => join(options.out, 'parts', `${name}.jsonl`);
    const { run, bestStep, temperature } = await train({
      config: arm.config,
      data: part('train'),
      validation: part('validation'),
      lexicon: arm.placebo ? [join(options.out, 'placebos/seed1-fold0.json')] : undefined,
      set: { 'train.seed': 1 },
      out: join(scratchFolder(), 'run'),
    });
    expect(cell.curve).toEqual(linesIn(join(run, 'metrics.jsonl')));
    expect(cell).toMatchObject({ bestStep, temperature });
    for (const name of ['validation', 'test'] as const) {
      const predictions = await predict({ ...RUNTIME, model: run, data: part(name) });
      const expected = predictions.flatMap(({ probabilities }) => Object.values(probabilities!));
      expectClose(cell[name].probabilities.flat(), expected, 1e-5);
    }
    expect(cell.test.attentionMass === null).toBe(variant === 'plain');
  });

  test('has more attention on the real dictionary under a large λ, but not with a placebo', async () => {
    const set = { 'train.maxSteps': 30, 'train.validateEvery': 30, 'encoder.freeze': true };
    const options = toySweep({ variants: ['full', 'placebo'], lambda: [30], set });
    await ablate(options);
    const rows = readSweep(options.out).folds[0]!.test;
    const [real, placebo] = doneCells(options.out).map(({ test }) => test.attentionMass!);
    rows.forEach(({ text, hasDictionaryWord, dictionaryShare }, row) => {
      expect(hasDictionaryWord).toBe(/rose|fell/.test(text));
      if (!hasDictionaryWord) return expect([dictionaryShare, real![row], placebo![row]]).toEqual([0, 0, 0]);
      expect(real![row]).toBeGreaterThan(2 * dictionaryShare);
      expect(placebo![row]).toBeLessThan(real![row]!);
    });
  });
});

describe('other designs', () => {
  test('a grid of encoders and dictionaries gives each arm its own', async () => {
    const options = toySweep({ set: { 'encoder.freeze': true } });
    const encoder = writeTinyEncoder(join(scratchFolder(), 'wider'), { hidden_size: 24 });
    const lexicon = join(scratchFolder(), 'other.json');
    writeFileSync(lexicon, '{"neutral": ["said"]}');
    const grid = { 'encoder.name': [options.encoder, encoder], lexicon: [options.lexicon, lexicon] };
    expect((await ablate({ ...options, grid })).cells).toMatchObject({ total: 4, done: 4 });
    const alone = { ...options, encoder, lexicon: [lexicon], out: join(scratchFolder(), 'sweep') };
    await ablate(alone);
    const scores = (folder: string) => doneCells(folder).map(({ test }) => test.probabilities.join());
    expect(new Set(scores(options.out)).size).toBe(4);
    expect(scores(options.out).at(-1)).toBe(scores(alone.out)[0]);
  });

  test('from an earlier run, its texts neither validate nor test, and its channels stay', async () => {
    const { run: init } = await trainToy({ data: toyRows(10), set: { 'data.validationShare': 0 } });
    const options = { ...toySweep({ controls: true }), encoder: undefined, lexicon: undefined, init };
    expect((await ablate(options)).cells).toMatchObject({ total: 2, done: 2 });
    const { validation, test } = readSweep(options.out).folds[0]!;
    const seen = toyRows(10).map(({ text }) => text);
    expect([...validation, ...test].filter(({ text }) => seen.includes(text))).toEqual([]);
    await expectRefusal(ablate({ ...options, variants: ['plain'] }), '--init cannot change it');
  });

  test('whole texts can be swept, resumed and trained from the winning config', async () => {
    const options = toySweep({ data: toyRows(40).map(({ text, label }) => ({ text, label })) });
    const { winner } = await ablate({ ...options, variants: ['full', 'placebo'] });
    expect((await ablate(options)).cells).toMatchObject({ done: 1, ran: 0 });
    const { bestStep } = await train({ config: winner!.config, out: join(scratchFolder(), 'run') });
    expect(bestStep).toBe(doneCells(options.out)[0]!.bestStep);
  });
});

describe('the split', () => {
  test("is data split's, and the winning config repeats the winner's first cell", async () => {
    const data = writeRows(join(scratchFolder(), 'rows.jsonl'), toyRows(60));
    const options = toySweep({ data, lambda: [0, 3], seeds: 2 });
    const { winner } = await ablate(options);
    const sweep = readSweep(options.out);
    const { files } = await splitData({ data, out: scratchFolder() });
    for (const part of ['train', 'validation', 'test'] as const)
      expect(sweep.folds[0]![part]).toMatchObject(linesIn(files[part]));

    const cellsOf = (id: string) => doneCells(options.out).filter(({ arm }) => arm === id);
    const score = (id: string) =>
      cellsOf(id).reduce((sum, cell) => sum + cellMetrics(sweep, cell, 'validation').macroF1, 0);
    const { id } = sweep.arms.find(({ name }) => name === winner!.arm)!;
    expect(score(id)).toBe(Math.max(...sweep.arms.map((arm) => score(arm.id))));
    const { run } = await train({ config: winner!.config, out: join(scratchFolder(), 'run') });
    const { confusion } = await evaluate({ ...RUNTIME, model: run, data: files.test });
    expect(confusion).toEqual(cellMetrics(sweep, cellsOf(id)[0]!, 'test').confusion);
  });

  test('sets aside test texts that train or validate, however they are spelt', async () => {
    const [data, validation, fresh] = [toyRows(20), toyRows(5, 1), toyRows(5, 2)];
    const leaked = [data[0]!, validation[0]!].map((row) => ({ ...row, text: ` ${row.text.toUpperCase()}` }));
    const options = toySweep({ data, validation: [...validation, data[1]!], test: [...leaked, ...fresh] });
    await ablate(options);
    const { setAside, folds } = readSweep(options.out);
    expect(setAside).toEqual({ validation: 1, test: 2 });
    expect(folds).toMatchObject([{ train: data, validation, test: fresh }]);
  });

  test('with folds validates once on each text that is not a test text, and encodes each once', async () => {
    const computing = vi.spyOn(FrozenCache, 'of');
    const options = toySweep({ folds: 3, lambda: [0, 1], set: { 'encoder.freeze': true } });
    expect((await ablate(options)).cells).toMatchObject({ total: 6, done: 6 });
    expect(computing).toHaveBeenCalledOnce();
    const { folds } = readSweep(options.out);
    const texts = (rows: { text: string }[]) => [...new Set(rows.map(({ text }) => text))];
    const all = texts(toyRows(40)).sort();
    for (const { train, validation, test } of folds) {
      expect([train, validation, test].flatMap(texts).sort()).toEqual(all);
      expect(test).toEqual(folds[0]!.test);
    }
    expect([folds[0]!.test, ...folds.map(({ validation }) => validation)].flatMap(texts).sort()).toEqual(all);
  });

  test('hides test results until they are asked for, without training again', async () => {
    const options = toySweep({ hideTest: true });
    await ablate(options);
    expect(readSweep(options.out)).toMatchObject({
      folds: [{ test: [] }],
      cells: [{ test: { probabilities: [], attentionMass: [] } }],
    });
    expect((await ablate({ ...options, hideTest: false })).cells.ran).toBe(0);
    expect(doneCells(options.out)[0]!.test.probabilities.length).toBeGreaterThan(5);
  });
});

describe('going on', () => {
  test('after a stop inside a cell ends as an unbroken sweep does, with no weights left', async () => {
    const options = toySweep({ lambda: [0, 1], set: { 'encoder.freeze': 0 } });
    const stopped = await ablate({ ...options, ...stopAt(7) });
    expect(stopped).toMatchObject({ status: 'interrupted', cells: { done: 0 }, winner: null });
    const steps: number[] = [];
    await ablate({ ...options, onEvent: (event) => event.type === 'progress' && steps.push(event.done) });
    expect(steps[0]).toBe(7);
    const unbroken = { ...options, out: join(scratchFolder(), 'sweep') };
    await ablate(unbroken);
    expect(untimed(options.out)).toEqual(untimed(unbroken.out));
    expect(readdirSync(options.out, { recursive: true }).join()).not.toContain('safetensors');
  });

  test('after stops in different cells holds the weights of one', async () => {
    const options = toySweep();
    for (const lambda of [1, 2]) await ablate({ ...options, lambda: [lambda], ...stopAt(2) });
    const [{ id }] = readSweep(options.out).arms as [Arm];
    expect(readdirSync(join(options.out, 'cells'))).toEqual([`${id}-seed0-fold0.safetensors`]);
  });

  test('with more λ, variants and seeds runs only the new cells, seed by seed', async () => {
    const options = toySweep({ lambda: [0.1], controls: true, set: { 'train.maxSteps': 2 } });
    expect((await ablate(options)).cells).toEqual({ total: 3, done: 3, failed: 0, ran: 3 });
    const before = fileHashes(join(options.out, 'cells'));
    const { notices, onEvent } = listener();
    const more = { ...options, lambda: [0.1, 1], variants: ['full', 'plain'], seeds: 2, onEvent };
    expect((await ablate(more)).cells).toMatchObject({ total: 10, ran: 7 });
    expect(fileHashes(join(options.out, 'cells'))).toMatchObject(before);
    expect(notices.flatMap((notice) => /seed (\d)\)/.exec(notice)?.[1] ?? []).join('')).toBe('0011111');
    expect((await ablate(options)).cells).toMatchObject({ total: 3, ran: 0 });
    expect((await ablate(more)).cells.ran).toBe(0);
  });

  test('survives a failed cell, which cannot win, and tries it again', async () => {
    const options = toySweep({ grid: { 'train.headLearningRate': [1e38, 0.02] } });
    const result = await ablate(options);
    expect(result).toMatchObject({
      cells: { done: 1, failed: 1 },
      failures: [{ cause: expect.stringContaining('not finite') }],
      winner: { arm: 'full λ=0.1 train.headLearningRate=0.02' },
    });
    const file = cellFile(options.out, readSweep(options.out).cells[1]!);
    const { mtimeMs } = statSync(file);
    expect((await ablate(options)).cells.ran).toBe(1);
    expect(statSync(file).mtimeMs).toBe(mtimeMs);
    await expect(ablate({ ...options, grid: { 'train.headLearningRate': [1e38] } })).rejects.toThrow(
      /Every cell failed.*not finite/,
    );
  });

  test('refuses other rows, another split or another dictionary, unless told to overwrite', async () => {
    const options = toySweep({ set: { 'train.maxSteps': 1 } });
    await ablate(options);
    const record = () => readFileSync(join(options.out, 'sweep.json'), 'utf8');
    const before = record();
    await expectRefusal(ablate({ ...options, data: toyRows(41) }), 'rows have changed');
    await expectRefusal(ablate({ ...options, set: { 'data.splitSeed': 1 } }), 'rows have changed');
    await expectRefusal(ablate({ ...options, folds: 2 }), '--folds was 1 and is now 2');
    writeFileSync(options.lexicon![0]!, '{"positive": ["said"]}');
    await expectRefusal(ablate(options), 'the dictionary has changed');
    expect(record()).toBe(before);
    expect((await ablate({ ...options, overwrite: true })).cells.ran).toBe(1);
  });
});

test.each<[Partial<AblateOptions>, string]>([
  [{ seeds: 0 }, '--seeds'],
  [{ folds: 2, validation: toyRows(5, 1) }, '--folds makes its own'],
  [{ folds: 39 }, 'too few different texts'],
  [{ set: { 'data.validationShare': 0 } }, 'a sweep needs training and validation texts'],
  [{ test: toyRows(40) }, 'every test text is also'],
  [{ grid: { 'encoder.freeze': [1, 3] } }, 'the encoder has 2 layers'],
  [{ grid: { 'loss.classWeights': [{ zebra: 2 }] } }, 'names "zebra"'],
])('mistake %# is refused before anything is written', async (given, message) => {
  const options = toySweep(given);
  await expectRefusal(ablate(options), message);
  expect(() => statSync(options.out)).toThrow('ENOENT');
});

test('a folder that holds something else is left alone', async () => {
  const options = toySweep({ overwrite: true });
  await expectRefusal(ablate({ ...options, out: options.encoder! }), 'exists and is not a sweep');
});

test("other weights in the encoder's folder do not extend a sweep", async () => {
  const options = toySweep();
  await ablate(options);
  writeTinyEncoder(options.encoder!, { intermediate_size: 8 });
  await expectRefusal(ablate({ ...options, seeds: 2 }), /the weights in .*tiny have changed/);
});
