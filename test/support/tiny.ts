import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageFile } from '../../src/base/paths.js';
import { seededRandom } from '../../src/base/random.js';
import { writeAtomically } from '../../src/io/files.js';
import { encoderSpecs } from '../../src/models/encoders/encoder.js';
import { readEncoderConfig } from '../../src/models/encoders/families.js';
import { safetensorsBytes } from '../../src/models/weight-files/safetensors.js';

/** The backend of this run of a `*.both.test.ts` file. */
export const BACKEND = process.env.TEST_BACKEND as 'torch' | 'tensorflow';
/** Exact enough to compare, on any machine. */
export const RUNTIME = { backend: BACKEND, device: 'cpu', precision: 'fp32' } as const;

export const DEMO_FILE = packageFile('assets/demo-en.jsonl');
export const DEMO_ROWS: { text: string; entity: string; label: string }[] = readFileSync(DEMO_FILE, 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

const WORDS =
  `the a of and to in as its on for with after while shares profit loss warning rose fell gain cut beat
  record flat unchanged acme bolt crane delta echo best buy said sales not ##s ##ed ##ing`.split(/\s+/);

function tokenizerJson(words: string[]): { model: { vocab: object } } {
  const letters = [...'abcdefghijklmnopqrstuvwxyz0123456789'];
  const specials = ['[PAD]', '[UNK]', '[CLS]', '[SEP]'];
  const tokens = new Set([
    ...specials,
    ...words,
    ...letters,
    ...letters.map((l) => `##${l}`),
    ...".,;:'&%$-()[]",
  ]);
  const flags = { single_word: false, lstrip: false, rstrip: false, normalized: false, special: true };
  return {
    version: '1.0',
    added_tokens: specials.map((content, id) => ({ id, content, ...flags })),
    normalizer: { type: 'BertNormalizer', clean_text: true, handle_chinese_chars: true, lowercase: true },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: { type: 'BertProcessing', sep: ['[SEP]', 3], cls: ['[CLS]', 2] },
    model: {
      type: 'WordPiece',
      unk_token: '[UNK]',
      continuing_subword_prefix: '##',
      max_input_chars_per_word: 100,
      vocab: Object.fromEntries([...tokens].map((token, id) => [token, id])),
    },
  } as never;
}

/** Writes a two-layer BERT with seeded random weights, in transformers' layout. It spells out all but `words`. */
export function writeTinyEncoder(folder: string, config: object = {}, words = WORDS): string {
  mkdirSync(folder, { recursive: true });
  const tokenizer = tokenizerJson(words);
  writeFileSync(join(folder, 'tokenizer.json'), JSON.stringify(tokenizer));
  const sizes = { hidden_size: 16, num_hidden_layers: 2, num_attention_heads: 2, intermediate_size: 32 };
  const vocab_size = Object.keys(tokenizer.model.vocab).length;
  writeFileSync(
    join(folder, 'config.json'),
    JSON.stringify({ model_type: 'bert', vocab_size, max_position_embeddings: 128, ...sizes, ...config }),
  );
  const random = seededRandom('tiny');
  const { architecture, storedNames, unusedPositions } = readEncoderConfig(folder);
  const positions = architecture.positions + unusedPositions;
  const tensors = encoderSpecs({ ...architecture, positions }).flatMap((spec) =>
    storedNames(spec.name).map(([name], _, parts) => {
      const shape = spec.shape.with(0, spec.shape[0]! / parts.length);
      const centre = /norm.weight$/i.test(name) ? 1 : 0;
      const size = shape.reduce((a, b) => a * b);
      return { name, shape, values: () => new Float32Array(size).map(() => centre + 0.6 * (random() - 0.5)) };
    }),
  );
  writeAtomically(join(folder, 'model.safetensors'), safetensorsBytes(tensors));
  return folder;
}

/** Short rows that a tiny model can learn: each firm's label follows from the verb after it. */
export function toyRows(texts: number, seed = 0): { text: string; entity: string; label: string }[] {
  const random = seededRandom('toy', seed);
  const pick = <Item>(items: Item[]) => items[Math.floor(random() * items.length)]!;
  const verbs = Object.entries({ rose: 'positive', fell: 'negative', said: 'neutral' });
  return Array.from({ length: texts }, (_, number) => {
    const firms = [pick(['Acme', 'Bolt']), pick(['Crane', 'Delta', 'Echo'])].slice(0, pick([1, 2]));
    const clauses = firms.map((entity) => ({ entity, verb: pick(verbs) }));
    const text = `${clauses.map(({ entity, verb }) => `${entity} ${verb[0]}`).join(' while ')} on ${seed}-${number}`;
    return clauses.map(({ entity, verb }) => ({ text, entity, label: verb[1] }));
  }).flat();
}

export function writeRows(file: string, rows: object[]): string {
  writeFileSync(file, rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
  return file;
}
