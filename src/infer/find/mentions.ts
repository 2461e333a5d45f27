import type { Span } from '../../data/rows/example.js';
import { isUnreadable } from '../../data/text/readability.js';
import type { Tokens } from '../../data/tokenizer/tokenizer.js';
import { InputError } from '../../errors.js';
import { TAG_COUNT } from '../../models/tags.js';
import type { ModelParts, Tagged } from '../engines/engine.js';
import { decodeNames } from './decode.js';

export interface Mention extends Span {
  /** As the text writes it. */
  name: string;
}

interface MentionSearch {
  /** In text order. Undefined if the encoder cannot read the text. */
  mentions?: Mention[];
  /** The encoder's output, if the text fits one window and the engine gives it. */
  states?: Float32Array;
}

/** Of a window's tokens, the share at each end that is there only as context for the others. */
const MARGIN_SHARE = 1 / 8;

export function requireTagger({ engine, task, preprocessor }: ModelParts): void {
  if (engine.tag) return;
  const cause = task.wholeText
    ? 'it was trained on whole texts. Train one on rows that name entities'
    : preprocessor.separate
      ? 'it gives each entity a pass of its own. Train one with model.entityPass=shared'
      : 'it was trained before version 0.4.0, with model.tagger=false, or on no entity that its text names. Train it again, for which --init can start from its run';
  const instead = task.wholeText ? '' : ', or leave out --find-entities and name the entities';
  throw new InputError(`This model cannot find entities, as ${cause}${instead}.`);
}

/** Windows that overlap, over a text of `length` tokens. Each gives the tags from its `from` onwards. */
function windowsOver(length: number, room: number): { skipped: number; from: number }[] {
  const margin = Math.floor(room * MARGIN_SHARE);
  const windows = [{ skipped: 0, from: 0 }];
  for (let end = room; end < length; end = windows.at(-1)!.skipped + room)
    windows.push({ skipped: Math.min(end - 2 * margin, length - room), from: end - margin });
  return windows;
}

function mentionsOf(text: string, tokens: Tokens, names: [number, number][]): Mention[] {
  const characters = names.length > 0 ? [...text] : [];
  return names.flatMap(([first, last]) => {
    const { start } = tokens.spanOf(first + 1);
    const written = characters.slice(start, tokens.spanOf(last + 1).end).join('');
    const name = written.trim();
    // Some tokenizers count the space before a word as part of it.
    const from = start + written.indexOf(name);
    return /[\p{L}\p{N}]/u.test(name) ? { name, start: from, end: from + [...name].length } : [];
  });
}

/** The names that the model's tagger finds in each text. They depend on that text alone. */
export async function searchTexts(
  { engine, preprocessor: { tokenizer, maxLength } }: ModelParts,
  texts: string[],
  signal?: AbortSignal,
): Promise<MentionSearch[]> {
  const room = maxLength - 2;
  const tokenised = await tokenizer.tokenize(texts);
  const windows = tokenised.map((tokens, at) =>
    isUnreadable(texts[at]!, tokens, tokenizer) ? [] : windowsOver(tokens.ids.length - 2, room),
  );
  const passages = tokenised.flatMap(({ ids }, at) =>
    windows[at]!.map(({ skipped }) => ({
      ids: [ids[0]!, ...ids.slice(1 + skipped, Math.min(1 + skipped + room, ids.length - 1)), ids.at(-1)!],
    })),
  );
  const tagged = (await engine.tag!(passages, signal)).values();

  const { starts, ends } = tokenizer.wordEdges;
  return tokenised.map((tokens, at) => {
    if (windows[at]!.length === 0) return {};
    const { ids } = tokens;
    const scores = new Float32Array((ids.length - 2) * TAG_COUNT);
    let latest: Tagged | undefined;
    for (const { skipped, from } of windows[at]!) {
      latest = tagged.next().value!;
      scores.set(latest.tags.subarray((1 + from - skipped) * TAG_COUNT, -TAG_COUNT), from * TAG_COUNT);
    }
    const names = decodeNames(
      scores,
      (token) => token > 0 && ends[ids[token]!]! * starts[ids[token + 1]!]! > 0,
    );
    const states = windows[at]!.length === 1 ? latest!.states : undefined;
    return { mentions: mentionsOf(texts[at]!, tokens, names), states };
  });
}
