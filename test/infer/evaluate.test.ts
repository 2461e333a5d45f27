import { expect, test } from 'vitest';
import { evaluate } from '../../src/index.js';
import { STORED_RUN } from '../fixtures/stored-run.js';
import { RUNTIME, toyRows } from '../support/tiny.js';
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
    { text: 'Bolt said on 9-4', entity: 'Zeta', label: 'neutral' },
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
