import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { labeller } from '../../src/ablate/labels.js';
import type { AblateOptions } from '../../src/ablate/options.js';
import { drawRows } from '../../src/ablate/plan/draws.js';
import { type DoneCell, readSweep } from '../../src/ablate/sweep-folder.js';
import { SENTIMENT_LABELS } from '../../src/data/rows/labels.js';
import { behaviourRows } from '../../src/evaluate/behaviour.js';
import { ablate, predict, train } from '../../src/index.js';
import { scratchFolder } from '../support/machine.js';
import { RUNTIME, toyRows, writeRows } from '../support/tiny.js';
import { expectRefusal, parseLines, toyOptions } from '../train/toy.js';

function toySweep({ set, ...options }: Partial<AblateOptions> = {}): AblateOptions {
  const short = { 'train.maxSteps': 6, 'train.validateEvery': 3, 'loss.lambda': 0.1 };
  const base = toyOptions({ data: toyRows(60), set: { ...short, ...set } });
  return { ...base, seeds: 1, controls: false, baselines: false, ...options };
}

const linesIn = (...path: string[]) => parseLines(readFileSync(join(...path), 'utf8'));
const csvOf = (folder: string, name: string): string[][] =>
  parse(readFileSync(join(folder, `tables/${name}.csv`)));

test('a draw has whole texts, just enough of them, and lies within a larger one', () => {
  const numbers = fc.array(fc.nat(30), { minLength: 1, maxLength: 60 });
  const property = fc.property(numbers, fc.integer({ min: 1, max: 70 }), fc.nat(), (texts, count, seed) => {
    const rows = texts.map((text, row) => ({ text: `${row % 2 ? 'News' : 'news'} ${text}` }));
    const drawn = drawRows(rows, count, seed);
    const chosen = new Set(drawn.map((row) => texts[row]));
    expect(drawn).toEqual([...texts.keys()].filter((row) => chosen.has(texts[row])));
    const largest = Math.max(...[...chosen].map((text) => texts.filter((other) => other === text).length));
    expect(drawn.length).toBeGreaterThanOrEqual(Math.min(count, rows.length));
    expect(drawn.length - largest).toBeLessThan(count);
    expect(drawRows(rows, count + 5, seed)).toEqual(expect.arrayContaining(drawn));
  });
  fc.assert(property, { seed: 1 });
  const rows = toyRows(60);
  expect(drawRows(rows, 20, 0)).not.toEqual(drawRows(rows, 20, 1));
});

test('a learning curve trains each arm on its draw, pairs arms of one size, and extends a sweep', async () => {
  const options = toySweep({ lambda: [0, 1], seeds: 2 });
  await ablate(options);
  const set = { ...options.set, 'train.report': true };
  const { cells, analysis } = await ablate({ ...options, set, rows: [Infinity, 20, 5000], baselines: true });
  expect(cells).toMatchObject({ total: 8, ran: 4 });
  const compared = analysis!.questions.flatMap(({ comparisons }) => comparisons);
  expect(compared).toHaveLength(3);
  for (const { arm, control } of compared) expect(arm.split('rows=')[1]).toBe(control.split('rows=')[1]);

  const sweep = readSweep(options.out);
  const [header, ...lines] = csvOf(options.out, 'learning-curve');
  expect(header).toEqual(['Model', '20 rows', `${sweep.folds[0]!.train.length} rows`]);
  expect(lines.slice(0, 4).map(([label]) => label)).toEqual([
    ...['Full model, λ = 0', 'Full model, λ = 1', 'Best baseline'],
    'Full model, λ = 1 vs Full model, λ = 0',
  ]);
  for (const size of [1, 2]) expect(+lines[3]![size]!).toBeCloseTo(+lines[1]![size]! - +lines[0]![size]!, 9);
  expect(readFileSync(join(options.out, 'figures/learning-curve.svg'), 'utf8')).toContain('Best baseline');
  expect(readFileSync(join(options.out, 'tables/results.tex'), 'utf8')).not.toMatch(/Seconds|rows=/);

  const { winner, cells: again } = await ablate({ ...options, rows: [20] });
  expect(again.ran).toBe(0);
  expect(linesIn(options.out, 'parts/train.jsonl').length).toBeOneOf([20, 21]);
  const { run } = await train({ config: winner!.config, out: join(scratchFolder(), 'run') });
  const { id } = sweep.arms.find(({ name }) => name === winner!.arm)!;
  expect(linesIn(run, 'metrics.jsonl')).toEqual(
    (sweep.cells.find(({ arm }) => arm === id) as DoneCell).curve,
  );

  for (const rows of [[], [0], [2.5]]) await expectRefusal(ablate({ ...options, rows }), '--rows');
});

test('each of several test files gets the results that it would get alone', async () => {
  const files = [1, 2].map((seed) => {
    const folder = join(scratchFolder(), `set${seed}`);
    mkdirSync(folder);
    return writeRows(join(folder, 'test.jsonl'), [...toyRows(10 * seed, seed), ...toyRows(2)]);
  });
  const options = toySweep({ test: files, baselines: true, set: { 'train.report': true } });
  const { analysis, cells } = await ablate(options);
  expect(cells.ran).toBe(1);
  expect(analysis!.tests.map(({ file, texts }) => [file, texts])).toEqual([
    ['set1/test.jsonl', 10],
    ['set2/test.jsonl', 20],
  ]);
  for (const [index, file] of files.entries()) {
    const alone = (await ablate(toySweep({ test: file, baselines: true }))).analysis!;
    const scoresOf = ({ standings }: Pick<typeof alone, 'standings'>) =>
      standings.map(({ macroF1, slices }) => [macroF1, slices]);
    expect(scoresOf(analysis!.tests[index]!)).toEqual(scoresOf(alone));
    expect(+csvOf(options.out, 'test-files')[1]![index + 1]!).toBe(alone.standings[0]!.macroF1.estimate);
  }
  expect(linesIn(options.out, 'parts/test.jsonl')).toHaveLength(analysis!.rows);
  await expectRefusal(ablate({ ...options, test: files[0] }), 'keep no weights');
  await expectRefusal(ablate({ ...options, test: [files[0]!, files[0]!] }), 'twice');
});

test('a cell is not scored on a behaviour check that its pool holds', async () => {
  const checks = behaviourRows({ labels: SENTIMENT_LABELS, wholeText: false }, 'en');
  const { text, entity } = checks.at(-1)!;
  const unlabelled = writeRows(join(scratchFolder(), 'pool.jsonl'), [{ text, entity }]);
  const data = toyRows(60).map((row) => ({ ...row, text: `${row.text} of the` }));
  const options = toySweep({ data, unlabelled, test: toyRows(5, 1) });
  await ablate(options);
  expect((readSweep(options.out).cells[0] as DoneCell).behaviour!.all.count).toBe(checks.length - 1);
});

test("a run and a sweep's cell report what predict says of the behaviour checks that they have not seen", async () => {
  const checks = behaviourRows({ labels: SENTIMENT_LABELS, wholeText: false }, 'en').map(
    ({ text, entity, label }) => ({ text, entity, label }),
  );
  const english = toyRows(60).map((row) => ({ ...row, text: `${row.text} of the` }));
  const data = [...english, checks.at(-1)!];
  const options = toySweep({ data, test: toyRows(5, 1), set: { 'train.report': true } });
  const { analysis, winner } = await ablate(options);
  const { run, behaviour } = await train({ config: winner!.config, out: join(scratchFolder(), 'run') });
  expect(behaviour!.all.count).toBe(checks.length - 1);
  expect((readSweep(options.out).cells[0] as DoneCell).behaviour).toEqual(behaviour);
  expect(analysis!.standings[0]!.behaviour!.negation).toBe(behaviour!.negation!.accuracy);
  for (const folder of [run, options.out])
    expect(+csvOf(folder, 'behaviour')[1]![2]!).toBe(behaviour!.all.accuracy);

  const opposite = checks.slice(0, behaviour!.opposite!.count);
  const predictions = await predict({ ...RUNTIME, model: run, data: opposite });
  const right = predictions.filter(({ prediction }, row) => prediction === opposite[row]!.label);
  expect(behaviour!.opposite!.accuracy).toBeCloseTo(right.length / opposite.length, 9);
});

test.each([
  ['no-bigru+nearby λ=0.1 rows=300', 'No BiGRU + nearby target, λ = 0.1, 300 rows'],
  ['full λ=1 lexicon=[LM.xlsx,builtin]', 'Full model, λ = 1, LM + built-in dictionary'],
  ['plain train.learningRate=0.001 encoder.freeze=true', 'Encoder alone, learning rate 0.001, freeze on'],
  ['plain encoder.name=FacebookAI/roberta-base', 'Encoder alone, roberta-base'],
  ['TF-IDF, linear SVM lexicon=[my words.csv]', 'TF-IDF, linear SVM, my words dictionary'],
])('%s is put into words', (name, label) => {
  expect(labeller([name])(name)).toBe(label);
});

test('names that the words would not tell apart stay as they are', () => {
  const names = ['full lexicon=[LM.xlsx]', 'full lexicon=[LM.csv]', 'plain'];
  expect(names.map(labeller(names))).toEqual([names[0], names[1], 'Encoder alone']);
});
