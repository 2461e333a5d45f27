import { groupBy } from '../group-by.js';
import { Category } from '../models/inputs.js';
import type { Example, Span } from './example.js';
import type { Matcher, Matches } from './matching.js';
import type { Tokenizer, Tokens } from './tokenizer.js';

/** What the encoder reads: a text, or a window of a long one, from [CLS] to [SEP]. */
export interface Passage extends Matches {
  ids: number[];
}

/** An example as tokens. Targets that share a passage object share an encoder pass. */
export interface Target<Source extends Example = Example> {
  example: Source;
  passage: Passage;
  /** The target's places in the passage. Empty when the tokenizer keeps none of its characters. */
  tokens: number[];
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

/** Texts tokenised at a time, which bounds the tokenizer's native memory. */
const CHUNK = 4096;

/** Two mentions may share a token. */
function tokensIn(text: Tokens, spans: Span[]): number[] {
  return spans.length === 1
    ? text.within(spans[0]!)
    : [...new Set(spans.flatMap((span) => text.within(span)))];
}

/**
 * How many tokens to skip so that `room` of a text's `length` are centred on the first mention. It depends on
 * the text and the span alone. `mention` counts from [CLS].
 */
function windowStart(length: number, room: number, mention: number[]): number {
  const margin = Math.max(0, Math.floor((room - mention.length) / 2));
  return Math.max(0, Math.min((mention[0] ?? 1) - 1 - margin, length - room));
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
      const windows = new Map<number, Passage>();
      for (const index of byText.get(texts[first + offset]!)!) {
        const example = examples[index]!;
        const length = text.ids.length - 2;
        const skipped =
          length > room ? windowStart(length, room, tokensIn(text, example.spans.slice(0, 1))) : 0;
        let passage = windows.get(skipped);
        if (!passage) {
          const ids = [
            text.ids[0]!,
            ...text.ids.slice(1 + skipped, 1 + Math.min(length, skipped + room)),
            text.ids.at(-1)!,
          ];
          windows.set(skipped, (passage = { ids, ...matcher.match(ids) }));
        }
        const tokens = tokensIn(text, example.spans)
          .map((token) => token - skipped)
          .filter((token) => token >= 1 && token <= room);
        const wholeText = example.entity === undefined && tokens.length > 0;
        if (separate) passage = { ...passage };
        targets[index] = { example, passage, tokens: wholeText ? [...passage.ids.keys()] : tokens };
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
