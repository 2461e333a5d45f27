import type { Span } from '../data/example.js';
import { POLARITIES, type Polarity } from '../data/lexicon.js';
import { categoriesFor, type Target } from '../data/targets.js';
import type { Tokens } from '../data/tokenizer.js';
import { UNREADABLE } from '../data/readability.js';
import { reportNotes } from '../data/notes.js';
import { InputError } from '../errors.js';
import { Category } from '../models/inputs.js';
import { readDataFor, usableTargets } from '../run/reading.js';
import type { Scores } from './engine.js';
import { wordsOf } from './explain-words.js';
import { likeliest } from './metrics.js';
import { loadModel, type LoadOptions, type Model } from './model.js';

export interface ExplainOptions extends LoadOptions {
  /** A run or a bundle, or a model that is already loaded. */
  model: string | Model;
  text: string;
  /** Left out for a model of whole texts. */
  entities?: string[];
}

/** Shares of each channel's attention. One is absent if the model lacks that channel. */
export interface Attention {
  /** α */
  attention?: number;
  /** β */
  dictionaryAttention?: number;
}

/** Its attention is the sum over its word pieces. */
export interface ExplainedWord extends Span, Attention {
  text: string;
  /** Whether it is part of the entity. */
  target: boolean;
  /** Null if it is in no dictionary entry. A bundle shows only the matches that β attends to. */
  dictionary: Polarity | 'unknown' | null;
}

export interface ExplainedTarget {
  entity?: string;
  prediction: string;
  probabilities: Record<string, number>;
  /** What the model read: the whole text, unless it is too long. */
  window: Span;
  words: ExplainedWord[];
  /** The attention on [CLS] and [SEP]. With that on the words, it sums to 1. */
  specialTokens: Attention;
}

export interface Explanation {
  text: string;
  targets: ExplainedTarget[];
}

function attentionOn(tokens: number[], { attention, dictionaryAttention }: Scores): Attention {
  const share = (weights: number[]): number => tokens.reduce((total, token) => total + weights[token]!, 0);
  return {
    ...(attention && { attention: share(attention) }),
    ...(dictionaryAttention && { dictionaryAttention: share(dictionaryAttention) }),
  };
}

/** How many of the text's tokens lie before the passage: the fewest that put the target on its first mention. */
function skippedTokens({ ids, offsets }: Tokens, { example, passage, tokens }: Target): number {
  const inner = passage.ids.slice(1, -1);
  if (example.entity === undefined || ids.length === passage.ids.length) return 0;
  return ids.findIndex(
    (_, skipped) =>
      inner.every((id, place) => id === ids[skipped + 1 + place]) &&
      offsets[skipped + tokens[0]!]![1]! > example.spans[0]!.start,
  );
}

function explainTarget(target: Target, scores: Scores, whole: Tokens, labels: string[]): ExplainedTarget {
  const { text, entity } = target.example;
  const characters = [...text];
  const length = target.passage.ids.length;
  const skipped = skippedTokens(whole, target);
  const categories = categoriesFor(target);

  function roleOf(token: number): ExplainedWord['dictionary'] | 'target' {
    if (categories[token] === Category.entity) return entity === undefined ? null : 'target';
    // A bundle matches inside its graph. But β is exactly 0 away from the target and the dictionary's words.
    return (
      POLARITIES.find((name) => Category[name] === categories[token]) ??
      (scores.dictionaryAttention?.[token] ? 'unknown' : null)
    );
  }

  const pieces = whole.offsets.slice(skipped + 1, skipped + length - 1);
  const words = wordsOf(characters, pieces, (piece) => roleOf(piece + 1)).map(
    ({ start, end, tokens }): ExplainedWord => {
      const places = tokens.map((piece) => piece + 1);
      const role = places.map(roleOf).find(Boolean) ?? null;
      const marks =
        role === 'target' ? { target: true, dictionary: null } : { target: false, dictionary: role };
      return {
        text: characters.slice(start, end).join(''),
        start,
        end,
        ...marks,
        ...attentionOn(places, scores),
      };
    },
  );
  return {
    entity,
    prediction: labels[likeliest(scores.probabilities)]!,
    probabilities: Object.fromEntries(labels.map((label, index) => [label, scores.probabilities[index]!])),
    window: {
      start: skipped > 0 ? pieces[0]![0]! : 0,
      end: skipped + length < whole.ids.length ? pieces.at(-1)![1]! : characters.length,
    },
    words,
    specialTokens: attentionOn([0, length - 1], scores),
  };
}

/** For each entity of a text, the prediction and both channels' attention over the words. */
export async function explain(options: ExplainOptions): Promise<Explanation> {
  const { text, entities = [] } = options;
  const model = typeof options.model === 'string' ? await loadModel(options.model, options) : options.model;
  try {
    const { task, preprocessor, engine } = model.parts;
    if (entities.length === 0 && !task.wholeText)
      throw new InputError('The model scores entities. Name one or more, with --entity.');
    const rows = entities.length > 0 ? entities.map((entity) => ({ text, entity })) : [{ text }];
    const dataset = await readDataFor(task, rows, { labelled: false });
    const targets = await usableTargets(dataset, preprocessor);
    const [unusable] = dataset.unusable;
    if (unusable) {
      const fix = unusable.cause.startsWith(UNREADABLE) ? '' : ' Give a text, and names as they stand in it.';
      throw new InputError(`Cannot explain that: ${unusable.cause.replace(/\.$/, '')}.${fix}`);
    }
    reportNotes(dataset, options);
    if (engine.runtime.backend === 'onnx') {
      const message =
        "A bundle's dictionary is inside its graph, so only the words that β attends to are marked";
      options.onEvent?.({ type: 'notice', message });
    }
    const read = targets[0]!.example.text;
    const [[whole], scores] = await Promise.all([
      preprocessor.tokenizer.tokenize([read]),
      engine.score(targets, { attention: true }),
    ]);
    return {
      text: read,
      targets: targets.map((target, index) => explainTarget(target, scores[index]!, whole!, task.labels)),
    };
  } finally {
    if (model !== options.model) model.dispose();
  }
}
