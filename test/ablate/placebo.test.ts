import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { countWords, drawPlacebo } from '../../src/ablate/plan/placebo.js';
import { packageFile } from '../../src/base/paths.js';
import { seededRandom } from '../../src/base/random.js';
import { POLARITIES, readLexicons } from '../../src/data/lexicon/lexicon.js';
import { datasetFromRows } from '../../src/data/rows/dataset.js';
import type { Row } from '../../src/data/rows/example.js';
import { parseLines } from '../train/toy.js';

const examplesOf = (rows: Row[]) => datasetFromRows(rows, { labelled: false }).examples;

test('counts each text once, the longest entry first, and never a name', () => {
  const text = 'Best Buy: Profit warning after profit, after all';
  const lexicon = { positive: ['profit', 'best', 'soar'], negative: ['profit warning'], neutral: [] };
  expect(countWords(lexicon, examplesOf([0, 1].map(() => ({ text, entity: 'Best Buy' }))))).toEqual({
    real: [
      { word: 'profit warning', count: 1, polarity: 'negative' },
      { word: 'profit', count: 1, polarity: 'positive' },
    ],
    others: [
      { word: 'after', count: 2 },
      { word: 'all', count: 1 },
    ],
  });
});

test.each([
  ['en', (word: string) => `\\b${word}\\b`],
  ['zh', (word: string) => word],
])('on the %s demo set, other words cover as much as the real ones', async (language, pattern) => {
  const rows = parseLines<Row>(readFileSync(packageFile(`assets/demo-${language}.jsonl`), 'utf8'));
  const lexicon = await readLexicons([packageFile(`assets/lexicon-${language}.json`)]);
  const counts = countWords(lexicon, examplesOf(rows));
  // Counted again, by regular expression.
  const names = [...new Set(rows.map(({ entity }) => entity!))].sort((a, b) => b.length - a.length);
  const texts = [...new Set(rows.map(({ text }) => text))].join('\n');
  const corpus = names.reduce((text, entity) => text.replaceAll(entity, '_'), texts).toLowerCase();
  const occurrences = (words: string[]) => {
    const plain = words.filter((word) => /^[\p{L} -]+$/u.test(word)).sort((a, b) => b.length - a.length);
    return corpus.match(new RegExp(plain.map(pattern).join('|'), 'gu'))!.length;
  };

  const [placebo, other] = [0, 1].map((seed) => drawPlacebo(counts, seededRandom(seed)));
  expect(placebo).not.toEqual(other);
  const words = Object.values(placebo!).flat();
  expect(new Set([...words, ...Object.values(lexicon).flat()]).size).toBe(
    words.length + Object.values(lexicon).flat().length,
  );
  for (const polarity of POLARITIES) {
    expect(placebo![polarity].length).toBe(counts.real.filter((entry) => entry.polarity === polarity).length);
  }
  expect(Math.abs(occurrences(words) / occurrences(Object.values(lexicon).flat()) - 1)).toBeLessThan(0.1);
});
