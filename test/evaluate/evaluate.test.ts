import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Conflicts } from '../../src/evaluate/conflicts.js';
import { computeMetrics } from '../../src/evaluate/metrics.js';
import { evaluate } from '../../src/index.js';
import { fileSha256 } from '../../src/io/files.js';
import { STORED_RUN } from '../fixtures/stored-run.js';
import { countingModel } from '../infer/counting-model.js';
import { scratchFolder } from '../support/machine.js';
import { RUNTIME, toyRows, writeRows } from '../support/tiny.js';
import { expectRefusal, listener, trainToy } from '../train/toy.js';

test('texts that the run trained or validated on are set aside and counted, whatever their case or spacing', async () => {
  const [data, validation, unseen] = [toyRows(20), toyRows(5, 1), toyRows(10, 2)];
  const scoring = { ...RUNTIME, model: (await trainToy({ data, validation })).run };
  const seen = [...data, ...validation].map((row) => ({
    ...row,
    text: row.text.toUpperCase().replace(' ', '  '),
  }));
  const { notices, onEvent } = listener();

  const alone = await evaluate({ ...scoring, data: unseen });
  expect(alone).toMatchObject({ count: unseen.length, setAside: { seen: 0, unusable: 0 } });
  expect(await evaluate({ ...scoring, data: [...seen, ...unseen], onEvent })).toEqual({
    ...alone,
    setAside: { seen: seen.length, unusable: 0 },
  });
  expect(notices).toContain(
    `rows: set aside ${seen.length} rows whose texts the run trained or validated on`,
  );
  await expectRefusal(evaluate({ ...scoring, data: seen }), /nothing is left to score.*--include-seen/);
  expect((await evaluate({ ...scoring, data: seen, includeSeen: true })).count).toBe(seen.length);
});

test('scores worked by hand, for a model that knows the toy task', async () => {
  const data = [
    { text: 'Acme rose while Crane fell on 9-1', entity: 'Acme', label: 'Bullish' },
    { text: 'Acme rose while Crane fell on 9-1', entity: 'Crane', label: 'neutral' },
    { text: 'Bolt fell while Echo fell on 9-2', entity: 'Bolt', label: 'negative' },
    { text: 'Bolt fell while Echo fell on 9-2', entity: 'Echo', label: 'NEG' },
    { text: 'Bolt said on 9-3', entity: 'Bolt', label: 'neutral' },
    { text: 'Bolt said on 9-4', entity: '404', label: 'neutral' },
  ];
  expect(await evaluate({ ...RUNTIME, model: STORED_RUN, data })).toMatchObject({
    count: 5,
    accuracy: 0.8,
    macroF1: expect.closeTo((4 / 5 + 2 / 3 + 1) / 3, 12),
    confusion: [
      [2, 0, 0],
      [1, 1, 0],
      [0, 0, 1],
    ],
    conflicting: { count: 2, accuracy: 0.5 },
    setAside: { seen: 0, unusable: 1 },
  });
  expect((await evaluate({ ...RUNTIME, model: STORED_RUN, data: data.slice(2, 5) })).conflicting).toBeNull();
});

test.each([
  [
    { text: 'Acme rose', entity: 'Acme', label: 'great' },
    /row 1: the label "great".*negative, neutral, positive/,
  ],
  [{ text: 'Acme rose', entity: 'Acme' }, /no label column/],
  [{ text: 'Acme rose', label: 'positive' }, /no entity is named/],
])('%j is refused', async (row, message) => {
  await expectRefusal(evaluate({ ...RUNTIME, model: STORED_RUN, data: [row] }), message);
});

test("a text's rows conflict even when they are chunks apart, and notes are counted once", async () => {
  const text = 'Acme rose while Crane fell on 9-1';
  function* rows() {
    yield { text, entity: 'Acme', label: 'positive' };
    for (let row = 0; row < 5000; row++)
      yield { text: 'Bolt said on 9-3', entity: row % 1000 ? 'Bolt' : '404', label: 'neutral' };
    yield { text, entity: 'Crane', label: 'negative' };
  }
  const { notices, onEvent } = listener();
  expect(await evaluate({ ...RUNTIME, model: STORED_RUN, data: rows(), onEvent })).toMatchObject({
    count: 4997,
    conflicting: { count: 2, accuracy: 1 },
    setAside: { unusable: 5 },
  });
  expect(notices.filter((notice) => notice.includes('set aside'))).toEqual([
    expect.stringMatching(/^rows: set aside 5 rows \(row 2: .*…\)$/),
  ]);
});

test('the conflicting slice is that of a plain filter, for any labels and order', () => {
  const cases = fc.integer({ min: 2, max: 9 }).chain((size) => {
    const row = fc.tuple(fc.nat(30), fc.nat(size - 1), fc.nat(size - 1));
    return fc.tuple(
      fc.constant([...'abcdefghi'].slice(0, size)),
      fc.array(row, { maxLength: 60, size: 'max' }),
    );
  });
  const property = fc.property(cases, ([labels, rows]) => {
    const conflicts = new Conflicts(labels);
    for (const [text, truth, predicted] of rows) conflicts.add(`text ${text}`, truth, predicted);
    const outcomes = rows
      .filter(([text, truth]) => rows.some((other) => other[0] === text && other[1] !== truth))
      .map(([, truth, predicted]) => ({
        truth,
        probabilities: labels.map((_, at) => Number(at === predicted)),
      }));
    const { count, accuracy, macroF1 } = computeMetrics(labels, outcomes);
    expect(conflicts.slice()).toEqual(count === 0 ? null : { count, accuracy, macroF1 });
  });
  fc.assert(property, { seed: 1 });
});

test('a model that knows only its files refuses those, and says what it cannot know of others', async () => {
  const [data, other] = [1, 2].map((seed) =>
    writeRows(join(scratchFolder(), 'rows.jsonl'), toyRows(5, seed)),
  );
  const { model } = await countingModel({ seen: { files: [await fileSha256(data!)] } });
  await expectRefusal(
    evaluate({ model, data: data! }),
    /trained or validated on this very data.*--include-seen/,
  );
  expect((await evaluate({ model, data: data!, includeSeen: true })).count).toBe(toyRows(5, 1).length);
  const { notices, onEvent } = listener();
  await evaluate({ model, data: other!, onEvent });
  expect(notices).toEqual([expect.stringContaining('cannot tell which texts it has seen')]);
});
