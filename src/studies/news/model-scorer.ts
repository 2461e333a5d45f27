import { codePointLength } from '../../data/text/spans.js';
import { InputError } from '../../errors.js';
import type { LoadOptions } from '../../infer/engines/engine.js';
import { NameFinder, type FoundEntity } from '../../data/entities/name-finder.js';
import type { Model } from '../../infer/model.js';
import { borrowModel } from '../../infer/options.js';
import { predict } from '../../infer/predict/predict.js';
import { areSentiments } from '../../infer/predict/prediction.js';
import { modelCoverage } from '../language/coverage.js';
import type { Item } from './items.js';
import type { Scorer, Verdict } from './scorer.js';

const SIGNS: Record<string, number> = { positive: 1, neutral: 0, negative: -1 };

/** Hands `predict` the mentions that linking found, so that it scores those and no others. */
class FoundAlready extends NameFinder {
  constructor(private readonly targets: Map<string, Map<string, FoundEntity>>) {
    super([]);
  }

  override find(text: string): FoundEntity[] {
    return [...this.targets.get(text)!.values()];
  }
}

async function verdictsOf(model: Model, items: Item[], signal?: AbortSignal): Promise<Verdict[]> {
  const { wholeText } = model.parts.task;
  // A text that comes under several firms passes the encoder once, and each distinct target is scored once.
  const targets = new Map<string, Map<string, FoundEntity>>();
  let count = 0;
  const names = items.flatMap(({ text, firms, found }) => {
    const ofText = targets.get(text) ?? targets.set(text, new Map()).get(text)!;
    return firms.map((firm) => {
      const named = wholeText ? undefined : found.find(({ name }) => name === firm);
      const spans = named?.spans ?? [{ start: 0, end: codePointLength(text) }];
      const key = JSON.stringify(spans);
      if (!ofText.has(key)) ofText.set(key, { name: String(count++), spans });
      return ofText.get(key)!.name;
    });
  });
  const predictions = await predict({
    model,
    data: [...targets.keys()].map((text) => ({ text })),
    aliases: wholeText ? undefined : new FoundAlready(targets),
    signal,
  });
  const inOrder = [...targets.values()].flatMap((ofText) => [...ofText.values()]);
  const byName = new Map(inOrder.map(({ name }, at) => [name, predictions[at]!]));
  return names.map((name) => {
    const { prediction, score } = byName.get(name)!;
    return prediction === null ? null : [SIGNS[prediction]!, score!];
  });
}

export async function modelScorer(
  given: string | Model,
  options: LoadOptions & { signal?: AbortSignal },
): Promise<Scorer> {
  const { model, release } = await borrowModel(given, options);
  const { labels } = model;
  if (!areSentiments(labels)) {
    release();
    throw new InputError(
      `The model's labels are ${labels.join(', ')}, but this study needs positive, negative and at most neutral. ` +
        'Train with --labels giving them those names.',
    );
  }
  const { backend, device, precision } = model.runtime;
  return {
    identity: JSON.stringify([model.parts.fingerprint, backend, device, precision]),
    coverage: modelCoverage(model.parts.preprocessor),
    score: (items) => verdictsOf(model, items, options.signal),
    release,
  };
}
