import { groupBy } from '../../base/group-by.js';
import { Category } from '../../models/inputs.js';
import type { Matcher, Matches } from '../lexicon/matching.js';
import { type Example, isUnnamed } from '../rows/example.js';
import type { Tokenizer, Tokens } from '../tokenizer/tokenizer.js';

/** What the encoder reads: a text, or a window of a long one, from [CLS] to [SEP]. */
export interface Passage extends Matches {
  ids: number[];
  /** Only in training: the `Tag` of each token, or `UNKNOWN_TAG`. */
  tags?: Int8Array;
  /** [tokens, H] The encoder's output, where finding the entities has just computed it. */
  states?: Float32Array;
  /** What the ids stand for, unless they are made up. */
  vocabulary?: Tokenizer;
}

/** An example as tokens. Targets that share a passage object share an encoder pass. */
export interface Target<Source extends Example = Example> {
  example: Source;
  passage: Passage;
  /** The target's places in the passage. Empty when the tokenizer keeps none of its characters. */
  tokens: number[];
  /** Only in a long text: how many of its tokens lie between [CLS] and the passage's own. */
  skipped?: number;
  /** Only if a long text has several windows on the target: all but this one, which is the first. */
  laterWindows?: Target<Source>[];
}

/** The target once for each window that the model reads. */
export function windowsOf<Source extends Example>(target: Target<Source>): Target<Source>[] {
  if (!target.laterWindows) return [target];
  const { laterWindows, ...first } = target;
  return [first, ...laterWindows];
}

export function firstWindowOf(target: Target): Target {
  return windowsOf(target)[0]!;
}

export interface Preprocessor {
  tokenizer: Tokenizer;
  matcher: Matcher;
  /** In tokens, [CLS] and [SEP] included. */
  maxLength: number;
  /** Whether each target needs an encoder pass of its own. */
  separate?: boolean;
  /** Sees each text's tokens before any window is cut. */
  onTokens?: (text: string, tokens: Tokens) => void;
}

/** Texts tokenised at a time, which bounds the tokenizer's native memory, and lets its results die young. */
const CHUNK = 512;

/**
 * How many tokens each window skips, so that `room` of a text's `length` are centred on a mention. A mention that
 * needs more, such as a whole text, gets windows end to end. They depend on the text and the spans alone.
 * `mentions` count from [CLS].
 */
function windowStarts(length: number, room: number, mentions: number[][]): number[] {
  const starts = new Set<number>();
  for (const { 0: first, length: size } of mentions) {
    const margin = Math.max(0, Math.floor((room - size) / 2));
    for (let done = 0; done < size; done += room) {
      const start = first! - 1 - margin + Math.min(done, Math.max(0, size - room));
      starts.add(Math.max(0, Math.min(start, length - room)));
    }
  }
  return starts.size > 0 ? [...starts] : [0];
}

export async function toTargets<Source extends Example>(
  examples: readonly Source[],
  { tokenizer, matcher, maxLength, separate, onTokens }: Preprocessor,
): Promise<Target<Source>[]> {
  const byText = groupBy(examples.keys(), (index) => examples[index]!.text);
  const texts = [...byText.keys()];
  const targets = new Array<Target<Source>>(examples.length);
  const room = maxLength - 2;

  const chunkAt = (first: number): Promise<Tokens[]> => tokenizer.tokenize(texts.slice(first, first + CHUNK));
  for (let first = 0, next = chunkAt(0); first < texts.length; first += CHUNK) {
    const chunk = await next;
    // The tokenizer's threads work on it while this one matches words.
    next = chunkAt(first + CHUNK);
    chunk.forEach((text, offset) => {
      onTokens?.(texts[first + offset]!, text);
      const length = text.ids.length - 2;
      const passages = new Map<number, Passage>();
      function windowOn(example: Source, marked: number[], skipped: number): Target<Source> {
        let passage = passages.get(skipped);
        if (!passage) {
          const ids =
            length <= room
              ? text.ids
              : [
                  text.ids[0]!,
                  ...text.ids.slice(1 + skipped, 1 + Math.min(length, skipped + room)),
                  text.ids.at(-1)!,
                ];
          const { categories, owners } = matcher.match(ids);
          passages.set(skipped, (passage = { ids, vocabulary: tokenizer, categories, owners }));
        }
        const tokens =
          length <= room
            ? marked
            : marked
                .filter((token) => token > skipped && token <= skipped + room)
                .map((token) => token - skipped);
        const wholeText = example.entity === undefined && tokens.length > 0;
        if (separate) passage = { ...passage };
        // [CLS] stands for the firm that a text is about but does not name.
        if (isUnnamed(example)) return { example, passage, tokens: tokens.length > 0 ? [0] : [] };
        return { example, passage, tokens: wholeText ? [...passage.ids.keys()] : tokens };
      }
      for (const index of byText.get(texts[first + offset]!)!) {
        const example = examples[index]!;
        const mentions = (isUnnamed(example) ? [{ start: 0, end: Infinity }] : example.spans).map((span) =>
          text.within(span),
        );
        // Two mentions may share a token.
        const marked = mentions.length === 1 ? mentions[0]! : [...new Set(mentions.flat())];
        if (length <= room) {
          targets[index] = windowOn(example, marked, 0);
          continue;
        }
        const [window, ...laterWindows] = windowStarts(length, room, mentions).map((skipped) => ({
          ...windowOn(example, marked, skipped),
          skipped,
        }));
        targets[index] = laterWindows.length > 0 ? { ...window!, laterWindows } : window!;
      }
    });
  }
  return targets;
}

export const NO_TOKENS = 'the target has no character that the tokenizer reads';

/** The `Category` of each token of the target's passage. */
export function categoriesFor({ example, passage, tokens }: Target): Uint8Array {
  const categories = passage.categories.slice();
  for (const token of tokens) {
    // "Best Buy" is a name and no sentiment. But a whole-text target would hide every dictionary word.
    if (example.entity !== undefined || categories[token] === Category.other)
      categories[token] = Category.entity;
  }
  return categories;
}

/** For each token of the passage, how far it lies after the target's nearest token; on a tie, the earlier. */
export function distancesFor({ passage, tokens }: Target): Int32Array {
  let nearest = 0;
  return new Int32Array(passage.ids.length).map((_, token) => {
    while ((tokens[nearest + 1] ?? Infinity) - token < token - tokens[nearest]!) nearest++;
    return token - tokens[nearest]!;
  });
}
