import type { Dataset } from '../data/example.js';
import { splitByText, textHash } from '../data/split.js';
import { InputError } from '../errors.js';
import type { Observed } from '../events.js';
import type { Config } from '../run/config.js';
import type { SeenTexts } from '../run/folder.js';

export interface Datasets {
  train: Dataset;
  validation?: Dataset;
}

const NOTHING_SEEN: SeenTexts = { trained: [], validation: [], earlierValidation: [] };
const hashesOf = (examples: Dataset['examples']): Set<string> =>
  new Set(examples.map(({ text }) => textHash(text)));

/** Texts that an earlier run trained on cannot validate this one; those that validated it do so again. */
function heldOut(
  examples: Dataset['examples'],
  { validationShare, splitSeed }: Config['data'],
  earlier: SeenTexts,
): Set<string> {
  if (validationShare === 0) return new Set();
  const all = [...hashesOf(examples)];
  const [trained, validated] = [new Set(earlier.trained), new Set(earlier.validation)];
  // Unless that would leave nothing to train on.
  if (all.every((hash) => validated.has(hash))) validated.clear();
  const fresh = examples.filter(({ text }) => !trained.has(textHash(text)) && !validated.has(textHash(text)));
  const [, held = []] = splitByText(fresh, [1 - validationShare, validationShare], splitSeed);
  return new Set([...hashesOf(held), ...all.filter((hash) => validated.has(hash))]);
}

/** Decides which texts train and which validate. No text does both. */
export function assignTexts(
  datasets: Datasets,
  config: Config,
  earlier = NOTHING_SEEN,
  { onEvent }: Observed = {},
): SeenTexts {
  const held = datasets.validation
    ? new Set<string>()
    : heldOut(datasets.train.examples, config.data, earlier);
  const trained = new Set([
    ...earlier.trained,
    ...[...hashesOf(datasets.train.examples)].filter((hash) => !held.has(hash)),
  ]);
  let validation = [...held];
  if (datasets.validation) {
    const { file, examples } = datasets.validation;
    const unseen = examples.filter(({ text }) => !trained.has(textHash(text)));
    if (unseen.length === 0) {
      throw new InputError(
        `${file}: every text is also a training text. Give other texts, or leave --validation out.`,
      );
    }
    if (unseen.length < examples.length) {
      const message = `${file}: set aside ${examples.length - unseen.length} rows whose texts are also training texts`;
      onEvent?.({ type: 'notice', message });
    }
    validation = [...hashesOf(unseen)];
  }
  return {
    trained: [...trained].sort(),
    validation: validation.sort(),
    earlierValidation: [...new Set([...earlier.earlierValidation, ...earlier.validation])].sort(),
  };
}

/** The examples on each side. They follow from the stored hashes, so a resumed run has the same ones. */
export function partition(
  datasets: Datasets,
  seen: SeenTexts,
): Record<'training' | 'validation', Dataset['examples']> {
  const held = new Set(seen.validation);
  return {
    training: datasets.train.examples.filter(({ text }) => !held.has(textHash(text))),
    validation: (datasets.validation ?? datasets.train).examples.filter(({ text }) =>
      held.has(textHash(text)),
    ),
  };
}
