import { groupBy } from '../../base/group-by.js';
import type { LossInputs } from '../../models/inputs.js';
import { floats, type HostTensor } from './batch.js';
import { type LossTarget, wantedAttention } from './loss-targets.js';
import type { BatchShape } from './shape.js';
import type { Target } from './targets.js';

export interface LossSettings {
  labels: string[];
  /** One for each label. */
  classWeights: number[];
  target: LossTarget;
}

/** The loss's inputs for one pass over `targets`, as their share of the mean over the whole `step`. */
export function lossInputs(
  targets: Target[],
  step: Target[],
  settings: LossSettings,
  { entities, textLength }: BatchShape,
): LossInputs<HostTensor> {
  const { labels, classWeights } = settings;
  const labelOf = ({ example }: Target): number => labels.indexOf(example.label!);
  const totalWeight = step.reduce((sum, target) => sum + classWeights[labelOf(target)]!, 0);
  const inputs: LossInputs<HostTensor> = {
    labelWeights: floats(entities, labels.length),
    wantedAttention: floats(entities, textLength),
    dictionaryWeights: floats(entities),
  };
  targets.forEach((target, entity) => {
    const label = labelOf(target);
    inputs.labelWeights.values[entity * labels.length + label] = classWeights[label]! / totalWeight;
    const wanted = wantedAttention(target, settings.target);
    if (!wanted) return;
    inputs.wantedAttention.values.set(wanted, entity * textLength);
    inputs.dictionaryWeights.values[entity] = 1 / step.length;
  });
  if (settings.target === 'averaged') {
    inputs.averaging = floats(1, entities, entities);
    // By `ids`, which the entities of a text share even if each has a pass of its own.
    for (const mates of groupBy(targets.keys(), (entity) => targets[entity]!.passage.ids).values()) {
      for (const row of mates)
        for (const mate of mates) inputs.averaging.values[row * entities + mate] = 1 / mates.length;
    }
  }
  return inputs;
}
