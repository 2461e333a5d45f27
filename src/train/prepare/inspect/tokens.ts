import { passagesOf } from '../../../data/batch/shape.js';
import type { Preprocessor, Target } from '../../../data/batch/targets.js';
import type { Dataset, Example, Origin } from '../../../data/rows/example.js';
import { firstPlaces } from '../../../data/rows/notes.js';
import { encoderAdvice, isUnreadable, UNREADABLE } from '../../../data/text/readability.js';
import type { Tokens } from '../../../data/tokenizer/tokenizer.js';
import { Category } from '../../../models/inputs.js';
import { trainingTargets } from '../../../run/reading.js';
import { type Finding, type Spread, spreadOf } from './findings.js';

/** An encoder's way of reading. */
export interface Reader {
  /** Its name, for messages. */
  encoder: string;
  preprocessor: Preprocessor;
}

export interface TokenReport extends Spread {
  /** The share of the tokens that are the unknown token. */
  unknownRate: number;
  /** Texts of whose letters the encoder reads less than half. */
  unreadableTexts: number;
  /** Texts longer than `data.maxLength`, which the model reads through windows. */
  longTexts: number;
  /** The share of the texts, or windows, that hold a dictionary entry. */
  coverage: number;
}

export interface TokenCheck {
  targets: Target<Example & Origin>[];
  report: TokenReport;
  findings: Finding[];
  refusal?: string;
}

/** Of a file's texts. A few strays in another language do not stop a run. */
const MAX_UNREADABLE_SHARE = 0.05;
const MAX_UNKNOWN_RATE = 0.25;

/** Tokenises a file, and measures it in the same pass. */
export async function checkTokens(dataset: Dataset, { encoder, preprocessor }: Reader): Promise<TokenCheck> {
  const { file } = dataset;
  const { tokenizer, maxLength } = preprocessor;
  const lengths: number[] = [];
  const unreadable = new Set<string>();
  const long = new Map<string, number>();
  let [tokenCount, unknownCount] = [0, 0];
  function onTokens(text: string, tokens: Tokens): void {
    const { ids } = tokens;
    lengths.push(ids.length);
    tokenCount += ids.length - 2;
    for (const id of ids) if (id === tokenizer.unknownId) unknownCount++;
    if (ids.length > maxLength) long.set(text, ids.length);
    if (isUnreadable(text, tokens, tokenizer)) unreadable.add(text);
  }
  const targets = await trainingTargets(dataset, { ...preprocessor, onTokens });

  const firstRows = new Map<string, string>();
  for (const { text, place } of dataset.examples) {
    if ((unreadable.has(text) || long.has(text)) && !firstRows.has(text)) firstRows.set(text, place);
  }
  const about = (text: string, kind: Finding['kind'], cause: string): Finding => ({
    kind,
    file,
    place: firstRows.get(text)!,
    cause,
  });
  const unread = [...unreadable].map((text) => about(text, 'unreadable', UNREADABLE));
  const windowed = [...long].map(([text, length]) =>
    about(text, 'long', `it has ${length} tokens, so the model reads windows of ${maxLength}`),
  );

  const passages = passagesOf(targets);
  const matched = passages.filter(({ categories }) =>
    categories.some((category) => category !== Category.other),
  );
  const report = {
    ...spreadOf(lengths),
    unknownRate: unknownCount / Math.max(1, tokenCount),
    unreadableTexts: unreadable.size,
    longTexts: long.size,
    coverage: matched.length / Math.max(1, passages.length),
  };

  let cause: string | undefined;
  if (unreadable.size > MAX_UNREADABLE_SHARE * lengths.length)
    cause = `${unreadable.size} of ${lengths.length} are mostly in letters that it does not know: ${firstPlaces(unread)}`;
  else if (targets.length === 0 || report.unknownRate > MAX_UNKNOWN_RATE)
    cause = `${unknownCount} of ${tokenCount} tokens are unknown`;
  const refusal =
    cause && `${file}: ${encoder} cannot read these texts (${cause}). Use ${encoderAdvice([...unreadable])}.`;
  return { targets, report, findings: [...unread, ...windowed], refusal };
}
