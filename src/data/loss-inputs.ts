import { groupBy } from '../group-by.js';
import { Category, type LossInputs } from '../models/inputs.js';
import { floats, type HostTensor } from './batch.js';
import type { BatchShape } from './shape.js';
import { categoriesFor, type Target } from './targets.js';

export interface LossSettings {
  labels: string[];
  /** One for each label. */
  classWeights: number[];
  target: 'binary' | 'normalized';
}

/** v, or nothing when the entity has no part in the dictionary loss. */
export function wantedAttention(target: Target, kind: LossSettings['target']): Float32Array | undefined {
  const categories = categoriesFor(target);
  const matched = [...categories.keys()].filter(
    (token) => categories[token] !== Category.other && categories[token] !== Category.entity,
  );
  const matches = groupBy(matched, (token) => target.passage.owners[token]!);
  if (kind === 'normalized' && matches.size === 0) return undefined;
  const wanted = new Float32Array(target.passage.ids.length);
  for (const tokens of matches.values()) {
    for (const token of tokens) wanted[token] = kind === 'binary' ? 1 : 1 / (matches.size * tokens.length);
  }
  return wanted;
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
  return inputs;
}
