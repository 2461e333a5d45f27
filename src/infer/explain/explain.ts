import { quoted } from '../../base/lists.js';
import { categoriesFor, type Target, windowsOf } from '../../data/batch/targets.js';
import { POLARITIES, type Polarity } from '../../data/lexicon/lexicon.js';
import { isUnnamed, type Span } from '../../data/rows/example.js';
import { reportNotes } from '../../data/rows/notes.js';
import { UNREADABLE } from '../../data/text/readability.js';
import { codePointLength } from '../../data/text/spans.js';
import type { Tokens } from '../../data/tokenizer/tokenizer.js';
import { InputError } from '../../errors.js';
import { notify } from '../../events.js';
import { Category } from '../../models/inputs.js';
import { readDataFor, usableTargets } from '../../run/reading.js';
import { likeliest, type LoadOptions, type Scores } from '../engines/engine.js';
import type { Model } from '../model.js';
import { withModel } from '../options.js';
import { scoreWindows, type TargetScores } from '../windows.js';
import { tokensByWord } from './explain-words.js';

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
  /** Only if several windows of a long text were combined: each, with its own probabilities. */
  windows?: (Span & { probabilities: Record<string, number> })[];
  /** What `words` are of: the whole text or, of a long one, the window that is surest of the prediction. */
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

/** The characters that a window holds. */
function extentOf({ example, passage, skipped = 0 }: Target, whole: Tokens): Span {
  const last = skipped + passage.ids.length - 2;
  return {
    start: skipped > 0 ? whole.spanOf(skipped + 1).start : 0,
    end: last < whole.ids.length - 2 ? whole.spanOf(last).end : codePointLength(example.text),
  };
}

function explainWindow(
  target: Target,
  scores: Scores,
  whole: Tokens,
): Pick<ExplainedTarget, 'window' | 'words' | 'specialTokens'> {
  const {
    example: { text, entity },
    skipped = 0,
  } = target;
  const characters = [...text];
  const length = target.passage.ids.length;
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
  const words = tokensByWord(characters, pieces, (piece) => roleOf(piece + 1)).map(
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
  return { window: extentOf(target, whole), words, specialTokens: attentionOn([0, length - 1], scores) };
}

function explainTarget(
  target: Target,
  scores: TargetScores,
  whole: Tokens,
  labels: string[],
): ExplainedTarget {
  const byLabel = ({ probabilities }: Scores): Record<string, number> =>
    Object.fromEntries(labels.map((label, index) => [label, probabilities[index]!]));
  const predicted = likeliest(scores.probabilities);
  const [windows, own] = [windowsOf(target), scores.windows ?? [scores]];
  const shown = likeliest(own.map(({ probabilities }) => probabilities[predicted]!));
  return {
    entity: target.example.entity,
    prediction: labels[predicted]!,
    probabilities: byLabel(scores),
    ...(scores.windows && {
      windows: windows.map((window, at) => ({
        ...extentOf(window, whole),
        probabilities: byLabel(own[at]!),
      })),
    }),
    ...explainWindow(windows[shown]!, own[shown]!, whole),
  };
}

/** For each entity of a text, the prediction and both channels' attention over the words. */
export async function explain(options: ExplainOptions): Promise<Explanation> {
  const { text, entities = [] } = options;
  return withModel(options.model, options, async (model) => {
    const { task, preprocessor, engine } = model.parts;
    if (entities.length === 0 && !task.wholeText && !task.alsoWholeTexts)
      throw new InputError('The model scores entities. Name one or more, with --entity.');
    const rows = entities.length > 0 ? entities.map((entity) => ({ text, entity })) : [{ text }];
    const dataset = await readDataFor(task, rows, { labelled: false });
    const targets = await usableTargets(dataset, preprocessor);
    const [unusable] = dataset.unusable;
    if (unusable) {
      const fix = unusable.cause.startsWith(UNREADABLE) ? '' : ' Give a text, and names as they stand in it.';
      throw new InputError(`Cannot explain that: ${unusable.cause.replace(/\.$/, '')}.${fix}`);
    }
    const unnamed = dataset.examples.find(isUnnamed);
    if (unnamed)
      throw new InputError(
        `Cannot explain that: ${quoted(unnamed.entity)} is not in the text. Give names as they stand in it.`,
      );
    reportNotes(dataset, options);
    if (engine.runtime.backend === 'onnx') {
      const message =
        "A bundle's dictionary is inside its graph, so only the words that β attends to are marked";
      notify(options.onEvent, message);
    }
    const read = targets[0]!.example.text;
    const [[whole], scores] = await Promise.all([
      preprocessor.tokenizer.tokenize([read]),
      scoreWindows(engine, task.labels, targets, { attention: true }),
    ]);
    return {
      text: read,
      targets: targets.map((target, index) => explainTarget(target, scores[index]!, whole!, task.labels)),
    };
  });
}
