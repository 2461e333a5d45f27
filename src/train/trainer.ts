import type { Backend } from '../backend/backend.js';
import type { Group } from '../backend/torch/distributed/group.js';
import type { FrozenCache } from '../infer/frozen.js';
import type { LoadedLosses } from '../losses/load-own.js';
import { ownTerms } from '../losses/own-term.js';
import type { LossSettings } from '../losses/term.js';
import type { Architecture } from '../models/architecture.js';
import { initialValues, Weights } from '../models/weights.js';
import type { Config } from '../run/config.js';
import type { AllReduce } from './distributed/all-reduce.js';
import { tuningOf } from './freezing.js';
import { Optimizer } from './optimizer.js';
import type { WeightSource } from './prepare/initial-weights.js';

/** What the loop asks of the processes that train together. */
export type Ranks = Pick<Group, 'index' | 'count' | 'any' | 'gather' | 'check'>;

const ONE_PROCESS: Ranks = { index: 0, count: 1, any: (own) => own, gather: (own) => [own], check() {} };

/** All that a training step works with. */
export interface Trainer {
  weights: Weights;
  optimizer: Optimizer;
  config: Config;
  lossSettings: LossSettings;
  /** Every step gets frozen states from it or none does, since a captured step has fixed inputs. */
  cache?: FrozenCache;
  ranks: Ranks;
  /** Sums the ranks' gradients, where there are several. */
  allReduce?: AllReduce;
  dispose(): void;
}

interface TrainerParts extends Pick<Trainer, 'config' | 'lossSettings'> {
  backend: Backend;
  architecture: Architecture;
  source: WeightSource;
  /** Frozen weights that are loaded already, to use where they lie. */
  lender?: Weights;
  /** The code of the terms that `loss.terms` names. */
  losses?: LoadedLosses;
}

/** Loads the model, with seeded random values for what `source` lacks, and gives it an optimiser. */
export function createTrainer({
  backend,
  architecture,
  config,
  lossSettings: builtIn,
  source,
  lender,
  losses,
}: TrainerParts): Trainer {
  const lossSettings = { ...builtIn, ownTerms: ownTerms(losses, builtIn, backend, architecture) };
  const tuning = tuningOf(config, architecture);
  const weights = source(
    (stored) =>
      new Weights(
        backend,
        architecture,
        (spec) => stored(spec) ?? initialValues(spec, config.train.seed),
        'training',
        {
          tuning,
          lender,
        },
      ),
  );
  try {
    const trainer: Trainer = {
      ...{ weights, config, lossSettings, ranks: ONE_PROCESS },
      optimizer: new Optimizer(weights, config),
      dispose() {
        for (const owner of [trainer.allReduce, trainer.optimizer, weights]) owner?.dispose();
      },
    };
    return trainer;
  } catch (error) {
    weights.dispose();
    throw error;
  }
}
