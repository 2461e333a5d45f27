import { expect, test } from 'vitest';
import { predict, type ProgressEvent, type Row } from '../../src/index.js';
import { streamPredictions } from '../../src/infer/predict/predict.js';
import { STORED_RUN } from '../fixtures/stored-run.js';
import { RUNTIME, toyRows } from '../support/tiny.js';
import { listener, trainToy } from '../train/toy.js';

const predicted = (data: (Row & Record<string, unknown>)[], model = STORED_RUN) =>
  predict({ ...RUNTIME, model, data });

test('over several batches, each row keeps its place and its fields, and gets its own answer', async () => {
  // Sorted by entity, so that the rows of one text lie far apart.
  const rows = toyRows(200, 1).sort((a, b) => a.entity.localeCompare(b.entity));
  const data = rows.map((row, id) => ({ id, ...row, source: { tags: [id, null] } }));
  const predictions = await predicted(data);

  expect(predictions).toMatchObject(data.map((row) => ({ ...row, prediction: row.label })));
  expect(Object.keys(predictions[0]!).join()).toBe(
    'id,text,entity,label,source,prediction,probabilities,score',
  );
  for (const { probabilities, score } of predictions) {
    const { negative, neutral, positive } = probabilities!;
    expect(negative! + neutral! + positive!).toBeCloseTo(1, 5);
    expect(score).toBe(positive! - negative!);
  }
});

test('offsets choose one mention of a name', async () => {
  const text = 'Acme rose while Acme fell on 9-1';
  const [first, second] = await predicted([
    { text, entity: 'Acme', start: 0, end: 4 },
    { text, entity: 'Acme', start: 16, end: 20 },
  ]);
  expect([first!.prediction, second!.prediction]).toEqual(['positive', 'negative']);
});

test('a row that cannot be scored keeps its place and says why', async () => {
  const unscored = { prediction: null, probabilities: null, score: null };
  const data = [
    { text: 'Acme rose', entity: '404' },
    { text: 'Acme rose on 9-1', entity: 'Acme' },
    { text: ' ', entity: 'Acme' },
    { text: 'Acme \u0007 rose', entity: '\u0007' },
  ];
  expect(await predicted(data)).toEqual([
    { ...data[0], ...unscored, error: 'row 1: "404" is not in the text' },
    { ...data[1], prediction: 'positive', probabilities: expect.any(Object), score: expect.any(Number) },
    { ...data[2], ...unscored, error: 'row 3: the text is blank' },
    { ...data[3], ...unscored, error: 'row 4: the target has no character that the tokenizer reads' },
  ]);
  expect(await predicted(data.slice(0, 1))).toMatchObject([unscored]);
});

test('an input field named like a result is kept under another name', async () => {
  const [row] = await predicted([
    { text: 'Acme rose', entity: 'Acme', score: 1, input_score: 2, error: 'mine' },
  ]);
  expect(row).toMatchObject({ input_input_score: 1, input_score: 2, input_error: 'mine' });
  expect(row).not.toHaveProperty('error');
});

test.each([
  [['negative', 'positive'], 'number'],
  [['down', 'up'], 'null'],
  [['mixed', 'negative', 'positive'], 'null'],
])('with the labels %j, the score is %s', async (labels, kind) => {
  const data = toyRows(20).map((row, index) => ({ ...row, label: labels[index % labels.length]! }));
  const [row] = await predicted(data.slice(0, 1), (await trainToy({ data })).run);
  expect(Object.keys(row!.probabilities!)).toEqual(labels);
  expect(row!.score).toEqual(kind === 'null' ? null : expect.any(Number));
});

test('an abort stops it between batches', async () => {
  const stop = new AbortController();
  const onEvent = (event: ProgressEvent) =>
    void (event.type === 'progress' && stop.abort(new Error('enough')));
  const options = { ...RUNTIME, model: STORED_RUN, data: toyRows(200, 1), signal: stop.signal, onEvent };
  await expect(predict(options)).rejects.toThrow('enough');
});

test('a stream reads only a little ahead of its reader, and closes its input when the reader leaves', async () => {
  let [read, isClosed] = [0, false];
  function* endless() {
    try {
      for (;;) yield { id: read++, text: 'Acme rose', entity: read % 1000 ? 'Acme' : '404' };
    } finally {
      isClosed = true;
    }
  }
  const taken = [];
  for await (const { id, error } of streamPredictions({ ...RUNTIME, model: STORED_RUN, data: endless() })) {
    if (taken.push([id, error]) === 3000) break;
  }
  const errorAt = (row: number) => (row % 1000 ? undefined : `row ${row}: "404" is not in the text`);
  expect(taken).toEqual(Array.from({ length: 3000 }, (_, id) => [id, errorAt(id + 1)]));
  await expect.poll(() => isClosed).toBe(true);
  expect(read).toBeLessThan(10_000);
});

test('aliases give a row for each entity found, scored as if its mention had been named', async () => {
  const text = 'Crane fell while Acme rose on 9-1';
  const { notices, onEvent } = listener();
  const aliases = [{ name: 'ACM', aliases: ['Acme'] }, 'Crane', 'Bolt'];
  const data = [{ text: 'Nothing rose' }, { text, mentions: ['@desk'] }, { text: '' }];
  const [crane, acme] = await predicted(['Crane', 'Acme'].map((entity) => ({ text, entity })));
  const own = { input_mentions: ['@desk'] };
  expect(await predict({ ...RUNTIME, model: STORED_RUN, data, aliases, onEvent })).toEqual([
    { ...crane, ...own, mentions: [{ start: 0, end: 5 }] },
    { ...acme, ...own, entity: 'ACM', mentions: [{ start: 17, end: 21 }] },
    expect.objectContaining({ error: 'row 3: the text is blank' }),
  ]);
  expect(notices).toContain('Found 2 entities in 2 texts; 1 texts name none and give no row');
});
