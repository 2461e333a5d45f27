import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readLexicons } from '../../src/data/lexicon.js';
import { InputError } from '../../src/errors.js';
import { scratchFolder, writeFiles } from '../support/machine.js';

async function read(files: Record<string, string>) {
  const folder = scratchFolder();
  writeFiles(folder, files);
  return readLexicons(Object.keys(files).map((name) => join(folder, name)));
}

test('the later of two dictionaries wins, and NULL and FALSE are words', async () => {
  expect(
    await read({ 'a.json': '\uFEFF{"positive": ["Gain", "cut"]}', 'b.yaml': 'negative: [CUT, NULL, FALSE]' }),
  ).toEqual({
    positive: ['gain'],
    negative: ['cut', 'null', 'false'],
    neutral: [],
  });
});

test.each([
  ['{"positive": ["up"], "negative": ["Up"]}', /a\.json: "Up" is both positive and negative/],
  ['{"postive": ["up"]}', /a\.json: .*lists of words under "positive"/],
  ['{}', /a\.json: it has no words/],
])('%s is refused', async (content, message) => {
  await expect(read({ 'a.json': content })).rejects.toThrow(InputError);
  await expect(read({ 'a.json': content })).rejects.toThrow(message);
});

test('the built-in dictionary has all three categories', async () => {
  const { positive, negative, neutral } = await readLexicons(['builtin']);
  expect([
    positive.includes('surged'),
    negative.includes('profit warning'),
    neutral.includes('unchanged'),
  ]).toEqual([true, true, true]);
});
