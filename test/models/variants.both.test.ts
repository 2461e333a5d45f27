// Each variant of the model and the loss against PyTorch's, on the tiny encoder.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { train } from '../../src/index.js';
import { scratchFolder } from '../support/machine.js';
import { askOracle, expectGradients, expectOutputs } from '../support/oracle.js';
import { BACKEND, toyRows, writeTinyEncoder } from '../support/tiny.js';
import { DEVICE, KERNELS, makeTrainer, NO_DROPOUT, openKernels } from '../support/trainer.js';
import { MODEL_VARIANTS } from '../support/variants.js';

const folder = mkdtempSync(join(tmpdir(), 'bert-dca-'));
afterAll(() => rmSync(folder, { recursive: true }));

const encoder = writeTinyEncoder(join(folder, 'encoder'));
const lexicon = join(folder, 'lexicon.json');
writeFileSync(
  lexicon,
  JSON.stringify({
    positive: ['rose', 'gain', 'best', 'outperformed'],
    negative: ['fell', 'warning', 'profit warning'],
    neutral: ['flat'],
  }),
);
const LONG = 'Acme rose while Bolt fell after a profit warning and Crane outperformed as Gain Echo said flat';
const data = [
  // Distances past the clip on both sides, matches of one word, two words and many pieces, and one in a target.
  { text: LONG, entity: 'Acme', label: 'positive' },
  { text: LONG, entity: 'Crane', label: 'neutral' },
  { text: LONG, entity: 'Gain Echo', label: 'negative' },
  // "fell" is as far from one mention as from the other.
  { text: 'Delta said fell and Delta rose', entity: 'Delta', label: 'negative' },
  // Its only match lies in one target, so just the other has a dictionary loss.
  { text: 'Best Buy and Acme said', entity: 'Best Buy', label: 'neutral' },
  { text: 'Best Buy and Acme said', entity: 'Acme', label: 'positive' },
  { text: 'Bolt', entity: 'Bolt', label: 'neutral' },
];

const VARIANTS: typeof MODEL_VARIANTS = {
  ...MODEL_VARIANTS,
  averaged: { 'loss.target': 'averaged' },
  nearby: { 'loss.target': 'nearby' },
  'separate and averaged': { 'model.entityPass': 'separate', 'loss.target': 'averaged' },
  // The marker lies under the frozen layer, and still has to learn.
  'separate and frozen': { 'model.entityPass': 'separate', 'encoder.freeze': 1 },
};
const NAMES = Object.keys(VARIANTS);
const settings = (name: string) => ({ lexicon, 'model.gruSize': 8, 'loss.lambda': 0.7, ...VARIANTS[name] });
const exactly = (name: string) => ({ set: { ...settings(name), ...NO_DROPOUT, 'model.tagger': false } });
const answers = await askOracle(
  folder,
  { data, encoder },
  Object.fromEntries(NAMES.map((name) => [name, exactly(name)])),
);

describe.each(KERNELS)('the kernels for %s', (kernelsFor) => {
  test.each(NAMES)('%s: outputs, losses and every gradient match', async (name) => {
    const backend = await openKernels(kernelsFor, 'fp32');
    const trainer = await makeTrainer({ data, encoder, ...exactly(name) }, backend);
    const untrained = trainer.weights.all.length - trainer.optimizer.trained.length;
    // The embeddings have 5 tensors and a layer 12.
    expect(untrained).toBe('encoder.freeze' in VARIANTS[name] ? 17 : 0);
    expectOutputs(trainer, answers(name));
    expectGradients(trainer, answers(name));
    trainer.dispose();
  });
});

test.runIf(BACKEND === 'torch').each(NAMES)('%s: trains with every step captured', async (name) => {
  const notices: string[] = [];
  const { steps } = await train({
    ...{ backend: 'torch', device: DEVICE, data: toyRows(16), encoder, out: scratchFolder() },
    set: {
      ...settings(name),
      'runtime.capture': 'strict',
      'train.maxSteps': 2,
      'train.batchSize': 8,
      'train.report': false,
    },
    onEvent: (event) => event.type === 'notice' && notices.push(event.message),
  });
  expect(steps).toBe(2);
  expect(notices).toContainEqual(expect.stringMatching(/^Captured the step/));
});
