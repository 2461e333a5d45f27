import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import type { Target } from '../../src/data/batch/targets.js';
import { textHash } from '../../src/data/text/same-text.js';
import { labelChanges, macroF1Change } from '../../src/evaluate/compare/changes.js';
import { compare, DropError, evaluate, loadModel } from '../../src/index.js';
import type { ModelParts } from '../../src/infer/engines/engine.js';
import { Model } from '../../src/infer/model.js';
import { fileSha256 } from '../../src/io/files.js';
import { exportTo, manifestOf } from '../export/bundles.js';
import { STORED_RUN } from '../fixtures/stored-run.js';
import { cli } from '../support/cli.js';
import { scratchFolder } from '../support/machine.js';
import { RUNTIME, toyRows, writeRows } from '../support/tiny.js';
import { expectRefusal } from '../train/toy.js';

const BUNDLE = packageFile('test/fixtures/bundle-format-1');
const LABELS = ['negative', 'neutral', 'positive'];
const { parts } = await loadModel(BUNDLE);
const next = (label: string) => LABELS[(LABELS.indexOf(label) + 1) % 3];

/** It gives each row its true label, but the next one where `errs`. */
function modelThat(errs: (example: Target['example']) => boolean, changes: Partial<ModelParts> = {}) {
  const labels = (changes.task ?? parts.task).labels.map((label) => label.toLowerCase());
  const score = async (targets: Target[]) =>
    targets.map(({ example }) => {
      const truth = example.label!.toLowerCase();
      return {
        probabilities: labels.map((label) => Number(label === (errs(example) ? next(truth) : truth))),
      };
    });
  const engine = { runtime: parts.engine.runtime, score, dispose() {} };
  return new Model({ ...parts, engine, seen: { texts: [] }, ...changes });
}

/** 300 texts, a hundred of each label, numbered from 0. */
const rowsOf = (set: string) =>
  Array.from({ length: 300 }, (_, at) => ({
    text: `Acme said ${set} ${at}`,
    entity: 'Acme',
    label: LABELS[at % 3],
  }));
const fileOf = (set: string, rows: object[] = rowsOf(set)) =>
  writeRows(join(scratchFolder(), `${set}.jsonl`), rows);
/** With as many mistakes in each label, macro-F1 is the accuracy. */
const failing = (percents: Record<string, number>) =>
  modelThat(({ text }) => {
    const [, , set, at] = text.split(' ');
    return Number(at) < 3 * percents[set];
  });

test('a gain of 13 points on one file does not hide a loss of 12 on another', async () => {
  const models = { baseline: failing({ tweets: 23, news: 8 }), candidate: failing({ tweets: 10, news: 20 }) };
  const options = { ...models, data: [fileOf('tweets'), fileOf('news')] };
  const error = await compare({ ...options, maxDrop: 0.05 }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(DropError);
  expect(error.message).toMatch(/--max-drop 0\.05: macro-F1 on news\.jsonl falls from 0\.9200 to 0\.8000\.$/);
  const { difference, low, high, byFile, changed } = error.comparison;
  expect([difference, byFile['tweets.jsonl'].difference, byFile['news.jsonl'].difference]).toEqual(
    [0.005, 0.13, -0.12].map((value) => expect.closeTo(value, 10)),
  );
  expect([low < 0, high > 0, byFile['tweets.jsonl'].low > 0, byFile['news.jsonl'].high < 0]).not.toContain(
    false,
  );
  expect(changed).toHaveLength(39 + 36);
  expect(changed[0]).toEqual({
    ...rowsOf('tweets')[30],
    place: 'line 31 of tweets.jsonl',
    baseline: 'neutral',
    candidate: 'negative',
  });
  expect(await compare({ ...options, maxDrop: 0.12 })).toEqual(error.comparison);
});

test("the intervals are the textbook's for a share and for a paired difference of shares", async () => {
  const [baseline, candidate, data] = [failing({ a: 20 }), failing({ a: 30 }), rowsOf('a')];
  const reach = (share: number) => 1.968 * Math.sqrt((share * (1 - share)) / 300);
  const { interval } = await evaluate({ model: baseline, data });
  expect(interval).toEqual({
    low: expect.closeTo(0.8 - reach(0.2), 2),
    high: expect.closeTo(0.8 + reach(0.2), 2),
  });
  const { low, high } = await compare({ baseline, candidate, data });
  expect([low, high]).toEqual([expect.closeTo(-0.1 - reach(0.1), 2), expect.closeTo(-0.1 + reach(0.1), 2)]);

  // Copies of a text are no new evidence.
  const twice = [
    ...data,
    ...data.map((row) => ({ ...row, text: row.text.toUpperCase().replace(' A ', ' a ') })),
  ];
  expect((await evaluate({ model: baseline, data: twice })).interval).toEqual(interval);
  expect(await compare({ baseline, candidate, data: twice })).toMatchObject({ count: 600, low, high });
});

test('each score is the one that counting gives, and swapping the models mirrors the change', () => {
  const label = fc.constantFrom(...LABELS);
  const row = fc.record({ text: fc.nat(20).map(String), label, baseline: label, candidate: label });
  fc.assert(
    fc.property(fc.array(row, { minLength: 1, maxLength: 30 }), (rows) => {
      const count = (holds: (row: (typeof rows)[0]) => boolean) => rows.filter(holds).length;
      const f1 = (own: string) =>
        (2 * count((row) => row.label === own && row.candidate === own)) /
        (count((row) => row.label === own) + count((row) => row.candidate === own));
      const f1s = LABELS.map(f1).filter(Number.isFinite);
      const change = macroF1Change(LABELS, rows);
      expect(change.candidate).toBeCloseTo(f1s.reduce((a, b) => a + b) / f1s.length, 12);
      for (const [own, { candidate }] of Object.entries(labelChanges(LABELS, rows)))
        expect(candidate).toBeCloseTo(f1(own), 12);
      const swapped = rows.map((row) => ({ ...row, baseline: row.candidate, candidate: row.baseline }));
      expect(macroF1Change(LABELS, swapped).high).toBeCloseTo(-change.low, 12);
    }),
    { seed: 1, numRuns: 20 },
  );
});

test('conflicting texts and the behaviour checks are compared, whatever the order and case of the labels', async () => {
  const text = (at: number) => `Acme rose on the sales of ${at} as Bolt fell`;
  const mixed = [0, 1, 2].flatMap((at) => [
    { text: text(at), entity: 'Acme', label: 'positive' },
    { text: text(at), entity: 'Bolt', label: 'negative' },
  ]);
  const task = { ...parts.task, labels: ['POSITIVE', 'NEGATIVE', 'NEUTRAL'] };
  const { conflicting, behaviour, perClass } = await compare({
    baseline: modelThat(() => false, { task }),
    candidate: modelThat(
      (example) => example.entity === 'Bolt' || ('check' in example && example.check === 'negation'),
    ),
    data: [...mixed, ...rowsOf('a').slice(0, 6)],
  });
  expect(conflicting).toMatchObject({ count: 6, baseline: 1, candidate: 1 / 3 });
  expect(perClass.negative).toMatchObject({ count: 5, baseline: 1, candidate: expect.closeTo(4 / 7, 12) });
  expect(behaviour).toMatchObject({ negation: { difference: -1 }, opposite: { difference: 0 } });
});

test('only texts that neither model saw count', async () => {
  const data = rowsOf('a');
  const having = (from: number, to: number) =>
    modelThat(() => false, { seen: { texts: data.slice(from, to).map(({ text }) => textHash(text)) } });
  const options = { baseline: having(0, 100), candidate: having(50, 280), data };
  expect(await compare(options)).toMatchObject({ count: 20, setAside: { seen: 280, unusable: 0 } });
  expect((await compare({ ...options, includeSeen: true })).count).toBe(300);
  await expectRefusal(compare({ ...options, maxDrop: 0.1 }), /needs 30 different texts/);
  await expectRefusal(compare({ ...options, candidate: having(100, 300) }), /nothing is left to compare/);
  const file = fileOf('b');
  const baseline = modelThat(() => false, { seen: { files: [await fileSha256(file)] } });
  await expectRefusal(
    compare({ ...options, baseline, data: [fileOf('c'), file] }),
    /b\.jsonl: the baseline trained/,
  );
});

test('a gate refuses a file that is too small, models of other tasks, and a drop in points', async () => {
  const model = modelThat(() => false);
  const options = { baseline: model, candidate: model, data: fileOf('a'), maxDrop: 0 };
  expect((await compare(options)).changed).toEqual([]);
  const data = [options.data, fileOf('few', rowsOf('few').slice(0, 9))];
  await expectRefusal(compare({ ...options, data }), /^few\.jsonl: .* has 9 texts/);
  await expectRefusal(compare({ ...options, maxDrop: 2 }), /0\.02 for two points/);
  for (const change of [{ labels: ['down', 'up'] }, { wholeText: true }]) {
    const baseline = modelThat(() => false, { task: { ...parts.task, ...change } });
    await expectRefusal(compare({ ...options, baseline }), /two models of one task/);
  }
});

test('rows that only the baseline can read fail the gate', async () => {
  const { tokenizer } = parts.preprocessor;
  const unreadable = (text: string) => (/\d\d\d$/.test(text) ? '\u0001' : text);
  const blind = Object.assign(Object.create(tokenizer), {
    tokenize: (texts: string[]) => tokenizer.tokenize(texts.map(unreadable)),
  });
  const candidate = modelThat(() => false, { preprocessor: { ...parts.preprocessor, tokenizer: blind } });
  await expect(
    compare({ baseline: modelThat(() => false), candidate, data: rowsOf('a'), maxDrop: 0.1 }),
  ).rejects.toThrow(/cannot score 200 rows/);
});

test('export writes no bundle that drops against its baseline, and records a comparison without texts', async () => {
  const rows = toyRows(60, 7);
  // The run is right on the first file, and wrong on the second.
  const shifted = toyRows(60, 8).map((row) => ({ ...row, label: next(row.label) }));
  const data = [fileOf('first', rows), fileOf('second', shifted)];
  const baseline = modelThat(({ text }) => text.includes(' 7-'));
  const out = join(scratchFolder(), 'bundle');
  await expect(exportTo(STORED_RUN, { out, data, baseline })).rejects.toThrow(
    /0\.01: macro-F1 on second\.jsonl falls/,
  );
  expect(existsSync(out)).toBe(false);
  await expectRefusal(exportTo(STORED_RUN, { baseline }), /needs labelled rows/);
  await expectRefusal(exportTo(STORED_RUN, { data, maxDrop: 0.1 }), /Name it with --baseline/);

  const { bundle } = await exportTo(STORED_RUN, { data, baseline: BUNDLE, maxDrop: 0.5 });
  const { count, difference, low, high, byFile } = await compare({
    ...RUNTIME,
    baseline: BUNDLE,
    candidate: STORED_RUN,
    data,
  });
  const name = 'bundle-format-1';
  expect(manifestOf(bundle).metrics.baseline).toMatchObject({ name, count, difference, low, high, byFile });
  expect(readFileSync(join(bundle, 'manifest.json'), 'utf8')).not.toMatch(/ on [78]-/);
});

test('the command prints its figures even when the gate fails, and then exits with 3', async () => {
  const worse = packageFile('test/fixtures/run-format-3');
  const args = ['compare', BUNDLE, worse, '--data', fileOf('a', toyRows(60, 7)), '--max-drop', '0.01'];
  const { code, stdout, stderr } = await cli(args);
  expect(stderr).toMatch(/^error: The candidate drops/m);
  expect(stdout).toMatch(
    /^Macro-F1 +\d\.\d{3} +\d\.\d{3} +-\d\.\d{3} .*Now wrong: \d+ rows\n {2}line \d+: /ms,
  );
  expect(code).toBe(3);
});
