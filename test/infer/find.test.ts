import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { seededRandom, shuffled } from '../../src/base/random.js';
import { NameFinder } from '../../src/data/entities/name-finder.js';
import { evaluate, exportModel, predict, predictToFile, selectData, train } from '../../src/index.js';
import { decodeNames } from '../../src/infer/find/decode.js';
import { byName } from '../../src/infer/find/naming.js';
import { STORED_RUN } from '../fixtures/stored-run.js';
import { scratchFolder } from '../support/machine.js';
import { RUNTIME, toyRows, writeRows, writeTinyEncoder } from '../support/tiny.js';
import { expectClose } from '../support/trainer.js';
import { expectRefusal, listener, parseLines, trainToy } from '../train/toy.js';

test('decoding gives the likeliest of all well-formed taggings', () => {
  const token = fc.record({
    scores: fc.array(fc.integer({ min: -50, max: 0 }), { minLength: 5, maxLength: 5 }),
    continues: fc.boolean(),
  });
  fc.assert(
    fc.property(fc.array(token, { maxLength: 5 }), (tokens) => {
      const continues = (at: number) => at > 0 && (tokens[at]?.continues ?? false);
      const isWellFormed = (tags: string) =>
        /^(0|4|12*3)*$/.test(tags) &&
        [...tags].every(
          (tag, at) => !('14'.includes(tag) && continues(at)) && !('34'.includes(tag) && continues(at + 1)),
        );
      const total = (tags: string) =>
        tokens.reduce((sum, { scores }, at) => sum + scores[Number(tags[at])]!, 0);
      const all = tokens.reduce(
        (starts) => starts.flatMap((start) => [...'01234'].map((tag) => start + tag)),
        [''],
      );
      const found = tokens.map(() => 0);
      for (const [first, last] of decodeNames(
        Float32Array.from(tokens.flatMap(({ scores }) => scores)),
        continues,
      )) {
        found.fill(2, first, last);
        [found[first], found[last]] = first === last ? [4, 4] : [1, 3];
      }
      expect(isWellFormed(found.join(''))).toBe(true);
      expect(total(found.join(''))).toBe(Math.max(...all.filter(isWellFormed).map(total)));
    }),
    { seed: 1, numRuns: 150 },
  );
});

test('a found name takes the listed one from which it differs by no more than case and a legal suffix', () => {
  const names = ['Tata Steel', 'Tata', 'Tata Ltd', 'Zeta Inc', 'ZETA', 'Lowe', 'Bolt', 'Bolt Air'];
  const text = names.join(' | ');
  const mentions = [...text.matchAll(/\w[\w ]*\w/g)].map(({ 0: name, index }) => ({
    name,
    start: index,
    end: index + name.length,
  }));
  const finder = new NameFinder([
    { name: 'TATA', aliases: ['Tata'] },
    { name: 'LOW', aliases: ["Lowe's Inc"] },
    { name: 'BA', aliases: ['Bolt', 'Bolt Air'] },
    { name: 'BM', aliases: ['Bolt', 'Bolt Motors'] },
  ]);
  expect(byName(mentions, text, finder).map(({ name, spans }) => `${name} ${spans.length}`)).toEqual([
    'Tata Steel 1',
    'TATA 2',
    'Zeta Inc 2',
    'LOW 1',
    'BA 2',
  ]);
});

const folder = mkdtempSync(join(tmpdir(), 'bert-dca-'));
afterAll(() => rmSync(folder, { recursive: true }));
/** The firms stand anywhere, and some texts are longer than a window. */
function rowsOf(texts: number, seed: number, most = 4) {
  const random = seededRandom('find', seed);
  const pick = <Item>(items: Item[]) => shuffled(items, random)[0]!;
  return Array.from({ length: texts }, (_, number) => {
    const firms = shuffled(['Acme', 'Bolt', 'Crane', 'Delta', 'Best Buy'], random).slice(
      0,
      1 + (number % most),
    );
    const clauses = firms.map(
      (entity) =>
        `${pick(['', '', '📉 ', 'rose ', 'the sales of '])}${entity} ${pick(['rose', 'fell', 'said on 1'])}`,
    );
    const text = `${clauses.join(' while ')} on ${seed}-${number}`;
    return firms.map((entity, at) => ({
      text,
      entity,
      label: clauses[at]!.endsWith('rose')
        ? 'positive'
        : clauses[at]!.endsWith('fell')
          ? 'negative'
          : 'neutral',
    }));
  }).flat();
}
const { run } = await train({
  ...{
    ...RUNTIME,
    data: rowsOf(150, 0),
    encoder: writeTinyEncoder(join(folder, 'tiny')),
    out: join(folder, 'run'),
  },
  set: {
    data: { maxLength: 16, validationShare: 0 },
    'model.gruSize': 8,
    'loss.tagging': 0.25,
    train: {
      maxSteps: 120,
      learningRate: 0.005,
      headLearningRate: 0.02,
      taggerLearningRate: 0.02,
      report: false,
    },
  },
});
const { bundle } = await exportModel({ run, out: join(folder, 'bundle'), backend: RUNTIME.backend });

describe.each(Object.entries({ run, bundle }))('finding entities with a %s', (_, model) => {
  const options = { ...RUNTIME, model, findEntities: true };

  test('lets data select pick among them', async () => {
    const data = [{ text: 'Bolt fell' }, { text: 'rose on 1-2' }];
    const { tasks } = await selectData({ ...options, data, count: 2 });
    expect(tasks).toMatchObject([{ data: { entity: 'Bolt', shown: '⟦Bolt⟧ fell' } }]);
  });

  test('gives each a row in order, scored as if it had been named', async () => {
    const { notices, onEvent } = listener();
    const text = '📉 Acme rose while Best Buy fell while Acme said';
    const data = [
      { text, id: 1 },
      { text: 'rose on 1-2', id: 2 },
      { text: 'Акции выросли', id: 3 },
      { text: 'Bolt rose while Crane fell', entity: 'Crane', id: 4 },
      { text: '', id: 5 },
      { text: 'Bolt fell', id: 6 },
    ];
    const rows = await predict({ ...options, data, onEvent });
    expect(rows).toMatchObject([
      {
        id: 1,
        entity: 'Acme',
        mentions: [
          { start: 2, end: 6 },
          { start: 38, end: 42 },
        ],
      },
      { id: 1, entity: 'Best Buy', mentions: [{ start: 18, end: 26 }] },
      { id: 3, error: expect.stringContaining('cannot read') },
      { id: 4, entity: 'Crane' },
      { id: 5, error: expect.stringContaining('row 5') },
      { id: 6, entity: 'Bolt' },
    ]);
    expect(notices).toContainEqual(expect.stringContaining('no entity in 1 text'));
    const named = await predict({
      ...RUNTIME,
      model,
      data: ['Acme', 'Best Buy'].map((entity) => ({ text, entity })),
    });
    const values = (own: typeof rows) => own.flatMap(({ probabilities }) => Object.values(probabilities!));
    expectClose(values(rows.slice(0, 2)), values(named), 1e-5);
  });

  test('finds every mention of a long text once, wherever its windows end', async () => {
    const text = Array.from(
      { length: 60 },
      (_, at) => ['Acme rose', 'Best Buy fell', 'Delta said on 1'][at % 3],
    ).join(' while ');
    const places = (name: string) =>
      [...text.matchAll(new RegExp(name, 'g'))].map(({ index }) => ({
        start: index,
        end: index + name.length,
      }));
    expect(await predict({ ...options, data: [{ text }] })).toMatchObject(
      ['Acme', 'Best Buy', 'Delta'].map((entity) => ({ entity, mentions: places(entity) })),
    );
  });

  test('scores span and label together, and a text once', async () => {
    const [first, second] = ['Acme rose while Best Buy fell on 9-1', 'Bolt fell while Crane rose on 9-2'];
    const label = async (text: string, entity: string) =>
      (await predict({ ...RUNTIME, model, data: [{ text, entity }] }))[0]!.prediction!;
    const right = { text: first, entity: 'Acme', label: await label(first, 'Acme') };
    const wrongLabel = {
      text: second,
      entity: 'Bolt',
      label: (await label(second, 'Bolt')) === 'neutral' ? 'positive' : 'neutral',
    };
    const data = [right, wrongLabel, { text: first, entity: 'Buy', label: 'negative' }, right];
    expect(await evaluate({ ...options, data })).toMatchObject({
      count: 4,
      endToEndF1: 2 / 7,
      endToEnd: { precision: 1 / 4, recall: 1 / 3, spanF1: 4 / 7, found: 4, marked: 3 },
    });
  });
});

test('a file of several chunks gets canonical names, alike from one process and from workers', async () => {
  const scratch = scratchFolder();
  const rows = rowsOf(2100, 5, 1);
  const data = writeRows(
    join(scratch, 'news.jsonl'),
    [...new Set(rows.map(({ text }) => text))].map((text) => ({ text })),
  );
  const options = {
    ...RUNTIME,
    model: bundle,
    data,
    findEntities: true,
    aliases: [{ name: 'BBY', aliases: ['Best Buy'] }],
  };
  const [alone, shared] = [join(scratch, 'alone.jsonl'), join(scratch, 'shared.jsonl')];
  await predictToFile({ ...options, out: alone });
  for (const index of [1, 0]) await predictToFile({ ...options, out: shared, shard: { index, count: 2 } });
  const written = readFileSync(alone, 'utf8');
  expect(parseLines(written).map(({ entity }) => entity)).toEqual(
    rows.map(({ entity }) => entity.replace('Best Buy', 'BBY')),
  );
  expect(readFileSync(shared, 'utf8')).toBe(written);
});

test('a model with no tagger says so, and a run gains one through --init', async () => {
  const options = { ...RUNTIME, data: toyRows(2, 9), findEntities: true };
  for (const model of [STORED_RUN, packageFile('test/fixtures/bundle-format-1')]) {
    await expectRefusal(predict({ ...options, model }), /cannot find entities, as it was trained before/);
    await expectRefusal(evaluate({ ...options, model }), /cannot find entities/);
  }
  const separate = await trainToy({ set: { 'model.entityPass': 'separate' } });
  await expectRefusal(predict({ ...options, model: separate.run }), /model.entityPass=shared/);
  const { run: model } = await trainToy({ init: STORED_RUN });
  expect((await evaluate({ ...options, model })).endToEnd!.marked).toBe(options.data.length);
});
