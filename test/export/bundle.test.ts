import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { packageFile } from '../../src/base/paths.js';
import { recordTerms } from '../../src/data/rows/public-sets.js';
import { certaintyOf } from '../../src/evaluate/evidence.js';
import { CheckError, evaluate, loadModel, predict, verify } from '../../src/index.js';
import { OnnxEngine } from '../../src/infer/engines/onnx-engine.js';
import { manifestDigest } from '../../src/run/manifest.js';
import { STORED_PREDICTIONS, STORED_ROWS, STORED_RUN } from '../fixtures/stored-run.js';
import { cli, expectFailure } from '../support/cli.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { toyRows, writeRows, writeTinyEncoder } from '../support/tiny.js';
import { expectClose } from '../support/trainer.js';
import { expectRefusal, fileHashes, listener, trainToy } from '../train/toy.js';
import { exportTo, manifestOf, probabilitiesOf, toyBundle } from './bundles.js';

// The tiny encoder is too narrow to learn the labels without a mistake and the tags as well.
const LEARNT = { data: toyRows(120), set: { 'train.maxSteps': 150, 'model.tagger': false } };
const newFolder = () => join(scratchFolder(), 'bundle');

test('a run exports to the same bytes wherever it lies, and they hold no text or path of its own', async () => {
  const rows = toyRows(30).map((row) => ({ ...row, text: `${row.text} xylophone` }));
  const data = writeRows(join(scratchFolder(), 'rows.jsonl'), rows);
  const { run, bundle } = await toyBundle({ data, init: (await trainToy()).run });
  const moved = join(scratchFolder(), 'moved');
  cpSync(run, moved, { recursive: true });
  expect(fileHashes((await exportTo(moved)).bundle)).toEqual(fileHashes(bundle));

  const { 'manifest.json': own, ...others } = fileHashes(bundle);
  expect([own.length, Object.keys(others)]).toEqual([64, ['README.md', 'model.onnx', 'tokenizer.json']]);
  const manifest = manifestOf(bundle);
  expect(manifest).toMatchObject({
    files: others,
    labels: ['negative', 'neutral', 'positive'],
    provenance: {
      seed: 0,
      encoder: { name: 'tiny', licence: null },
      data: { train: { name: 'rows.jsonl', sha256: fileHashes(dirname(data))['rows.jsonl'] } },
    },
  });
  expect(manifest.reference.cases.at(-1)!.inputIds).toHaveLength(manifest.maxLength);
  for (const name of readdirSync(bundle)) {
    expect(readFileSync(join(bundle, name), 'latin1')).not.toMatch(
      new RegExp(`xylophone|${tmpdir()}/|bert-dca-\\w{6}\\b`),
    );
  }
});

test('a bundle gives the terms of the data that trained the runs before it', async () => {
  const data = writeRows(join(scratchFolder(), 'first.jsonl'), toyRows(30, 7));
  await recordTerms([data], { licence: 'CC BY-NC', credit: 'Toy' });
  const second = await trainToy({ init: (await trainToy({ data })).run });
  const { bundle } = await toyBundle({ init: second.run });
  expect(manifestOf(bundle).provenance.data.earlier).toMatchObject([
    { name: 'first.jsonl', licence: 'CC BY-NC' },
    { licence: null },
  ]);
  expect(readFileSync(join(bundle, 'README.md'), 'utf8')).toContain('| first.jsonl | CC BY-NC | Toy |');
  await expectRefusal(evaluate({ model: bundle, data }), /this very data/);
});

test('no way of naming a file puts its folder in the bundle', async () => {
  const cwd = scratchFolder();
  writeTinyEncoder(join(cwd, 'secret', 'tiny'));
  writeRows(join(cwd, 'secret', 'rows.jsonl'), toyRows(30));
  writeFiles(cwd, {
    'secret/words.txt': 'fell\n',
    // The encoder is not beside this file, so its name stays relative, like one of the hub's.
    'secret/config.yaml':
      'encoder: {name: secret/tiny}\ndata: {train: rows.jsonl}\ntrain: {maxSteps: 1, report: false}',
  });
  const training = ['train', 'secret/config.yaml', '--lexicon', 'negative=secret/words.txt', '--out', 'run'];
  expect(await cli(training, { cwd })).toMatchObject({ code: 0 });
  const { bundle } = await exportTo(join(cwd, 'run'));
  for (const name of readdirSync(bundle))
    expect(readFileSync(join(bundle, name), 'latin1')).not.toMatch(new RegExp(`secret|${basename(cwd)}`));
  expect(manifestOf(bundle).provenance.config).toMatchObject({ lexicon: ['negative=words.txt'] });
});

test("the card has the hub's front matter, and labels stay text in it", async () => {
  const data = toyRows(30).map((row) => ({
    ...row,
    label: row.label === 'neutral' ? '<b>a|b</b>' : row.label,
  }));
  const [, front, body] = readFileSync(join((await toyBundle({ data })).bundle, 'README.md'), 'utf8').split(
    /^---$/m,
  );
  expect(parse(front)).toMatchObject({ library_name: 'onnx', pipeline_tag: 'text-classification' });
  expect(body).toContain(String.raw`\<b\>a\|b\</b\>`);
});

test.each([
  ['a run of format 1', async () => (await exportTo(STORED_RUN)).bundle],
  ['a bundle of format 1', async () => packageFile('test/fixtures/bundle-format-1')],
])('%s verifies, and predicts what its release did', async (_, open) => {
  const bundle = await open();
  expect(await verify({ bundle })).toMatchObject({ cases: 6 });
  const expected = STORED_PREDICTIONS.flatMap(({ probabilities }) => Object.values(probabilities));
  expectClose((await probabilitiesOf(bundle, STORED_ROWS)).map(Math.log), expected.map(Math.log), 1e-3);
});

test('verify names each kind of damage, and a damaged bundle does not load', async () => {
  const { bundle: sound } = await exportTo(STORED_RUN);
  const edit = (name: string, change: (text: string) => string) => (bundle: string) =>
    writeFileSync(join(bundle, name), change(readFileSync(join(bundle, name), 'latin1')), 'latin1');
  const resigned = (change: (manifest: ReturnType<typeof manifestOf>) => unknown) => (bundle: string) => {
    const manifest = manifestOf(bundle);
    change(manifest);
    writeFileSync(
      join(bundle, 'manifest.json'),
      JSON.stringify({ ...manifest, digest: manifestDigest(manifest) }),
    );
  };
  const damages: [(bundle: string) => void, RegExp, loads?: true][] = [
    [
      edit('model.onnx', (bytes) => `${bytes.slice(0, -1)}~`),
      /model\.onnx is not the file that was exported/,
    ],
    [edit('tokenizer.json', (text) => text.replace('"rose"', '"rise"')), /tokenizer\.json is not the file/],
    [
      edit('manifest.json', (text) => text.replace('"negative"', '"positive"')),
      /manifest\.json has been changed/,
    ],
    [edit('manifest.json', (text) => text.slice(0, 99)), /manifest\.json: .*JSON/],
    [(bundle) => rmSync(join(bundle, 'model.onnx')), /model\.onnx is missing/],
    [(bundle) => rmSync(join(bundle, 'manifest.json')), /manifest\.json: there is no such file/],
    [edit('README.md', (text) => `${text}!`), /README\.md is not the file/, true],
    [
      resigned(({ reference }) => (reference.cases[1].probabilities[0] += 0.001)),
      /case 2 gives probabilities that are off by 0\.001/,
      true,
    ],
    [
      resigned(({ reference }) => reference.cases[2].inputIds.reverse()),
      /case 3 is tokenised differently/,
      true,
    ],
  ];
  for (const [damage, message, loads] of damages) {
    const bundle = newFolder();
    cpSync(sound, bundle, { recursive: true });
    damage(bundle);
    await expect(verify({ bundle })).rejects.toSatisfy(
      (error) => error instanceof CheckError && message.test(error.message),
    );
    if (loads) (await loadModel(bundle)).dispose();
    else await expect(loadModel(bundle)).rejects.toThrow(message);
  }
  edit('manifest.json', (text) => text.replace('"format": 1', '"format": 99'))(sound);
  await expectRefusal(verify({ bundle: sound }), /format 99 is newer/);
  await expectRefusal(verify({ bundle: STORED_RUN }), /is not a bundle/);
});

test('a graph that differs from the run is not published', async () => {
  const { scoreBatch } = OnnxEngine.prototype;
  const spy = vi.spyOn(OnnxEngine.prototype, 'scoreBatch').mockImplementation(async function (
    this: OnnxEngine,
    targets,
    options,
    padding,
  ) {
    const scores = await scoreBatch.call(this, targets, options, padding);
    if (padding) scores[0].probabilities.reverse();
    return scores;
  });
  const out = newFolder();
  await expect(exportTo(STORED_RUN, { out }).finally(() => spy.mockRestore())).rejects.toThrow(
    /surplus padding, the graph's probabilities differ/,
  );
  expect(readdirSync(dirname(out))).toEqual([]);
});

test('only an empty folder, or with overwrite a bundle and nothing else, is replaced', async () => {
  const out = scratchFolder();
  await exportTo(STORED_RUN, { out });
  await expectRefusal(exportTo(STORED_RUN, { out }), /holds a bundle. Pass --overwrite/);
  await exportTo(STORED_RUN, { out, overwrite: true });
  writeFileSync(join(out, 'notes.txt'), '');
  await expectRefusal(
    exportTo(STORED_RUN, { out, overwrite: true }),
    /holds notes\.txt, which would be lost/,
  );
  await expectRefusal(exportTo(STORED_RUN, { out: join(out, 'notes.txt') }), /it is a file/);
  await expectRefusal(exportTo(STORED_RUN, { out: join(out, 'notes.txt', 'below') }), /Cannot export to/);
});

test('the bundle that a killed export had moved aside comes back', async () => {
  const out = newFolder();
  const aside = join(dirname(out), '.bundle.partial', 'replaced');
  mkdirSync(dirname(aside));
  await exportTo(STORED_RUN, { out: aside });
  await expectRefusal(exportTo(STORED_RUN, { out }), /holds a bundle/);
  expect(readdirSync(dirname(out))).toEqual(['bundle']);
});

test.each(['SIGINT', 'SIGTERM'])('%s leaves no draft behind', async (signal) => {
  const out = newFolder();
  const preload = `
    import { existsSync } from 'node:fs';
    const watch = setInterval(() => {
      if (!existsSync(${JSON.stringify(join(dirname(out), '.bundle.partial/draft/model.onnx'))})) return;
      clearInterval(watch);
      process.kill(process.pid, '${signal}');
    }, 1).unref();`;
  expect(await cli(['export', STORED_RUN, '--out', out], { preload })).toMatchObject({ signal });
  expect(readdirSync(dirname(out))).toEqual([]);
});

test('an aborted export gives its reason and leaves nothing', async () => {
  const [out, stop] = [newFolder(), new AbortController()];
  const attempt = exportTo(STORED_RUN, { out, signal: stop.signal, onEvent: () => stop.abort('enough') });
  await expect(attempt).rejects.toBe('enough');
  expect(readdirSync(dirname(out))).toEqual([]);
});

test('the gate scores only unseen texts, and its failure exits 3 and keeps the earlier bundle', async () => {
  const { run } = await trainToy(LEARNT);
  const [fresh, out, { notices, onEvent }] = [toyRows(40, 5), newFolder(), listener()];
  const { metrics } = await exportTo(run, { out, data: [...LEARNT.data, ...fresh], minF1: 0.8, onEvent });
  expect(metrics.data).toMatchObject({ count: fresh.length, minF1: 0.8, isValidation: false });
  expect(notices).toContain(`rows: set aside ${LEARNT.data.length} rows whose texts the run has seen`);
  expect((await exportTo(run, { data: LEARNT.data })).metrics.data).toMatchObject({
    count: metrics.validation!.count,
    isValidation: true,
  });
  await expectRefusal(exportTo(run, { minF1: 0.5 }), /--min-f1 needs labelled rows/);
  await expectRefusal(
    exportTo(STORED_RUN, { data: STORED_ROWS.slice(0, 1), minF1: 0 }),
    /the run trained on its texts/,
  );

  const before = fileHashes(out);
  const wrong = writeRows(
    join(scratchFolder(), 'wrong.jsonl'),
    fresh.map((row) => ({ ...row, label: fresh.at(-1 - fresh.indexOf(row))!.label })),
  );
  expectFailure(
    await cli(['export', run, '--out', out, '--overwrite', '--data', wrong, '--min-f1', '0.8']),
    3,
    /under --min-f1 0\.8\. No bundle was written/,
  );
  expect([fileHashes(out), readdirSync(dirname(out))]).toEqual([before, ['bundle']]);
  rmSync(join(out, 'tokenizer.json'));
  expectFailure(await cli(['verify', out]), 3, /tokenizer\.json is missing/);
});

test('a gate needs enough new texts of every label, and the card says how sure a score is', async () => {
  const { run } = await trainToy(LEARNT);
  const fresh = toyRows(60, 5);
  const copies = Array.from({ length: 40 }, (_, n) =>
    toyRows(8, 5).map((row) => ({ ...row, text: row.text + '!'.repeat(n) })),
  );
  const twoLabels = fresh.filter(({ label }) => label !== 'negative');
  for (const [data, cause] of [
    [[...LEARNT.data, fresh[0]], /needs 30 different texts.* has 1 text /],
    [LEARNT.data, /neither trained nor validated on.* has 0 texts/],
    [copies.flat(), /has 8 texts/],
    [twoLabels, /5 of each label.*\(0 negative/],
  ] as const)
    await expectRefusal(exportTo(run, { data, minF1: 0.5 }), cause);
  await expectRefusal(exportTo(run, { quantize: 'int8' }), /int8 must be checked.* has 11 texts/);

  const cardOf = ({ bundle }: { bundle: string }) => readFileSync(join(bundle, 'README.md'), 'utf8');
  const passed = await exportTo(run, { data: fresh, minF1: 0.5, quantize: 'int8' });
  // With hardly a mistake, the interval is the rule of three's: ln(20) / texts.
  for (const [{ count, macroF1 }, texts] of [
    [passed.metrics.data!, 60],
    [passed.metrics.validation!, 11],
  ] as const) {
    const [estimate, low] = [macroF1, macroF1 - Math.log(20) / texts].map((value) => value.toFixed(3));
    expect(cardOf(passed)).toContain(`| ${count} | ${estimate} | ${low} to 1.000 |`);
  }
  expect(passed.metrics.int8!.count).toBe(passed.metrics.validation!.count + fresh.length);
  expect(
    cardOf(await exportTo(run, { data: [{ text: 'Acme rose', entity: 'Acme', label: 'positive' }] })),
  ).toContain('no row is negative or neutral | 1 | 1.000 | 0.000 to 1.000 |');
});

test("the interval is a proportion's, on texts and not on their copies", () => {
  const rows = Array.from({ length: 400 }, (_, n) => ({ text: `Text ${n}`, label: 'ab'[n % 2], spans: [] }));
  const predicted = rows.map((_, n) => (n + Number(n < 80)) % 2);
  const { low, high } = certaintyOf(['a', 'b'], [...rows, ...rows], [...predicted, ...predicted]).interval;
  const reach = 1.96 * Math.sqrt((0.8 * 0.2) / 400);
  expectClose([low, high], [0.8 - reach, 0.8 + reach], 0.003);
});

test('int8 is close to the run, and no batch mate moves it', async () => {
  const { run, bundle, metrics } = await toyBundle(
    { ...LEARNT, validation: toyRows(40, 6) },
    { quantize: 'int8' },
  );
  expect(metrics.int8).toMatchObject({
    count: metrics.validation!.count,
    fp32MacroF1: metrics.validation!.macroF1,
  });
  expect(await verify({ bundle })).toMatchObject({ precision: 'int8' });
  const rows = [...toyRows(10, 4), { text: 'Zq 99 ; Bolt xx', entity: 'Zq' }];
  const [together, exact] = [await probabilitiesOf(bundle, rows), await probabilitiesOf(run, rows)];
  expectClose(together, exact, 0.05);
  expect(together.some((value, place) => Math.abs(Math.log(value / exact[place])) > 1e-3)).toBe(true);
  const model = await loadModel(bundle);
  for (const [index, row] of rows.entries()) {
    const [{ probabilities }] = await predict({ model, data: [row] });
    expectClose(Object.values(probabilities!), together.slice(3 * index, 3 * index + 3), 1e-6);
  }
  model.dispose();
});

test('int8 that costs too much, or cannot be judged, is refused', async () => {
  await expectRefusal(exportTo(STORED_RUN, { quantize: 'int8' }), /keeps no validation rows.*--validation/);
  const { score } = OnnxEngine.prototype;
  const spy = vi.spyOn(OnnxEngine.prototype, 'score').mockImplementation(async function (
    this: OnnxEngine,
    targets,
    options,
  ) {
    const scores = await score.call(this, targets, options);
    if (this.runtime.precision === 'int8') for (const { probabilities } of scores) probabilities.reverse();
    return scores;
  });
  const out = newFolder();
  const attempt = exportTo(STORED_RUN, { out, quantize: 'int8', validation: toyRows(40, 5) });
  await expect(attempt.finally(() => spy.mockRestore())).rejects.toThrow(/int8 lowers macro-F1/);
  expect(existsSync(out)).toBe(false);
});
