// Other programs, from raw text, against the trained model.
import { readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { packageFile } from '../../src/base/paths.js';
import { toTargets } from '../../src/data/batch/targets.js';
import { loadModel, train } from '../../src/index.js';
import { prepareOnnxRuntime } from '../../src/infer/engines/onnx-runtime.js';
import { scoreWindows } from '../../src/infer/windows.js';
import { cli } from '../support/cli.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { DEMO_ROWS, RUNTIME, toyRows, writeRows, writeTinyEncoder } from '../support/tiny.js';
import { TOKENIZER_FILES } from '../support/tokenizers.js';
import { expectClose } from '../support/trainer.js';
import { parseLines, toyOptions } from '../train/toy.js';
import { exportTo, linesFrom, probabilitiesOf, python, toyBundle } from './bundles.js';
import { mockHub } from './mock-hub.js';

const CHINESE = parseLines<(typeof DEMO_ROWS)[0]>(readFileSync(packageFile('assets/demo-zh.jsonl'), 'utf8'));

function withSpan({ text, entity }: { text: string; entity: string }) {
  const start = [...text.slice(0, text.indexOf(entity))].length;
  return { text, entity, start, end: start + [...entity].length };
}

test("Python's ONNX Runtime gives the run's probabilities at any batch size and length", async () => {
  const { run } = await train({
    ...RUNTIME,
    data: DEMO_ROWS.slice(100),
    encoder: 'sentence-transformers/all-MiniLM-L6-v2',
    lexicon: ['builtin', 'builtin-zh'],
    out: join(scratchFolder(), 'run'),
    set: {
      train: { maxSteps: 6, batchSize: 16, headLearningRate: 0.01, report: false },
      data: { maxLength: 512, validationShare: 0 },
    },
  });
  const { bundle } = await exportTo(run);
  const long = DEMO_ROWS.slice(0, 70)
    .map(({ text }) => text)
    .join(' ');
  const rows = [
    ...DEMO_ROWS.slice(0, 70),
    ...CHINESE.slice(0, 40),
    { text: 'Apple', entity: 'Apple' },
    { text: '📉📉 [SEP] Zürcher slumped', entity: 'Zürcher' },
    ...[0, 35, 69].map((row) => ({ text: long, entity: DEMO_ROWS[row].entity })),
  ].map(withSpan);
  // Below `predict`, which would refuse Chinese on this vocabulary.
  const { engine, preprocessor, task } = (await loadModel(run, RUNTIME)).parts;
  const examples = rows.map((row) => ({ ...row, spans: [row] }));
  const expected = (await scoreWindows(engine, task.labels, await toTargets(examples, preprocessor))).flatMap(
    (scores) => scores.probabilities,
  );
  engine.dispose();
  expect(Math.max(...expected) - Math.min(...expected)).toBeGreaterThan(0.3);
  const found = python(
    'test/reference/bundle.py',
    bundle,
    writeRows(join(scratchFolder(), 'rows'), rows),
    '1',
    '7',
    '64',
  );
  expect(found).toHaveLength(3);
  for (const probabilities of found) expectClose(probabilities.flat(), expected, 1e-4);
});

const WORD = fc.constantFrom(
  ...['Acme', 'Bolt', 'Oxford', 'gains', 'rose', 'fell', 'profit warning', '3.5%', '“', '</s>', '[SEP]'],
  ...['*ST华泽', '公司', '亏损', '大幅上涨', '📉', '𠮷', 'Zürcher', 'Cafe\u0301'],
);
const GAP = fc.constantFrom(' ', ' ', '', '  ', '\n', '\u00a0');
const CONTEXT = fc.array(fc.tuple(GAP, WORD, GAP), { maxLength: 6 }).map((parts) => parts.flat().join(''));
/** Spans that begin and end inside words and tokens, in texts on both sides of the length limit. */
const AWKWARD_ROWS = fc
  .sample(fc.tuple(CONTEXT, WORD, GAP, WORD, CONTEXT), { seed: 1, numRuns: 150 })
  .map(([before, first, gap, second, after]) => {
    const [entity, start] = [first + gap + second, [...before].length];
    return { text: before + entity + after, entity, start, end: start + [...entity].length };
  });

test.each([
  ['roberta', 'byteLevel', { type_vocab_size: 1 }],
  ['xlm-roberta', 'unigram', { type_vocab_size: 1 }],
  ['modernbert', 'modernBert', { local_attention: 6 }],
  ['distilbert', 'chinese', { dim: 16, n_layers: 2, n_heads: 2, hidden_dim: 32 }],
] as const)('Python gets what the run does from %s with a %s tokenizer', async (model_type, kind, config) => {
  const encoder = writeTinyEncoder(scratchFolder(), { model_type, vocab_size: 512, ...config });
  rmSync(join(encoder, 'tokenizer.json'));
  writeFiles(encoder, TOKENIZER_FILES[kind]);
  const lexicon = join(scratchFolder(), 'words.json');
  writeFiles(dirname(lexicon), {
    'words.json': JSON.stringify({ positive: ['rose', '上涨'], negative: ['profit warning', '亏损'] }),
  });
  const set = { 'data.maxLength': 40 };
  const { run, bundle } = await toyBundle({ encoder, lexicon: [lexicon], set });

  // `predict` would refuse the texts that these small vocabularies cannot read.
  const model = await loadModel(run, RUNTIME);
  const examples = AWKWARD_ROWS.map((row) => ({ ...row, spans: [row] }));
  const targets = await toTargets(examples, model.parts.preprocessor);
  const expected = (await scoreWindows(model.parts.engine, model.labels, targets)).flatMap(
    ({ probabilities }) => probabilities,
  );
  model.dispose();
  expect(targets.filter(({ passage }) => passage.categories.some(Boolean)).length).toBeGreaterThan(30);
  const rows = writeRows(join(scratchFolder(), 'rows'), AWKWARD_ROWS);
  for (const found of python('test/reference/bundle.py', bundle, rows, '1', '64'))
    expectClose(found.flat(), expected, 1e-5);
});

/** The folder that holds onnxruntime-node, which may be the cache. */
const runtimeModules = async () => dirname(dirname(dirname(await prepareOnnxRuntime())));

/** Each example, as a function from its arguments to the probabilities that it prints. */
async function examples() {
  const env = { NODE_PATH: await runtimeModules() };
  const node = (script: string, ...args: string[]) =>
    linesFrom(process.execPath, ['--import', 'tsx', packageFile(script), ...args], env);
  return (
    [
      [python, 'examples/consumer.py'],
      [node, 'examples/consumer.ts'],
    ] as const
  ).map(
    ([run, script]) =>
      (...args: string[]) =>
        run(script, ...args).flatMap(({ negative, neutral, positive }) => [negative, neutral, positive]),
  );
}

test('both examples print what predict gives, for every mention and past the length limit too', async () => {
  const { bundle } = await toyBundle({ set: { 'data.maxLength': 16, 'train.maxSteps': 60 } });
  const text =
    '📉 Echoes: Acme rose, Acme said, while the shares of Delta fell after a profit warning said Echo as Acme fell';
  const entities = ['Acme', 'Delta', 'Echo'];
  const expected = await probabilitiesOf(
    bundle,
    entities.map((entity) => ({ text, entity })),
  );
  for (const example of await examples()) expectClose(example(bundle, text, ...entities), expected, 1e-6);
});

test('both examples read all of a long text for a model of whole texts', async () => {
  const data = toyRows(30).map(({ text, label }) => ({ text, label }));
  const { bundle } = await toyBundle({ data, set: { 'data.maxLength': 8 } });
  const text = 'Acme rose while Bolt said sales fell and the shares of Delta rose after a profit warning';
  const expected = await probabilitiesOf(bundle, [{ text }]);
  for (const example of await examples()) expectClose(example(bundle, text, 'Acme'), expected, 1e-6);
});

test('both examples find the mentions that predict does, in Chinese and beside accents and ampersands', async () => {
  const { bundle } = await toyBundle({ set: { 'data.maxLength': 128 } });
  const text =
    'Acme rose as AT&T fell and T said, 茅台2023 sales rose, 茅台 said, Nestlé fell and Nestl rose on a*ST (A-1)';
  const entities = ['T', '茅台', 'Nestl', '*ST (A-1)'];
  const expected = await probabilitiesOf(
    bundle,
    entities.map((entity) => ({ text, entity })),
  );
  for (const example of await examples()) {
    expectClose(example(bundle, text, ...entities), expected, 1e-6);
    expect(() => example(bundle, text, 'Zeta')).toThrow('"Zeta" is not in the text');
  }
});

test("the release workflow's commands run as written", async () => {
  const hub = await mockHub();
  const workflow = parse(readFileSync(packageFile('examples/release.yml'), 'utf8'));
  const {
    jobs,
    env: { REPO },
  } = workflow;
  const [training, first, later, publishing] = [...jobs.build.steps, ...jobs.publish.steps].flatMap(
    ({ run }) => (run?.startsWith('npx') ? [run.replace('$REPO', REPO).split(' ').slice(2)] : []),
  );
  const cwd = scratchFolder();
  const csv = (rows: object[]) =>
    ['text,entity,label', ...rows.map((row) => Object.values(row).join())].join('\n');
  writeFiles(cwd, { 'data/labelled.csv': csv(toyRows(160)), 'data/held-out.csv': csv(toyRows(40, 1)) });
  const { encoder, lexicon, set } = toyOptions({ set: { 'train.maxSteps': 300 } });
  const small = [
    '--encoder',
    encoder!,
    '--lexicon',
    lexicon![0],
    ...Object.entries(set!).flatMap(([key, value]) => ['--set', `${key}=${value}`]),
  ];
  async function step(command: string[], env?: Record<string, string>) {
    const { code, stdout, stderr } = await cli(command, { cwd, env: { HF_HUB_OFFLINE: '', ...env } });
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  }
  await step([...training, ...small]);
  await step(first);
  // Without a compiler or a Python on the PATH, and with an empty cache, no backend could be set up.
  await step(publishing, { PATH: '', BERT_DCA_CACHE: scratchFolder(), NODE_PATH: await runtimeModules() });
  expect(hub.repos.get(REPO)!.private).toBe(true);
  rmSync(join(cwd, 'bundle'), { recursive: true });
  expect((await step(later)).metrics.baseline).toMatchObject({ name: `hf:${REPO}`, difference: 0 });
});
