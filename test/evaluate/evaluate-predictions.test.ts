import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { evaluate } from '../../src/evaluate/evaluate.js';
import { evaluatePredictions } from '../../src/evaluate/evaluate-predictions.js';
import { predictToFile } from '../../src/infer/predict/predict-file.js';
import { STORED_ROWS, STORED_RUN } from '../fixtures/stored-run.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { RUNTIME, toyRows } from '../support/tiny.js';
import { expectRefusal } from '../train/toy.js';

const data = [
  { id: 1, text: 'Acme rose, Acme fell', entity: 'Acme', start: 0, end: 4, label: 'positive' },
  { id: 2, text: 'Acme rose, Acme fell', entity: 'Acme', start: 11, end: 15, label: 'negative' },
  { id: 3, text: 'Bolt rose', entity: 'Bolt', label: 'positive' },
  { id: 4, text: 'Echo fell', entity: 'Echo', label: 'negative' },
];
const answers = ['Bullish', 'NEG', 'positive', 'neutral'];
const echoed = data.map((row, at) => ({ ...row, prediction: answers[at] }));
const EXPECTED = {
  count: 4,
  accuracy: 0.75,
  macroF1: expect.closeTo((2 / 3 + 0 + 1) / 3, 12),
  crossEntropy: null,
  conflicting: { count: 2, accuracy: 1 },
};

test('rows with texts are joined in any order, and the true labels that they repeat are ignored', async () => {
  const property = fc.asyncProperty(fc.shuffledSubarray(echoed, { minLength: 4 }), async (predictions) => {
    expect(await evaluatePredictions({ data, predictions })).toMatchObject(EXPECTED);
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

test.each([
  ['a.txt', answers.join('\n'), {}],
  ['a.jsonl', answers.map((label) => JSON.stringify({ label, score: 0.9 })).join('\n'), {}],
  ['a.csv', 'id,y_pred\n1,2\n2,0\n3,2\n4,1\n', { labels: { 0: 'neg', 1: 'neu', 2: 'pos' } }],
  ['a.csv', 'label,tool\npos,pos\nneg,neg\npos,pos\nneg,neu\n', { predictionColumn: 'tool' }],
])('%s with %j is joined by order', async (name, content, options) => {
  const folder = scratchFolder();
  writeFiles(folder, { [name]: content });
  expect(await evaluatePredictions({ data, predictions: join(folder, name), ...options })).toMatchObject(
    EXPECTED,
  );
});

test('probabilities alone will do, and a text that is scored once answers for all its entities', async () => {
  const predictions = ['Echo fell', 'Bolt  rose ', data[0]!.text].map((text) => ({
    text,
    p_pos: 0.75,
    p_neg: 0.25,
  }));
  expect(await evaluatePredictions({ data, predictions })).toMatchObject({
    count: 4,
    accuracy: 0.5,
    crossEntropy: expect.closeTo(-Math.log(0.75 * 0.25) / 2, 12),
    calibrationError: 0.25,
  });
});

test.each([
  ['a missing row', echoed.slice(0, 3), /row 4: predictions has no prediction for this row \(1 of 4/],
  ['a second try', [...echoed, { ...echoed[3], prediction: 'negative' }], /row 5: rows has no row for this/],
  ['a stranger', [...echoed, { text: 'Zeta', entity: 'Zeta', prediction: 'pos' }], /row 5: rows has no row/],
  ['a blank', echoed.with(3, { ...echoed[3]!, prediction: '' }), /row 4: no prediction/],
  ['too few labels', answers.slice(1).map((label) => ({ label })), /3 predictions for the 4 rows/],
  ['ids out of order', echoed.map(({ id, prediction }) => ({ id, prediction })).reverse(), /id is 4, but 1/],
  ['an unknown label', answers.map(() => ({ label: 'LABEL_0' })), /"LABEL_0" is not among.*--labels/],
  ['two columns of labels', data.map((row, at) => ({ ...row, tool: answers[at] })), /"label", "tool"/],
  ['only the true labels', data.map((row) => ({ ...row, tool: 1 })), /may be a copy of the true labels/],
  ['logits', data.map(() => ({ positive: 3, negative: -1 })), /row 1: .*sum to 1/],
])('%s is refused', async (_, predictions, message) => {
  await expectRefusal(evaluatePredictions({ data, predictions }), message);
});

test.each(['jsonl', 'csv'])("predict's own .%s scores as evaluate does, on the same rows", async (format) => {
  const unseen = toyRows(30, 1).map((row, at) => (at % 5 ? row : { ...row, label: 'neutral' }));
  const rows = [STORED_ROWS[0]!, { text: 'Acme rose', entity: '404', label: 'neutral' }, ...unseen];
  const options = { ...RUNTIME, model: STORED_RUN, data: rows };
  const { out } = await predictToFile({ ...options, out: join(scratchFolder(), `scores.${format}`) });
  const own = await evaluate(options);
  expect(own.setAside).toEqual({ seen: 1, unusable: 1 });
  expect({ ...(await evaluatePredictions({ ...options, predictions: out })), ...RUNTIME }).toEqual({
    ...own,
    crossEntropy: expect.closeTo(own.crossEntropy, 5),
    calibrationError: expect.closeTo(own.calibrationError, 5),
  });
});
