import { isChinese } from '../../data/chinese.js';
import type { Dataset, Example, Origin } from '../../data/example.js';
import { passagesOf } from '../../data/shape.js';
import type { Preprocessor, Target } from '../../data/targets.js';
import type { Tokenizer, Tokens } from '../../data/tokenizer.js';
import { Category } from '../../models/inputs.js';
import { usableTargets } from '../../run/reading.js';
import { type Finding, firstPlaces, type Spread, spreadOf } from './findings.js';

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
  /** Texts longer than `data.maxLength`, of which the model reads a window. */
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

/**
 * Whether over half of a text's letters are lost: inside an unknown token or, in a byte-level vocabulary, which
 * has no use for that token, cut into bytes. Only letters count, so emoji make no text unreadable.
 */
function isUnreadable(text: string, tokens: Tokens, { family, unknownId }: Tokenizer): boolean {
  const { ids } = tokens;
  const cutsBytes = family === 'byteLevel';
  // Offsets are costly, and few texts need them.
  if (!(cutsBytes ? /(?!\p{ASCII})\p{L}/u.test(text) : ids.includes(unknownId))) return false;
  const { offsets } = tokens;
  const lost = new Set<number>();
  for (let token = 1; token < ids.length - 1; token++) {
    const [start, end] = offsets[token] as [number, number];
    if (ids[token] === unknownId) for (let place = start; place < end; place++) lost.add(place);
    // The tokens of one character's bytes all have its offsets.
    else if (cutsBytes && start < offsets[token - 1]![1]!) lost.add(start);
  }
  const isLetter = [...text].map((character) => /\p{L}/u.test(character));
  return 2 * [...lost].filter((place) => isLetter[place]).length > isLetter.filter(Boolean).length;
}

function adviceFor(texts: string[]): string {
  return texts.filter(isChinese).length > texts.length / 2
    ? 'For Chinese, use --encoder google-bert/bert-base-chinese; for Chinese and English together, google-bert/bert-base-multilingual-cased.'
    : 'Choose an encoder for their language with --encoder, such as google-bert/bert-base-multilingual-cased.';
}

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
  const targets = await usableTargets(dataset, { ...preprocessor, onTokens });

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
  const unread = [...unreadable].map((text) =>
    about(text, 'unreadable', 'the encoder cannot read most of its letters'),
  );
  const windowed = [...long].map(([text, length]) =>
    about(text, 'long', `it has ${length} tokens, so the model reads a window of ${maxLength}`),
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
    cause && `${file}: ${encoder} cannot read these texts (${cause}). ${adviceFor([...unreadable])}`;
  return { targets, report, findings: [...unread, ...windowed], refusal };
}
