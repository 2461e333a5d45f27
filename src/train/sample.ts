// A small random model and data that need no files, for checking a device.
import type { Backend } from '../backend/backend.js';
import { seededRandom } from '../base/random.js';
import type { Target } from '../data/batch/targets.js';
import { SENTIMENT_LABELS as LABELS } from '../data/rows/labels.js';
import { architectureSchema } from '../models/architecture.js';
import type { ParameterSpec } from '../models/parameters.js';
import { initialValues } from '../models/weights.js';
import { type ConfigInput, configSchema } from '../run/config.js';
import { Batches } from './batches.js';
import { Stepper } from './stepper.js';
import { createTrainer, type Trainer } from './trainer.js';

/** Its head is as wide as BERT-base's, so libtorch picks the same attention kernel. */
const ARCHITECTURE = architectureSchema.parse({
  encoder: {
    vocabulary: 50,
    positions: 32,
    tokenTypes: 2,
    width: 64,
    layers: 1,
    heads: 1,
    expandedWidth: 64,
    normEpsilon: 1e-12,
    hiddenDropout: 0.1,
    attentionDropout: 0.1,
  },
  gruSize: 8,
  labelCount: LABELS.length,
});

/** Two entities in each text of these lengths. */
export function sampleTargets(lengths = [5, 19, 8, 12, 23, 6]): Target[] {
  const random = seededRandom('sample');
  const below = (limit: number): number => Math.floor(random() * limit);
  return lengths.flatMap((length) => {
    const passage = {
      ids: Array.from({ length }, () => below(ARCHITECTURE.encoder.vocabulary)),
      categories: new Uint8Array(length).map(() => below(2) * below(4)),
      owners: new Int32Array(length).map((_, token) => token),
    };
    return [0, 1].map(() => ({
      example: { text: '', entity: '', spans: [], label: LABELS[below(LABELS.length)] },
      passage,
      tokens: [below(length)],
    }));
  });
}

export function sampleTrainer(
  backend: Backend,
  settings: ConfigInput = {},
  architecture = ARCHITECTURE,
): Trainer {
  function draw(spec: ParameterSpec): Float32Array {
    const centre = /norm\.weight$/i.test(spec.name) ? 1 : 0;
    // An adapter's `up` too, which would otherwise be zero and hide any fault in its products.
    return initialValues({ ...spec, initialBound: spec.initialBound || 0.15 }, 0).map(
      (value) => centre + value,
    );
  }
  const config = configSchema.parse({ ...settings, encoder: { adapters: 0, ...settings.encoder } });
  const lossSettings = { ...config.loss, labels: LABELS, classWeights: LABELS.map(() => 1) };
  return createTrainer({ backend, architecture, config, lossSettings, source: (use) => use(draw) });
}

/** Throws unless the sample model's step can be captured, and then replays as the uncaptured one runs. */
export function captureSample(backend: Backend): void {
  for (const adapters of [0, 8]) {
    const trainer = sampleTrainer(backend, { encoder: { adapters }, runtime: { capture: 'strict' } });
    const stepper = new Stepper(trainer, {});
    try {
      stepper.capture(new Batches(sampleTargets(), 6, 0), 2);
    } finally {
      stepper.dispose();
      trainer.dispose();
    }
  }
}
