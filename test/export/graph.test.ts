import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { fromBinary } from '@bufbuild/protobuf';
import { ModelProtoSchema } from 'onnx-buf';
import { expect, test } from 'vitest';
import { seededRandom } from '../../src/base/random.js';
import { nodeAt } from '../../src/base/trie.js';
import { Matcher, type TokenTrie } from '../../src/data/lexicon/matching.js';
import { Tokenizer } from '../../src/data/tokenizer/tokenizer.js';
import { writeOnnx } from '../../src/export/onnx/file.js';
import { Graph } from '../../src/export/onnx/graph.js';
import { mixedProduct, quantizedProduct } from '../../src/export/onnx/int8.js';
import { matchDictionary } from '../../src/export/onnx/matching.js';
import { DEAD, doubleArrayOf, ROOT } from '../../src/export/onnx/trie.js';
import { verify } from '../../src/index.js';
import { loadOnnxRuntime } from '../../src/infer/engines/onnx-runtime.js';
import { scratchFolder } from '../support/machine.js';
import { DEMO_ROWS, toyRows, writeRows, writeTinyEncoder } from '../support/tiny.js';
import { expectClose } from '../support/trainer.js';
import { probabilitiesOf, python, toyBundle } from './bundles.js';

const { InferenceSession, Tensor } = await loadOnnxRuntime();
const int64 = (values: unknown[], ...shape: number[]) =>
  new Tensor('int64', BigInt64Array.from(values.flat(3) as number[], BigInt), shape);
const ROWS = [
  ...toyRows(8, 3),
  ...DEMO_ROWS.slice(0, 8),
  { text: 'Acme rose, so Bolt fell and Acme said so', entity: 'Acme' },
];

test.each([
  [{}, 'attention dictionary_attention'],
  [{ 'model.semantic': 'projection', 'model.distance': false }, 'attention dictionary_attention'],
  [{ 'model.semantic': 'bigru', 'model.dictionaryChannel': false }, 'attention'],
  [{ 'model.semantic': 'entity' }, 'dictionary_attention'],
  [{ 'model.semantic': 'entity', 'model.dictionaryChannel': false }, ''],
  [{ 'model.entityPass': 'separate' }, 'attention dictionary_attention'],
  [{ 'model.wordsOnly': false, 'model.entityRow': false }, 'attention dictionary_attention'],
  [{ 'data.wholeText': true, 'model.wordsOnly': false }, 'attention dictionary_attention'],
  [{ 'data.wholeText': true }, 'attention dictionary_attention'],
  [{ lexicon: [] }, 'attention dictionary_attention'],
])('the bundle of %j scores as its run does', async (set, channels) => {
  const { run, bundle } = await toyBundle({ set, ...('lexicon' in set && { lexicon: [] }) });
  const rows = 'data.wholeText' in set ? ROWS.map(({ text }) => ({ text })) : ROWS;
  expectClose(await probabilitiesOf(bundle, rows), await probabilitiesOf(run, rows), 1e-5);
  const tags = 'data.wholeText' in set || 'model.entityPass' in set ? '' : 'tags';
  const { graph } = fromBinary(ModelProtoSchema, readFileSync(join(bundle, 'model.onnx')));
  expect(graph!.output.map(({ name }) => name).join(' ')).toBe(
    `logits probabilities ${channels} ${tags} valid`.replace(/ +/g, ' '),
  );
  expect(graph!.node.filter(({ opType }) => opType === 'GRU')).toHaveLength(
    /entity|projection/.test(set['model.semantic' as never]) ? 0 : 1,
  );
});

test('an empty mask, or padding on the left, is not valid and gives zeros', async () => {
  const { bundle } = await toyBundle();
  const session = await InferenceSession.create(join(bundle, 'model.onnx'));
  async function run(attention: number[][], entities: number[][][]) {
    const { valid, probabilities } = await session.run({
      input_ids: int64(
        attention.map(() => [2, 9, 10, 3]),
        attention.length,
        4,
      ),
      attention_mask: int64(attention, attention.length, 4),
      entity_mask: int64(entities, attention.length, entities[0].length, 4),
    });
    const sums = [...valid.data].map((_, row) =>
      (probabilities.data as Float32Array).slice(3 * row, 3 * row + 3).reduce((a, b) => a + b),
    );
    expectClose(sums, [...(valid.data as Uint8Array)], 1e-6);
    return [...valid.data];
  }
  const [none, second, last] = [
    [0, 0, 0, 0],
    [0, 1, 0, 0],
    [0, 0, 0, 1],
  ];
  expect(await run([[1, 1, 1, 1]], [[none]])).toEqual([0]);
  expect(
    await run(
      [[1, 1, 1, 0], [0, 1, 1, 1], none],
      [
        [none, second, last],
        [second, none, none],
        [second, none, none],
      ],
    ),
  ).toEqual([0, 1, 0, 0, 0, 0, 0, 0, 0]);
});

test('a trie holds its entries and nothing else', () => {
  const ids = fc.array(fc.nat(11), { minLength: 1, maxLength: 4 });
  const entries = fc.uniqueArray(fc.record({ ids, category: fc.integer({ min: 1, max: 3 }) }), {
    selector: (entry) => entry.ids.join(),
    size: 'medium',
  });
  fc.assert(
    fc.property(entries, fc.array(ids), (held, others) => {
      const root: TokenTrie = {};
      for (const entry of held) nodeAt(root, entry.ids).category = entry.category;
      const { base, check, categories } = doubleArrayOf(root, 12);
      expect(Math.min(...base)).toBeGreaterThanOrEqual(0);
      expect(Math.max(...base) + 12).toBeLessThan(check.length);
      for (const path of [...held.map((entry) => entry.ids), ...others]) {
        const end = path.reduce(
          (state, id) => (check[base[state] + id] === state ? base[state] + id : DEAD),
          ROOT,
        );
        expect(categories[end]).toBe(held.find((entry) => entry.ids.join() === path.join())?.category ?? 0);
      }
    }),
    { seed: 1 },
  );
});

test('the graph matches overlapping entries and pieces of words as training does', async () => {
  const folder = scratchFolder();
  const tokenizer = Tokenizer.fromFile(join(writeTinyEncoder(folder), 'tokenizer.json'));
  const phrase = (maxLength: number) =>
    fc
      .array(fc.constantFrom('gain', 'gains', 'cut', 'q', 'qq', '-'), {
        minLength: 1,
        maxLength,
        size: 'max',
      })
      .map((words) => words.join(' '));
  const list = fc.array(phrase(3), { maxLength: 6 });
  let marked = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.record({ positive: list, negative: list, neutral: list }),
      fc.array(phrase(14), { minLength: 1 }),
      async (lexicon, texts) => {
        const matcher = await Matcher.build(lexicon, tokenizer);
        const graph = new Graph();
        const [ids, mask] = ['ids', 'mask'].map((name) =>
          graph.input({ name, type: 'int64', shape: ['batch', 'tokens'] }),
        );
        const categories = matchDictionary(graph, ids, graph.cast(mask, 'bool'), {
          tokenizer,
          matcher,
          maxLength: 99,
        });
        graph.output({ name: 'categories', type: 'int32', shape: ['batch', 'tokens'] }, categories);
        const file = join(folder, 'matching.onnx');
        writeOnnx(file, graph, {});

        const rows = (await tokenizer.tokenize(texts)).map((tokens) => tokens.ids);
        const length = Math.max(...rows.map((row) => row.length));
        const padded = (row: ArrayLike<number>, filler: number) =>
          Array.from({ length }, (_, place) => row[place] ?? filler);
        const session = await InferenceSession.create(file);
        const found = await session.run({
          // Padded with a word, which only the mask tells from text.
          ids: int64(
            rows.map((row) => padded(row, rows[0][1])),
            rows.length,
            length,
          ),
          mask: int64(
            rows.map((row) =>
              padded(
                row.map(() => 1),
                0,
              ),
            ),
            rows.length,
            length,
          ),
        });
        await session.release();
        const expected = rows.flatMap((row) => padded(matcher.match(row).categories, 0));
        expect([...found.categories.data]).toEqual(expected);
        marked += expected.filter(Boolean).length;
      },
    ),
    { seed: 1, numRuns: 40 },
  );
  expect(marked).toBeGreaterThan(300);
});

test('mixing makes an int8 product closer where one channel dwarfs the rest', async () => {
  const [tokens, inputs, outputs] = [20, 96, 10];
  const random = seededRandom('outliers');
  const x = Float32Array.from({ length: tokens * inputs }, (_, place) =>
    place % inputs === 5 ? 50 : random() - 0.5,
  );
  // As in a trained encoder, the large channel has small weights.
  const matrix = Float32Array.from({ length: inputs * outputs }, (_, place) =>
    Math.floor(place / outputs) === 5 ? 0 : random() - 0.5,
  );
  const exact = (token: number, output: number) =>
    x
      .subarray(token * inputs, (token + 1) * inputs)
      .reduce((sum, value, at) => sum + value * matrix[at * outputs + output], 0);
  async function squaredError(product: typeof mixedProduct) {
    const graph = new Graph();
    const rows = graph.input({ name: 'x', type: 'float32', shape: ['tokens', inputs] });
    const result = product(graph, rows, {
      name: 'matrix',
      shape: [inputs, outputs],
      values: () => matrix.slice(),
    });
    graph.output({ name: 'y', type: 'float32', shape: ['tokens', outputs] }, result);
    const file = join(scratchFolder(), 'product.onnx');
    writeOnnx(file, graph, {});
    const { y } = await (
      await InferenceSession.create(file)
    ).run({ x: new Tensor('float32', x, [tokens, inputs]) });
    return (y.data as Float32Array).reduce(
      (sum, value, place) => sum + (value - exact(Math.floor(place / outputs), place % outputs)) ** 2,
      0,
    );
  }
  expect(await squaredError(mixedProduct)).toBeLessThan(await squaredError(quantizedProduct));
});

test('weights past the limit go to external data', async () => {
  const { run, bundle } = await toyBundle({}, { maxEmbeddedBytes: 0 });
  expect(readdirSync(bundle)).toContain('model.onnx.data');
  expect((await verify({ bundle })).files).toContain('model.onnx.data');
  const row = { text: 'Acme rose', entity: 'Acme', start: 0, end: 4 };
  const [found] = python(
    'test/reference/bundle.py',
    bundle,
    writeRows(join(scratchFolder(), 'rows'), [row]),
    '1',
  );
  expectClose(found.flat(), await probabilitiesOf(run, [row]), 1e-5);
});

test('8 ** -0.5 is one constant, whichever version of Node rounds it', () => {
  const graph = new Graph();
  expect(graph.float(0.35355339059327373)).toBe(graph.float(0.3535533905932738));
});
