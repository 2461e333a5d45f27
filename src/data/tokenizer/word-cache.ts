import type { Definition } from './tokenizer-definition.js';

/** What is read of a text's tokens. The first and the last are special ones. */
export interface Encoded {
  getIds(): number[];
  getOffsets(): number[][];
  tokenToChars(token: number): readonly number[] | null | undefined;
}

/** A word with the space before it, if it has one. Each of its tokens is an id, a start and an end. */
interface Word {
  text: string;
  tokens: number[];
}

/** Printable ASCII and the commonest marks beyond it, with one space between words. */
const ODD = /[^ -~£¥€‘’“”–—]| {2}|^ | $|^$/;
/** Stands before words that follow a space, since a tokenizer treats a text's first word otherwise. */
const LEAD = 'x';
const WORDS_TOGETHER = 200;
const MOST_WORDS = 2 ** 17;

/** Whether no token spans, or depends on anything beyond, a single space between two words. */
export function splitsAtSpaces({ normalizer, pre_tokenizer: splitter, added_tokens }: Definition): boolean {
  const isBytes = splitter?.type === 'ByteLevel' && splitter.use_regex !== false;
  return (
    (isBytes
      ? (normalizer?.type ?? 'NFC') === 'NFC'
      : splitter?.type === 'BertPreTokenizer' && normalizer?.type === 'BertNormalizer') &&
    added_tokens.every(
      ({ content, lstrip, rstrip }) =>
        ODD.test(`a${content}a`) || !(lstrip || rstrip || content.includes(' ')),
    )
  );
}

/** The tokens of a text's words, end to end. */
class JoinedWords implements Encoded {
  private readonly ids: number[];
  /** Each token's start and end. */
  private readonly bounds: number[];

  constructor(words: Word[], [first, last]: number[]) {
    const count = words.reduce((sum, { tokens }) => sum + tokens.length / 3, 2);
    const ids = (this.ids = new Array<number>(count));
    const bounds = (this.bounds = new Array<number>(2 * count).fill(0));
    let [token, start] = [1, 0];
    for (const { text, tokens } of words) {
      for (let at = 0; at < tokens.length; at += 3, token++) {
        ids[token] = tokens[at]!;
        bounds[2 * token] = start + tokens[at + 1]!;
        bounds[2 * token + 1] = start + tokens[at + 2]!;
      }
      start += text.length;
    }
    ids[0] = first!;
    ids[token] = last!;
  }

  getIds(): number[] {
    return this.ids;
  }

  getOffsets(): number[][] {
    return this.ids.map((_, token) => this.tokenToChars(token));
  }

  tokenToChars(token: number): number[] {
    return [this.bounds[2 * token]!, this.bounds[2 * token + 1]!];
  }
}

/** News repeats its words, and the native tokenizer is slow to hand over results. So it sees each word only once. */
export class WordCache {
  private readonly words = new Map<string, Word>();
  /** The ids of the first and the last token of any text. */
  private readonly ends: number[] = [];
  /** Calls take turns, as a word is listed before its tokens are known. */
  private latest: Promise<unknown> = Promise.resolve();

  constructor(private readonly native: (texts: string[]) => Promise<Encoded[]>) {}

  encode(texts: string[]): Promise<Encoded[]> {
    const result = this.latest.then(() => this.encodeNow(texts));
    this.latest = result.catch(() => this.words.clear());
    return result;
  }

  private async encodeNow(texts: string[]): Promise<Encoded[]> {
    if (this.words.size > MOST_WORDS) this.words.clear();
    const unknown: Word[] = [];
    const plain = texts.map((text) => (ODD.test(text) ? undefined : this.wordsOf(text, unknown)));
    const odd = texts.filter((_, at) => !plain[at]);
    const [others] = await Promise.all([odd.length > 0 ? this.native(odd) : [], this.learn(unknown)]);
    let next = 0;
    return plain.map((words) => (words ? new JoinedWords(words, this.ends) : others[next++]!));
  }

  private wordsOf(text: string, unknown: Word[]): Word[] {
    const words: Word[] = [];
    for (let start = 0; start < text.length;) {
      const space = text.indexOf(' ', start + 1);
      const written = text.slice(start, space < 0 ? undefined : space);
      let word = this.words.get(written);
      if (!word) {
        // A long slice would keep its whole text in memory.
        word = { text: written.length > 12 ? [...written].join('') : written, tokens: [] };
        this.words.set(word.text, word);
        unknown.push(word);
      }
      words.push(word);
      start += written.length;
    }
    return words;
  }

  private async learn(unknown: Word[]): Promise<void> {
    const groups = unknown.filter(({ text }) => !text.startsWith(' ')).map((first) => [first]);
    const later = unknown.filter(({ text }) => text.startsWith(' '));
    for (let at = 0; at < later.length; at += WORDS_TOGETHER)
      groups.push([{ text: LEAD, tokens: [] }, ...later.slice(at, at + WORDS_TOGETHER)]);
    if (groups.length === 0) return;
    const encodings = await this.native(groups.map((words) => words.map(({ text }) => text).join('')));
    encodings.forEach((encoding, group) => {
      const [ids, offsets] = [encoding.getIds(), encoding.getOffsets()];
      [this.ends[0], this.ends[1]] = [ids[0]!, ids.at(-1)!];
      let [token, start] = [1, 0];
      for (const { text, tokens } of groups[group]!) {
        for (; token < ids.length - 1 && offsets[token]![0]! < start + text.length; token++)
          tokens.push(ids[token]!, offsets[token]![0]! - start, offsets[token]![1]! - start);
        start += text.length;
      }
    });
  }
}
