// The model against transformers and a BERT-DCA written separately in PyTorch, on real pretrained weights.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { modelInputs, upload } from '../../src/data/batch/batch.js';
import { scoreTargets } from '../../src/infer/score.js';
import { NO_DROPOUT as NO_RATES } from '../../src/models/architecture.js';
import { encode } from '../../src/models/encoders/encoder.js';
import { trainStep } from '../../src/train/step.js';
import { askOracle, expectGradients, expectOutputs, gradientsOf } from '../support/oracle.js';
import { BACKEND, DEMO_ROWS } from '../support/tiny.js';
import { expectClose, KERNELS, makeTrainer, NO_DROPOUT, openKernels } from '../support/trainer.js';

const ENCODER = process.env.TEST_ENCODER ?? 'sentence-transformers/all-MiniLM-L6-v2';
const ROWS = [
  ...DEMO_ROWS.filter((_, index) => index % 160 < 2),
  {
    text: '📉 Gain Partners issued a profit warning; Zürcher & Söhne outperformed.',
    entity: 'Gain Partners',
    label: 'negative',
  },
  {
    text: '📉 Gain Partners issued a profit warning; Zürcher & Söhne outperformed.',
    entity: 'Zürcher & Söhne',
    label: 'positive',
  },
  { text: 'Orvex met Talmira, and then Orvex left.', entity: 'Orvex', label: 'neutral' },
  { text: 'Orvex', entity: 'Orvex', label: 'neutral' },
];
const [STEPS, LAMBDA, CLIP_NORM] = [4, 0.7, 0.5];
const train = {
  learningRate: 1e-4,
  headLearningRate: 1e-4,
  layerDecay: 1,
  weightDecay: 0.5,
  clipNorm: CLIP_NORM,
};
const classWeights = { negative: 2, neutral: 0.5 };
const SHARED = { ...NO_DROPOUT, 'model.tagger': false };
const CASES = {
  normalized: { set: { ...SHARED, loss: { lambda: LAMBDA, target: 'normalized' }, train }, steps: STEPS },
  binary: { set: { ...SHARED, loss: { lambda: 0.3, target: 'binary', classWeights } } },
};

const folder = mkdtempSync(join(tmpdir(), 'bert-dca-'));
afterAll(() => rmSync(folder, { recursive: true }));
const answers = await askOracle(folder, { data: ROWS, encoder: ENCODER }, CASES);
const expected = answers('normalized');

describe.each(KERNELS)('the kernels for %s', (kernelsFor) => {
  async function trainerFor(set: Record<string, unknown>) {
    const backend = await openKernels(kernelsFor, 'fp32');
    return makeTrainer({ data: ROWS, encoder: ENCODER, set }, backend);
  }

  test("the encoder gives transformers' output, and the channels the reference's attention", async () => {
    const trainer = await trainerFor(CASES.normalized.set);
    const { backend, weights, targets } = trainer;
    const { parameters, architecture } = weights;
    const { width } = architecture.encoder;
    const host = modelInputs(targets);
    const longest = host.textTokens.shape[1];
    backend.tidy(() => {
      const hidden = encode(backend.ops, parameters, architecture, upload(host), NO_RATES).dataSync();
      targets.forEach(({ passage: { ids } }, entity) => {
        const first = host.textTokens.values[host.entityTexts.values[entity] * longest];
        const ours = hidden.slice(first * width, (first + ids.length) * width);
        expectClose(ours, expected(`hidden.${entity}`, [ids.length, width]), 1e-4);
      });
    });
    expectOutputs(trainer, expected);
    trainer.dispose();
  });

  test.each([
    ['normalized', 1],
    ['binary', 1],
    ['binary', 3],
  ] as const)('the %s loss and every gradient match, in %i passes', async (name, passes) => {
    const trainer = await trainerFor(CASES[name].set);
    expect(trainer.optimizer.trained).toHaveLength(trainer.weights.all.length);
    expectGradients(trainer, answers(name), passes);
    trainer.dispose();
  });

  test("steps of clipping and AdamW follow PyTorch's", async () => {
    const trainer = await trainerFor(CASES.normalized.set);
    const losses = Array.from({ length: STEPS }, (_, step) => {
      const [crossEntropy, dictionary, , norm] = trainStep(trainer, {
        passes: [trainer.targets],
        step,
        rateFactor: 1,
      }).dataSync();
      expect(norm).toBeGreaterThan(CLIP_NORM);
      return crossEntropy + LAMBDA * dictionary;
    });
    expectClose(losses, expected('training/losses', [STEPS]), 1e-4);
    const probabilities = (await scoreTargets(trainer.weights, trainer.targets)).flatMap(
      (scores) => scores.probabilities,
    );
    expectClose(probabilities, expected('training/probabilities', [ROWS.length, 3]), 1e-4);
    trainer.dispose();
  });

  test.runIf(BACKEND === 'torch')(
    'in bf16, every gradient points the way that the reference does',
    async () => {
      const backend = await openKernels(kernelsFor, 'bf16');
      const trainer = await makeTrainer({ data: ROWS, encoder: ENCODER, set: CASES.normalized.set }, backend);
      backend.tidy(() => {
        const { gradients } = gradientsOf(trainer);
        trainer.optimizer.trained.forEach(({ spec }, index) => {
          const [ours, theirs] = [gradients[index].dataSync(), expected(`gradient/${spec.name}`, spec.shape)];
          const error = theirs.reduce((sum, value, place) => sum + (value - ours[place]) ** 2, 0);
          expect(
            Math.sqrt(error / theirs.reduce((sum, value) => sum + value ** 2, 0)),
            spec.name,
          ).toBeLessThan(0.1);
        });
      });
      trainer.dispose();
    },
  );
});
