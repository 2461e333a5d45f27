// The model against transformers and a BERT-DCA written separately in PyTorch, on real pretrained weights.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { modelInputs, upload } from '../../src/data/batch.js';
import { writeAtomically } from '../../src/files.js';
import { scoreTargets } from '../../src/infer/score.js';
import { NO_DROPOUT as NO_RATES } from '../../src/models/architecture.js';
import { forward } from '../../src/models/bert-dca.js';
import { encode } from '../../src/models/encoder.js';
import { resolveEncoder } from '../../src/models/hub.js';
import { headSpecs } from '../../src/models/parameters.js';
import { safetensorsBytes, SafetensorsFile } from '../../src/models/safetensors.js';
import { initialValues } from '../../src/models/weights.js';
import { packageFile } from '../../src/paths.js';
import { intoPasses } from '../../src/train/batches.js';
import { differentiate, hostStep, trainStep, uploadStep } from '../../src/train/step.js';
import { expectClose, KERNELS, makeLearner, NO_DROPOUT, openKernels } from '../support/learner.js';
import { BACKEND, DEMO_ROWS } from '../support/tiny.js';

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
const CASES = [
  { name: 'normalized', lambda: 0.7, target: 'normalized', classWeights: null },
  { name: 'binary', lambda: 0.3, target: 'binary', classWeights: [2, 0.5, 1] },
];
const TRAINING = { steps: 4, learningRate: 1e-4, weightDecay: 0.5, clipNorm: 0.5 };

const folder = mkdtempSync(join(tmpdir(), 'bert-dca-'));
let expected: SafetensorsFile;

function settings({ lambda, target, classWeights }: (typeof CASES)[number]) {
  const [negative, neutral, positive] = classWeights ?? [1, 1, 1];
  const loss = { lambda, target, classWeights: { negative, neutral, positive } };
  const { learningRate, weightDecay, clipNorm } = TRAINING;
  const train = { learningRate, headLearningRate: learningRate, layerDecay: 1, weightDecay, clipNorm };
  return { ...NO_DROPOUT, loss, train };
}

function gradientsOf(learner: Awaited<ReturnType<typeof makeLearner>>, passes = 1) {
  return differentiate(
    learner,
    uploadStep(hostStep(learner, intoPasses(learner.targets, passes), 0, 1)).passes,
  );
}

beforeAll(async () => {
  const { run, targets, dispose } = await makeLearner({ data: ROWS, encoder: ENCODER });
  dispose();
  const [head, request, output] = ['head', 'request.json', 'output'].map((name) => join(folder, name));
  const specs = headSpecs(run.record.architecture);
  writeAtomically(
    head,
    safetensorsBytes(specs.map((spec) => ({ ...spec, values: () => initialValues(spec, 0) }))),
  );
  writeFileSync(
    request,
    JSON.stringify({
      encoder: (await resolveEncoder(ENCODER)).folder,
      head,
      gruSize: 128,
      labels: run.record.labels,
      lexicon: run.lexicon,
      examples: targets.map(({ example: { text, spans, label } }) => ({ text, spans, label })),
      cases: CASES,
      training: TRAINING,
    }),
  );
  execFileSync(process.env.TEST_PYTHON ?? packageFile('.cache/python/bin/python'), [
    packageFile('test/reference/oracle.py'),
    request,
    output,
  ]);
  expected = new SafetensorsFile(output);
});

afterAll(() => rmSync(folder, { recursive: true }));

describe.each(KERNELS)('the kernels for %s', (kernelsFor) => {
  async function learnerFor(set: Record<string, unknown>) {
    const backend = await openKernels(kernelsFor, 'fp32');
    return makeLearner({ data: ROWS, encoder: ENCODER, set }, backend);
  }

  test("the encoder gives transformers' output, and the channels the reference's attention", async () => {
    const { backend, weights, targets, dispose } = await learnerFor({});
    const { parameters, architecture } = weights;
    const { width } = architecture.encoder;
    const host = modelInputs(targets);
    const longest = host.textTokens.shape[1];
    backend.tidy(() => {
      const inputs = upload(host);
      const hidden = encode(backend.ops, parameters, architecture, inputs, NO_RATES).dataSync();
      const outputs = forward(backend.ops, parameters, architecture, inputs);
      targets.forEach(({ passage: { ids } }, entity) => {
        const first = host.textTokens.values[host.entityTexts.values[entity] * longest];
        const ours = hidden.slice(first * width, (first + ids.length) * width);
        expectClose(ours, expected.read(`hidden.${entity}`, [ids.length, width]), 1e-4);
        for (const channel of ['attention', 'dictionaryAttention'] as const) {
          const row = outputs[channel].dataSync().slice(entity * longest, entity * longest + ids.length);
          expectClose(row, expected.read(`${channel}.${entity}`, [ids.length]), 1e-5);
        }
      });
      expectClose(
        outputs.probabilities.dataSync(),
        expected.read('probabilities', [targets.length, 3]),
        1e-5,
      );
    });
    dispose();
  });

  test.each([
    [CASES[0].name, 1],
    [CASES[1].name, 1],
    [CASES[1].name, 3],
  ])('the %s loss and every gradient match, in %i passes', async (name, passes) => {
    const learner = await learnerFor(settings(CASES.find((each) => each.name === name)!));
    expect(learner.optimizer.trained).toHaveLength(learner.weights.all.length);
    learner.backend.tidy(() => {
      const { losses, gradients } = gradientsOf(learner, passes);
      const parts = ['crossEntropy', 'dictionaryLoss'].map(
        (part) => expected.read(`${name}/${part}`, [1])[0],
      );
      expectClose(losses.dataSync(), parts, 1e-5);
      learner.optimizer.trained.forEach(({ spec }, index) => {
        expectClose(
          gradients[index].dataSync(),
          expected.read(`${name}/gradient/${spec.name}`, spec.shape),
          1e-8,
          1e-4,
          spec.name,
        );
      });
    });
    learner.dispose();
  });

  test("steps of clipping and AdamW follow PyTorch's", async () => {
    const learner = await learnerFor(settings(CASES[0]));
    const losses = Array.from({ length: TRAINING.steps }, (_, step) => {
      const [crossEntropy, dictionary, norm] = trainStep(learner, [learner.targets], step, 1).dataSync();
      expect(norm).toBeGreaterThan(TRAINING.clipNorm);
      return crossEntropy + CASES[0].lambda * dictionary;
    });
    expectClose(losses, expected.read('training/losses', [TRAINING.steps]), 1e-4);
    const probabilities = (await scoreTargets(learner.weights, learner.targets)).flatMap(
      (scores) => scores.probabilities,
    );
    expectClose(probabilities, expected.read('training/probabilities', [ROWS.length, 3]), 1e-4);
    learner.dispose();
  });

  test.runIf(BACKEND === 'torch')(
    'in bf16, every gradient points the way that the reference does',
    async () => {
      const backend = await openKernels(kernelsFor, 'bf16');
      const learner = await makeLearner({ data: ROWS, encoder: ENCODER, set: settings(CASES[0]) }, backend);
      backend.tidy(() => {
        const { gradients } = gradientsOf(learner);
        learner.optimizer.trained.forEach(({ spec }, index) => {
          const [ours, theirs] = [
            gradients[index].dataSync(),
            expected.read(`normalized/gradient/${spec.name}`, spec.shape),
          ];
          const error = theirs.reduce((sum, value, place) => sum + (value - ours[place]) ** 2, 0);
          expect(
            Math.sqrt(error / theirs.reduce((sum, value) => sum + value ** 2, 0)),
            spec.name,
          ).toBeLessThan(0.1);
        });
      });
      learner.dispose();
    },
  );
});
