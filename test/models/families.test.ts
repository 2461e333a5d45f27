// Each family and file format against transformers. TEST_ENCODERS adds real encoders, by name or folder.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as tf from '@tensorflow/tfjs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { modelInputs, upload } from '../../src/data/batch/batch.js';
import { toTargets } from '../../src/data/batch/targets.js';
import { Matcher } from '../../src/data/lexicon/matching.js';
import { readEncoderTokenizer } from '../../src/data/tokenizer/encoder-tokenizer.js';
import type { Tokenizer } from '../../src/data/tokenizer/tokenizer.js';
import { InputError } from '../../src/errors.js';
import { predict } from '../../src/infer/predict/predict.js';
import { architectureSchema, NO_DROPOUT } from '../../src/models/architecture.js';
import { encode } from '../../src/models/encoders/encoder.js';
import { readEncoderConfig } from '../../src/models/encoders/families.js';
import { openPretrained } from '../../src/models/encoders/pretrained.js';
import { resolveEncoder } from '../../src/models/hub/hub.js';
import { SafetensorsFile } from '../../src/models/weight-files/safetensors.js';
import { initialValues, Weights } from '../../src/models/weights.js';
import { pretrainedWeights } from '../../src/train/prepare/initial-weights.js';
import { train } from '../../src/train/train.js';
import { scratchFolder } from '../support/machine.js';
import { RUNTIME, toyRows, writeRows } from '../support/tiny.js';
import { type TokenizerKind, writeTokenizer } from '../support/tokenizers.js';
import { expectClose, openKernels } from '../support/trainer.js';

const TEXTS = [
  'Acme gained as Bolt fell (a loss) on its EBITDA and ebitda warning.',
  '*ST华泽公司大幅亏损，A股 上涨',
  '📉 𠮷 "Zürcher"  and Cafe\u0301 \ufffd rose\n3.5%',
  'Oxford',
];
const AWKWARD_TEXTS = ['[SEP] [MASK] </s><s> x<mask> <pad>', '\x01\x01Acme rose', ' ', '“Acme’s”—…'];

const BUILT: [string, TokenizerKind, string][] = [
  ['bert', 'uncased', 'safetensors resaved'],
  ['bert', 'cased', 'head safetensors shards'],
  ['bert', 'chinese', 'head safetensors fp16'],
  ['bert', 'uncased', 'head legacy old views'],
  ['bert', 'cased', 'zip views bf16'],
  ['distilbert', 'uncased', 'head safetensors bf16'],
  ['distilbert', 'cased', 'legacy shards fp16'],
  ['roberta', 'byteLevel', 'head zip'],
  ['roberta', 'byteLevel', 'safetensors resaved'],
  ['xlm-roberta', 'unigram', 'head zip shards'],
  ['xlm-roberta', 'unigram', 'head safetensors resaved'],
  ['modernbert', 'modernBert', 'head safetensors'],
  ['modernbert', 'modernBert', 'zip bf16'],
];
const REAL = process.env.TEST_ENCODERS?.split(',') ?? [];
// Longer than ModernBERT's local window, and so too long for the built encoders' positions.
const textsFor = (name: string) => (REAL.includes(name) ? [...TEXTS, `${TEXTS[0]} `.repeat(12)] : TEXTS);
const NAMES = [...BUILT.map((parts) => parts.join(' ')), ...REAL];

const scratch = mkdtempSync(join(tmpdir(), 'bert-dca-'));
const prepared = new Map<string, { folder: string; tokenizer: Tokenizer }>();
let expected: SafetensorsFile;

beforeAll(async () => {
  const cases = [];
  for (const [index, name] of NAMES.entries()) {
    const [type, kind, form] = BUILT[index] ?? [];
    const folder = kind ? writeTokenizer(join(scratch, name), kind) : (await resolveEncoder(name)).folder;
    const tokenizer = await readEncoderTokenizer(folder);
    prepared.set(name, { folder, tokenizer });
    // A departure: a vocabulary with no capitals reads lower case. A cache may lack the file that says cased.
    const casing = { do_lower_case: !tokenizer.pieces.includes('A') };
    const options = tokenizer.family === 'wordPiece' && (!kind || kind === 'chinese') ? casing : {};
    cases.push({
      name,
      folder,
      texts: textsFor(name),
      options,
      stored: tokenizer.json,
      build: kind && { type, form },
    });
  }
  const [request, output] = ['request.json', 'output'].map((name) => join(scratch, name));
  writeFileSync(request, JSON.stringify({ awkwardTexts: AWKWARD_TEXTS, cases }));
  const python = process.env.TEST_PYTHON ?? packageFile('.cache/python/bin/python');
  execFileSync(python, [packageFile('test/reference/encoders.py'), request, output]);
  expected = new SafetensorsFile(output);
}, 600_000);

afterAll(() => rmSync(scratch, { recursive: true }));

test.each(NAMES)("%s gives transformers' tokens, hidden states and gradients", async (name) => {
  const origin = await pretrainedWeights({ name: prepared.get(name)!.folder }, {});
  const { tokenizer, architecture: encoder } = origin;
  const matcher = await Matcher.build({ positive: [], negative: [], neutral: [] }, tokenizer);
  const examples = textsFor(name).map((text) => ({ text, spans: [{ start: 0, end: 4 }] }));
  const targets = await toTargets(examples, { tokenizer, matcher, maxLength: encoder.positions });
  expect(targets.map(({ passage }) => passage.ids)).toEqual(JSON.parse(expected.metadata[name]).ids);

  const backend = await openKernels('cpu', 'fp32');
  const architecture = architectureSchema.parse({ encoder, gruSize: 4, labelCount: 3 });
  const weights = origin.weights(
    (read) => new Weights(backend, architecture, (spec) => read(spec) ?? initialValues(spec, 0), 'training'),
  );
  const theirs = targets.flatMap(({ passage: { ids } }, text) => [
    ...expected.read(`${name}/${text}`, [ids.length, encoder.width]),
  ]);
  backend.tidy(() => {
    const inputs = upload(modelInputs(targets));
    const states = () => encode(backend.ops, weights.parameters, architecture, inputs, NO_DROPOUT);
    const ours = states().dataSync();
    // On one of these texts, BERT-base in transformers is itself 7e-5 from its own float64 result.
    expectClose(ours.slice(0, theirs.length), theirs, REAL.includes(name) ? 5e-4 : 1e-5);
    if (REAL.includes(name)) return;

    const { storedNames, unusedPositions } = readEncoderConfig(prepared.get(name)!.folder);
    const pretrained = weights.all.filter(({ spec }) => spec.pretrained);
    const shares = tf.tensor(
      Float32Array.from(ours, (_, place) => (place < theirs.length ? Math.sin(place) : 0)),
    );
    const gradients = backend.gradients(
      () => tf.sum(tf.mul(tf.reshape(states(), [-1]), shares)),
      pretrained.map(({ working }) => working),
    );
    pretrained.forEach(({ spec }, index) => {
      const skipped = spec.name.endsWith('position') ? unusedPositions : 0;
      const stacked = storedNames(spec.name).flatMap(([part], _, parts) => [
        ...expected.read(`${name}/${part}`, spec.shape.with(0, spec.shape[0] / parts.length + skipped)),
      ]);
      expectClose(gradients[index].dataSync(), stacked.slice(skipped * encoder.width), 1e-5, 1e-4, spec.name);
    });
  });
  weights.dispose();
});

test.each(NAMES)("%s stores a tokenizer that Python's tokenizers reads as we do", async (name) => {
  const tokens = await prepared.get(name)!.tokenizer.tokenize([...textsFor(name), ...AWKWARD_TEXTS]);
  expect(tokens.map(({ ids, offsets }) => ({ ids, offsets }))).toEqual(
    JSON.parse(expected.metadata[name]).stored,
  );
});

function copyOf(name: string): string {
  const folder = scratchFolder();
  cpSync(prepared.get(name)!.folder, folder, { recursive: true });
  return folder;
}

test.each([
  'bert uncased head legacy old views',
  'distilbert cased legacy shards fp16',
  'roberta byteLevel head zip',
])('%s needs no model_type', async (name) => {
  const folder = copyOf(name);
  const { architecture } = await openPretrained(folder);
  const { model_type, ...config } = JSON.parse(readFileSync(join(folder, 'config.json'), 'utf8'));
  const architectures = model_type === 'roberta' ? ['RobertaForMaskedLM'] : undefined;
  writeFileSync(join(folder, 'config.json'), JSON.stringify({ ...config, architectures }));
  expect((await openPretrained(folder)).architecture).toEqual(architecture);
});

test.each(['bert uncased head legacy old views', 'roberta byteLevel head zip'])(
  '%s is refused when cut short',
  async (name) => {
    const folder = copyOf(name);
    const file = join(folder, 'pytorch_model.bin');
    for (const size of [statSync(file).size - 1, 1000, 20, 0]) {
      truncateSync(file, size);
      await expect(openPretrained(folder)).rejects.toThrow(InputError);
      await expect(openPretrained(folder)).rejects.toThrow(/pytorch_model.bin cannot be read as weights/);
    }
  },
);

test('a missing shard is named', async () => {
  const folder = copyOf('xlm-roberta unigram head zip shards');
  rmSync(join(folder, 'pytorch_model-2-of-2.bin'));
  await expect(resolveEncoder(folder)).rejects.toThrow('has no pytorch_model-2-of-2.bin');
});

test.each([
  'bert chinese head safetensors fp16',
  'distilbert uncased head safetensors bf16',
  'roberta byteLevel head zip',
  'xlm-roberta unigram head zip shards',
  'modernbert modernBert head safetensors',
])('%s trains with no dictionary word in any batch, and its run scores without the encoder', async (name) => {
  const [encoder, work] = [copyOf(name), scratchFolder()];
  const lexicon = join(work, 'words.json');
  writeFileSync(lexicon, JSON.stringify({ negative: ['warning'] }));
  const data = writeRows(join(work, 'rows.jsonl'), toyRows(24));
  const out = join(work, 'run');
  await train({ data, encoder, lexicon: [lexicon], out, ...RUNTIME, set: { 'train.maxSteps': 2 } });
  rmSync(join(encoder, 'config.json'));
  const [{ probabilities }] = await predict({
    model: out,
    data: [{ text: 'Acme rose', entity: 'Acme' }],
    ...RUNTIME,
  });
  expect(Object.values(probabilities!).reduce((sum, value) => sum + value)).toBeCloseTo(1, 5);
});
