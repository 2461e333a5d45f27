import { Tokenizer as NativeTokenizer } from 'tokenizers';
import { z } from 'zod';
import { readParsed } from '../files.js';
import type { WordEdges } from './word-edges.js';

const definitionSchema = z.looseObject({
  added_tokens: z.array(z.looseObject({ special: z.boolean() })).default([]),
  model: z.looseObject({
    unk_token: z.string('only WordPiece tokenizers are supported'),
    continuing_subword_prefix: z.string('only WordPiece tokenizers are supported').min(1),
    vocab: z.record(z.string(), z.int(), 'only WordPiece tokenizers are supported'),
  }),
  post_processor: z.looseObject({}, 'it must add [CLS] and [SEP]'),
});

export interface Tokens {
  /** From [CLS] to [SEP]. */
  ids: number[];
  /** Each token's start and end, in code points. */
  offsets: number[][];
}

/** A WordPiece tokenizer that never pads or truncates, and takes all of a text as text. */
export class Tokenizer {
  /** The tokenizer.json that a run stores. */
  readonly json: string;
  readonly unknownId: number;
  /** One more than the largest id. */
  readonly size: number;
  readonly wordEdges: WordEdges;
  private readonly native: NativeTokenizer;

  static fromFile(file: string): Tokenizer {
    return readParsed(file, (text) => new Tokenizer(definitionSchema.parse(JSON.parse(text))));
  }

  private constructor(definition: z.infer<typeof definitionSchema>) {
    const { model, added_tokens } = definition;
    // Left in, a special token would turn a literal "[SEP]" in the news into a separator.
    const ordinary = added_tokens.filter(({ special }) => !special);
    this.json = JSON.stringify({ ...definition, added_tokens: ordinary, padding: null, truncation: null });
    this.native = NativeTokenizer.fromString(this.json);
    this.unknownId = model.vocab[model.unk_token]!;
    this.size = this.native.getVocabSize(true);
    this.wordEdges = { starts: new Uint8Array(this.size), ends: new Uint8Array(this.size) };
    for (const [token, id] of Object.entries(model.vocab)) {
      if (token.startsWith(model.continuing_subword_prefix)) this.wordEdges.starts[id] = 1;
      if (!/^\[.+\]$/.test(token)) this.wordEdges.ends[id] = 1;
    }
  }

  async tokenize(texts: string[]): Promise<Tokens[]> {
    const encodings = await this.native.encodeBatch(texts);
    return encodings.map((encoding) => ({ ids: encoding.getIds(), offsets: encoding.getOffsets() }));
  }
}
