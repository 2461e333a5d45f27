// Asks the PyTorch reference, test/reference/oracle.py, and compares a trainer with its answers.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { modelInputs, upload } from '../../src/data/batch/batch.js';
import { writeAtomically } from '../../src/io/files.js';
import { forward } from '../../src/models/bert-dca.js';
import { resolveEncoder } from '../../src/models/hub/hub.js';
import { headSpecs } from '../../src/models/parameters.js';
import { safetensorsBytes, SafetensorsFile } from '../../src/models/weight-files/safetensors.js';
import { initialValues } from '../../src/models/weights.js';
import { intoPasses } from '../../src/train/batches.js';
import type { TrainOptions } from '../../src/train/options.js';
import { differentiate, hostStep } from '../../src/train/step.js';
import { uploadStep } from '../../src/train/step-inputs.js';
import { expectClose, makeTrainer } from './trainer.js';

type Trainer = Awaited<ReturnType<typeof makeTrainer>>;
/** One case's result, by its name and shape. */
type Answers = (name: string, shape: number[]) => Float32Array;
interface OracleCase {
  set: Record<string, unknown>;
  /** Also take this many steps, at `train.learningRate` throughout. */
  steps?: number;
}

/** All cases in one call, as Python is slow to start. They share their rows, encoder and `model.gruSize`. */
export async function askOracle<Name extends string>(
  folder: string,
  { data, encoder }: Required<Pick<TrainOptions, 'data' | 'encoder'>>,
  cases: Record<Name, OracleCase>,
): Promise<(name: Name) => Answers> {
  const request = { encoder: (await resolveEncoder(encoder)).folder, cases: [] as object[] };
  for (const [name, { set, steps }] of Object.entries<OracleCase>(cases)) {
    const { run, config, targets, lossSettings, dispose } = await makeTrainer({ data, encoder, set });
    dispose();
    const head = join(folder, `head-${request.cases.length}`);
    const specs = headSpecs(run.record.architecture);
    writeAtomically(
      head,
      safetensorsBytes(specs.map((spec) => ({ ...spec, values: () => initialValues(spec, 0) }))),
    );
    request.cases.push({
      ...{ name, head, model: config.model, ...config.loss, classWeights: lossSettings.classWeights },
      training: steps && { ...config.train, steps },
    });
    Object.assign(request, {
      gruSize: config.model.gruSize,
      labels: run.record.labels,
      lexicon: run.lexicon,
      examples: targets.map(({ example: { text, spans, label } }) => ({ text, spans, label })),
    });
  }
  const [requestFile, output] = [join(folder, 'request.json'), join(folder, 'output')];
  writeFileSync(requestFile, JSON.stringify(request));
  execFileSync(process.env.TEST_PYTHON ?? packageFile('.cache/python/bin/python'), [
    packageFile('test/reference/oracle.py'),
    requestFile,
    output,
  ]);
  const answers = new SafetensorsFile(output);
  return (name) => (result, shape) => answers.read(`${name}/${result}`, shape);
}

export function gradientsOf(trainer: Trainer, passes = 1) {
  const inputs = hostStep(trainer, { passes: intoPasses(trainer.targets, passes), step: 0, rateFactor: 1 });
  return differentiate(trainer, uploadStep(inputs).inputs.passes);
}

/** The probabilities, and the attention of each channel that the model has. */
export function expectOutputs({ backend, weights, targets }: Trainer, expected: Answers): void {
  const host = modelInputs(targets);
  const longest = host.textTokens.shape[1]!;
  backend.tidy(() => {
    const outputs = forward(backend.ops, weights.parameters, weights.architecture, upload(host));
    expectClose(outputs.probabilities.dataSync(), expected('probabilities', [targets.length, 3]), 1e-5);
    for (const channel of ['attention', 'dictionaryAttention'] as const) {
      const rows = outputs[channel]?.dataSync();
      if (!rows) expect(() => expected(`${channel}.0`, [targets[0]!.passage.ids.length])).toThrow();
      targets.forEach(({ passage: { ids } }, entity) => {
        const row = rows?.slice(entity * longest, entity * longest + ids.length);
        if (row) expectClose(row, expected(`${channel}.${entity}`, [ids.length]), 1e-5, 0, channel);
      });
    }
  });
}

/** Both losses, and the gradient of every weight that is trained. */
export function expectGradients(trainer: Trainer, expected: Answers, passes = 1): void {
  trainer.backend.tidy(() => {
    const { losses, gradients } = gradientsOf(trainer, passes);
    expectClose(losses.dataSync().slice(0, 2), expected('losses', [2]), 1e-5);
    trainer.optimizer.trained.forEach(({ spec: { name, shape } }, index) =>
      expectClose(gradients[index]!.dataSync(), expected(`gradient/${name}`, shape), 1e-8, 1e-4, name),
    );
  });
}
