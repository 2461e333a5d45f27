import { groupBy } from '../../base/group-by.js';
import { cut } from '../../base/lists.js';
import type { Target } from '../../data/batch/targets.js';
import { type Example, isUnnamed, type Origin, type Span } from '../../data/rows/example.js';
import type { Tokenizer, Tokens } from '../../data/tokenizer/tokenizer.js';
import { notify, type Observed } from '../../events.js';
import { Tag, UNKNOWN_TAG } from '../../models/tags.js';
import type { Config } from '../../run/config.js';
import { type MarkedText, Marks } from './marks.js';

/** Texts tokenised at a time, which bounds the tokenizer's native memory. */
const CHUNK = 4096;

interface TaggingOptions extends Observed, Pick<Config['data'], 'marked'> {
  tokenizer: Tokenizer;
  /** Rows that could not be used. Their texts have an entity that no target marks. */
  setAside?: Origin[];
}

/** Only people's marks teach the tagger. With a pass for each entity, the encoder would be shown the answer. */
export function learnsTags({ model }: Config, labelled: Example[]): boolean {
  const hasMarks = labelled.some((example) => example.entity !== undefined && !isUnnamed(example));
  return model.tagger && model.entityPass === 'shared' && hasMarks;
}

function markedText(windows: Target[], setAsideCells: Set<unknown>): MarkedText {
  const original = windows[0]!.example.text;
  const text = original.replace(/[\u{10000}-\u{10ffff}]/gu, '\ufffd');
  const examples = [...new Set(windows.map(({ example }) => example))];
  const mentions = examples.flatMap((example) => (isUnnamed(example) ? [] : example.spans));
  return { text, mentions, isPartial: examples.some(isUnnamed) || setAsideCells.has(original) };
}

/** The tag of each token of a whole text. */
function tagsOf(tokens: Tokens, mentions: Span[], doubts: Span[]): Int8Array {
  const tags = new Int8Array(tokens.ids.length).fill(Tag.outside);
  for (const doubt of doubts) for (const token of tokens.within(doubt)) tags[token] = UNKNOWN_TAG;
  // Longest first, so that "Tata Steel" is not cut up by a row for "Tata".
  for (const mention of mentions.toSorted((a, b) => b.end - b.start - (a.end - a.start))) {
    const own = tokens.within(mention);
    if (own.length === 0 || own.some((token) => tags[token]! > Tag.outside)) continue;
    for (const token of own) tags[token] = Tag.inner;
    tags[own[0]!] = Tag.first;
    tags[own.at(-1)!] = own.length === 1 ? Tag.only : Tag.last;
  }
  return tags;
}

/**
 * Gives the passages of people's rows their `tags`. Each of `targets` is one window. Whole-text rows mark nothing,
 * and each file is judged by itself.
 */
export async function addTags(
  targets: Target[],
  { tokenizer, marked, setAside = [], onEvent }: TaggingOptions,
): Promise<void> {
  const setAsideCells = new Set(setAside.flatMap(({ fields }) => Object.values(fields)));
  const ofEntities = targets.filter(({ example }) => example.entity !== undefined);
  const byText = groupBy(ofEntities, ({ example }) => example.text).values();
  for (const [file, all] of groupBy(byText, ([first]) => first!.example.file)) {
    const texts = all
      .map((windows) => ({ windows, ...markedText(windows, setAsideCells) }))
      .filter(({ mentions }) => mentions.length > 0);
    const marks = new Marks(texts, marked === 'auto' ? undefined : marked === 'all');
    if (marked === 'auto' && !marks.areComplete && texts.length > 0) {
      notify(
        onEvent,
        `${file ?? 'The data'} may mark only some of a text's entities, so unmarked names teach the tagger nothing. ` +
          'If it marks them all, --set data.marked=all makes --find-entities more precise',
      );
    }
    for (const chunk of cut(texts, CHUNK)) {
      const tokenised = await tokenizer.tokenize(chunk.map(({ windows }) => windows[0]!.example.text));
      chunk.forEach((text, at) => {
        const tags = tagsOf(tokenised[at]!, text.mentions, marks.doubtsIn(text));
        for (const { passage, skipped = 0 } of text.windows) {
          passage.tags = tags.slice(skipped, skipped + passage.ids.length);
          passage.tags[0] = passage.tags[passage.ids.length - 1] = UNKNOWN_TAG;
        }
      });
    }
  }
}
