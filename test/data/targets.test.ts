import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { wantedAttention } from '../../src/data/batch/loss-targets.js';
import { categoriesFor, toTargets, windowsOf } from '../../src/data/batch/targets.js';
import type { Lexicon } from '../../src/data/lexicon/lexicon.js';
import { Matcher } from '../../src/data/lexicon/matching.js';
import { datasetFromRows } from '../../src/data/rows/dataset.js';
import type { Row } from '../../src/data/rows/example.js';
import { Tokenizer } from '../../src/data/tokenizer/tokenizer.js';
import { scratchFolder } from '../support/machine.js';
import { writeTinyEncoder } from '../support/tiny.js';

const LEXICON = {
  positive: ['profit', 'gain', 'best', 'gained'],
  negative: ['profit warning', '📉'],
  neutral: ['flat'],
};

async function prepare(rows: Row[], maxLength = 64, lexicon: Lexicon = LEXICON) {
  const tokenizer = Tokenizer.fromFile(join(writeTinyEncoder(scratchFolder()), 'tokenizer.json'));
  const matcher = await Matcher.build(lexicon, tokenizer);
  const { examples } = datasetFromRows(rows, { labelled: false });
  const vocabulary = Object.keys(JSON.parse(tokenizer.json).model.vocab).sort();
  const ids: Record<string, number> = JSON.parse(tokenizer.json).model.vocab;
  const spell = (tokens: number[]) =>
    tokens.map((id) => vocabulary.find((word) => ids[word] === id)).join(' ');
  return { targets: await toTargets(examples, { tokenizer, matcher, maxLength }), matcher, tokenizer, spell };
}

/** A character a token: other, positive, negative, neutral, entity. */
const drawn = (categories: Uint8Array) => [...categories].map((category) => '.+-=E'[category]).join('');

describe('categories', () => {
  test.each([
    ['the longest entry wins', 'Acme profit warning, flat profit', 'Acme', '.E--.=+.'],
    ['only whole words match', 'Acme gains, gained', 'Acme', '.E...++.'],
    ['a name is no sentiment', 'Best Buy gain', 'Best Buy', '.EE+.'],
    ['only the target is marked', 'Acme and Bolt and Acme', 'Acme', '.E...E.'],
    ['offsets count code points', '📉📉 Acme', 'Acme', '..E.'],
    ['a whole text keeps its dictionary words', 'Acme gain', undefined, 'EE+E'],
  ])('%s', async (_, text, entity, expected) => {
    const { targets } = await prepare([entity ? { text, entity } : { text }]);
    expect(drawn(categoriesFor(targets[0]))).toBe(expected);
  });

  test('an entry that the tokenizer cannot read is dropped and counted', async () => {
    expect((await prepare([{ text: 'a' }])).matcher.dropped).toEqual(['📉']);
  });

  test('matching on token ids agrees with a search over words', async () => {
    const entries = {
      positive: ['gain', 'gains', 'a b'],
      negative: ['b c d', 'gain cut'],
      neutral: ['b', 'c d'],
    };
    const { matcher, tokenizer } = await prepare([{ text: 'a' }], 64, entries);
    const pieces = (words: string[]) =>
      words.length + words.filter((word) => ['gains', 'ab'].includes(word)).length;
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.constantFrom('a', 'b', 'c', 'd', 'ab', 'gain', 'gains', 'cut')),
        async (words) => {
          const found = words.flatMap((_, start) =>
            Object.values(entries).flatMap((list, kind) =>
              list
                .map((entry) => entry.split(' '))
                .filter((entry) => entry.every((word, offset) => words[start + offset] === word))
                .map((entry) => ({
                  start,
                  end: start + entry.length,
                  length: pieces(entry),
                  mark: '+-='[kind],
                })),
            ),
          );
          const marks = words.map((word, place) => {
            const [owner] = found
              .filter(({ start, end }) => start <= place && place < end)
              .sort((a, b) => b.length - a.length);
            return (owner?.mark ?? '.').repeat(pieces([word]));
          });
          const [{ ids }] = await tokenizer.tokenize([words.join(' ')]);
          expect(drawn(matcher.match(ids).categories)).toBe(`.${marks.join('')}.`);
        },
      ),
      { seed: 1 },
    );
  });
});

test('the wanted attention gives each match equal mass, or each matched token 1', async () => {
  const { targets } = await prepare([
    { text: 'Acme gained flat', entity: 'Acme' },
    { text: 'Acme said', entity: 'Acme' },
  ]);
  expect([...wantedAttention(targets[0], 'normalized')!]).toEqual([0, 0, 0.25, 0.25, 0.5, 0]);
  expect([...wantedAttention(targets[0], 'binary')!]).toEqual([0, 0, 1, 1, 1, 0]);
  expect(wantedAttention(targets[1], 'normalized')).toBeUndefined();
  expect([...wantedAttention(targets[1], 'binary')!]).toEqual([0, 0, 0, 0]);
});

test('a long text gives each entity a window around it, and a short one is shared', async () => {
  const text = 'Acme b c d e f g Bolt h i j k l m Echo';
  const rows = ['Acme', 'Bolt', 'Echo'].map((entity) => ({ text, entity }));
  const { targets, spell } = await prepare(rows, 7);
  expect(targets.map(({ passage, tokens }) => [spell(passage.ids), tokens])).toEqual([
    ['[CLS] acme b c d e [SEP]', [1]],
    ['[CLS] f g bolt h i [SEP]', [3]],
    ['[CLS] j k l m echo [SEP]', [5]],
  ]);
  expect(new Set((await prepare(rows)).targets.map(({ passage }) => passage)).size).toBe(1);
});

test('every mention has a window, mentions share an equal one, and a whole text is read to its end', async () => {
  const text = 'Acme Acme b c d e f g Acme h i j k l m';
  const windowsFor = async (row: Row) => {
    const { targets, spell } = await prepare([row], 7);
    return windowsOf(targets[0]).map(({ passage, tokens }) => [spell(passage.ids.slice(1, -1)), tokens]);
  };
  expect(await windowsFor({ text, entity: 'Acme' })).toEqual([
    ['acme acme b c d', [1, 2]],
    ['f g acme h i', [3]],
  ]);
  expect(await windowsFor({ text, entity: 'Acme', start: 22, end: 26 })).toEqual([['f g acme h i', [3]]]);
  expect((await windowsFor({ text: `${text} n` })).map(([words]) => words)).toEqual([
    'acme acme b c d',
    'e f g acme h',
    'i j k l m',
    'j k l m n',
  ]);
});

test('a literal [SEP] is text', async () => {
  const { targets, spell } = await prepare([{ text: 'Acme [SEP]', entity: 'Acme' }]);
  expect(spell(targets[0].passage.ids)).toBe('[CLS] acme [ s ##e ##p ] [SEP]');
});
