import { Tokenizer as NativeTokenizer } from 'tokenizers';
import { readParsed } from '../../io/files.js';
import type { Span } from '../rows/example.js';
import { byteLevelEdges, unigramEdges, type WordEdges, wordPieceEdges } from '../text/word-edges.js';
import {
  type Definition,
  definitionSchema,
  familyOf,
  piecesOf,
  plain,
  type TokenizerFamily,
} from './tokenizer-definition.js';
import { type Encoded, splitsAtSpaces, WordCache } from './word-cache.js';

const LEAST_CACHED = 256;

/** A tokenised text. */
export class Tokens {
  /** From [CLS] to [SEP]. */
  readonly ids: number[];
  private allOffsets?: number[][];

  constructor(private readonly encoding: Encoded) {
    this.ids = encoding.getIds();
  }

  /** Each token's start and end, in code points. Costly: `within` reads only the few that it needs. */
  get offsets(): number[][] {
    return (this.allOffsets ??= this.encoding.getOffsets());
  }

  /** Of a token between the first and the last. */
  spanOf(token: number): Span {
    const [start, end] = this.encoding.tokenToChars(token)!;
    return { start: start!, end: end! };
  }

  /** The places of the tokens that start before the span ends and end after it starts. */
  within({ start, end }: Span): number[] {
    const separator = this.ids.length - 1;
    let token = 1;
    for (let high = separator; token < high;) {
      const middle = (token + high) >> 1;
      if (this.encoding.tokenToChars(middle)![1]! > start) high = middle;
      else token = middle + 1;
    }
    const found: number[] = [];
    // Each look at a token is a native call, so a span that reaches the last one is spared the others.
    const isToEnd = token < separator && this.encoding.tokenToChars(separator - 1)![0]! < end;
    while (token < separator && (isToEnd || this.encoding.tokenToChars(token)![0]! < end))
      found.push(token++);
    return found;
  }
}

/** A tokenizer that never pads or truncates, and takes all of a text as text. */
export class Tokenizer {
  readonly family: TokenizerFamily;
  /** -1 for byte-level BPE, which can spell anything. */
  readonly unknownId: number;
  /** Whether capitals make no difference to the tokens. */
  readonly ignoresCase: boolean;
  /** The vocabulary by id, added tokens included. */
  readonly pieces: string[];
  private readonly native: NativeTokenizer;
  private readonly continuation: string;
  private edges?: WordEdges;
  private readonly cache?: WordCache;

  /** Reads the tokenizer.json of a run or a bundle. For an encoder's folder, see `readEncoderTokenizer`. */
  static fromFile(file: string): Tokenizer {
    return readParsed(file, (text) => {
      const stored = definitionSchema.parse(JSON.parse(text));
      const definition = plain(stored);
      return new Tokenizer(definition, definition === stored ? text : undefined);
    });
  }

  constructor(
    definition: Definition,
    /** The tokenizer.json that a run stores. It holds all the preprocessing. */
    readonly json = JSON.stringify(definition),
  ) {
    const { model, normalizer, added_tokens } = definition;
    this.family = familyOf(definition);
    this.native = NativeTokenizer.fromString(json);
    if (splitsAtSpaces(definition)) this.cache = new WordCache((texts) => this.native.encodeBatch(texts));
    this.unknownId = model.unk_id ?? (model.unk_token ? this.native.tokenToId(model.unk_token) : null) ?? -1;
    this.ignoresCase =
      JSON.stringify(normalizer ?? null).includes('"lowercase":true') && added_tokens.length === 0;
    this.continuation = model.continuing_subword_prefix ?? '';
    this.pieces = piecesOf(definition);
    for (const { content } of added_tokens) this.pieces[this.native.tokenToId(content)!] ??= content;
  }

  /** One more than the largest id. */
  get size(): number {
    return this.pieces.length;
  }

  get wordEdges(): WordEdges {
    const { family, pieces } = this;
    if (family === 'wordPiece') return (this.edges ??= wordPieceEdges(pieces, this.continuation));
    return (this.edges ??= family === 'unigram' ? unigramEdges(pieces) : byteLevelEdges(pieces));
  }

  /** Byte-level BPE has one piece for the start of a text, and another for the same letters after a space. */
  afterSpace(id: number): number {
    return (this.family === 'byteLevel' ? this.native.tokenToId(`Ġ${this.pieces[id]}`) : null) ?? id;
  }

  async tokenize(texts: string[]): Promise<Tokens[]> {
    if (texts.length === 0) return [];
    // A few texts have too few words in common to gain from the cache.
    const isMany = texts.length >= LEAST_CACHED;
    const encodings = await (isMany && this.cache
      ? this.cache.encode(texts)
      : this.native.encodeBatch(texts));
    return encodings.map((encoding) => new Tokens(encoding));
  }
}
