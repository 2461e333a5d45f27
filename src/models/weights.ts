import * as tf from '@tensorflow/tfjs';
import type { Backend } from '../backend/backend.js';
import { seededRandom } from '../base/random.js';
import { InputError } from '../errors.js';
import type { Architecture } from './architecture.js';
import { parameterSpecs } from './bert-dca.js';
import { isLargeMatrix, type Parameters, type ParameterSpec, type Tuning } from './parameters.js';

/**
 * In bf16 and fp16, large products read a half-precision copy of an fp32 master, which the optimiser refreshes.
 * Embedding tables, the head's attention, the loss and sums of gradients stay fp32.
 */
export interface Weight {
  spec: ParameterSpec;
  /** fp32. If it is frozen, or loaded only for scoring, it is `working`. */
  master: tf.Variable;
  /** What the forward pass reads. */
  working: tf.Variable;
}

export function initialValues({ name, shape, initialBound }: ParameterSpec, seed: number): Float32Array {
  const random = seededRandom(seed, 'initial', name);
  return new Float32Array(tf.util.sizeFromShape(shape)).map(() => (2 * random() - 1) * initialBound!);
}

interface Loading {
  tuning?: Tuning;
  /** Some of the architecture's parameters, to load no others. */
  specs?: ParameterSpec[];
  /** Its parameters are used where they lie and stay its own, so they must not be trained. */
  lender?: Weights;
}

/** A model's parameters on a backend. */
export class Weights {
  readonly tuning: Tuning;
  private readonly byName = new Map<string, Weight>();
  private readonly owned: Weight[] = [];
  readonly parameters: Parameters<tf.Tensor> = (name) => {
    if (this.byName.size === 0) throw new InputError('The model has been disposed of. Load it again.');
    return this.byName.get(name)!.working;
  };

  constructor(
    readonly backend: Backend,
    readonly architecture: Architecture,
    read: (spec: ParameterSpec) => Float32Array,
    purpose: 'training' | 'scoring',
    { tuning = {}, specs = parameterSpecs(architecture, tuning), lender }: Loading = {},
  ) {
    this.tuning = tuning;
    try {
      for (const spec of specs) {
        const lent = lender?.byName.get(spec.name);
        if (lent) {
          this.byName.set(spec.name, lent);
          continue;
        }
        backend.tidy(() => {
          const trains = purpose === 'training' && !spec.frozen;
          const master = tf.variable(tf.tensor(read(spec), spec.shape), trains);
          const isReduced =
            spec.reducible || (spec.normalizes && (backend.reducesNorms || tuning.adapterRank));
          const working = isReduced ? backend.workingCopy(master) : master;
          if (!trains && working !== master) master.dispose();
          const weight = { spec, working, master: trains ? master : working };
          this.owned.push(weight);
          this.byName.set(spec.name, weight);
          // One at a time, so that the plain matrices are never all in memory.
          if (spec.frozen)
            this.packMatrix(
              weight,
              tuning.adapterRank !== undefined || architecture.entityPass === 'separate',
            );
        });
      }
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  /** Makes scoring quicker. After it, the weights can be neither trained nor read. */
  pack(): void {
    for (const weight of this.owned) if (!weight.spec.frozen) this.packMatrix(weight, false);
  }

  private packMatrix(weight: Weight, withBackward: boolean): void {
    const { packed } = this.backend;
    if (!packed || !isLargeMatrix(weight.spec)) return;
    const plain = weight.working;
    this.backend.tidy(
      () => void (weight.master = weight.working = tf.variable(packed(plain, withBackward), false)),
    );
    plain.dispose();
  }

  get all(): Weight[] {
    return [...this.byName.values()];
  }

  dispose(): void {
    for (const variable of new Set(this.owned.splice(0).flatMap(({ master, working }) => [master, working])))
      variable.dispose();
    this.byName.clear();
    this.backend.trim?.();
  }
}
