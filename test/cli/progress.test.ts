import { expect, test } from 'vitest';
import { progressLine } from '../../src/cli/progress.js';

const training = { type: 'progress', task: 'Training', total: 100, unit: 'steps' } as const;

test.each([
  ['at the start', 0, 0, 0, '[........................] 0/100 steps'],
  ['a quarter in', 25, 25, 30, '[######..................] 25/100 steps, 1:30 left'],
  ['with hours to go', 1, 1, 37, '[........................] 1/100 steps, 1:01:03 left'],
  ['when resumed at 40', 50, 10, 20, '[############............] 50/100 steps, 1:40 left'],
  ['at the end', 100, 100, 59.6, '[########################] 100/100 steps, 1:00 in all'],
])('the line %s', (_, done, advanced, seconds, line) => {
  expect(progressLine({ ...training, done }, advanced, seconds * 1000)).toBe(`Training ${line}`);
});

test('bytes are shown as megabytes, and the detail comes last', () => {
  const event = {
    ...training,
    task: 'Fetching',
    unit: 'bytes',
    done: 110e6,
    total: 440e6,
    detail: 'weights',
  };
  expect(progressLine(event, 110e6, 2000)).toBe(
    'Fetching [######..................] 110/440 MB, 0:06 left, weights',
  );
});

test('a stream of unknown length has a rate in place of a bar', () => {
  const event = { ...training, task: 'Scoring', unit: 'entities', done: 900, total: Infinity };
  expect(progressLine(event, 800, 2000)).toBe('Scoring: 900 entities, 400 a second');
});

test('a stream that knows its share gives the time left', () => {
  const event = { type: 'progress', task: 'Scoring', done: 600, total: Infinity, unit: 'entities' } as const;
  expect(progressLine({ ...event, share: 0.25 }, 600, 60_000)).toBe(
    'Scoring: 600 entities, 10 a second, about 3:00 left',
  );
});
