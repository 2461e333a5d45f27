// Clauses, and texts joined for training, among the tokens of each family of tokenizer.
import fc from 'fast-check';
import { beforeEach, describe, expect, test } from 'vitest';
import { clauseOf } from '../../src/data/batch/clauses.js';
import { joinTexts } from '../../src/data/batch/join.js';
import { wantedAttention } from '../../src/data/batch/loss-targets.js';
import { type Target, toTargets } from '../../src/data/batch/targets.js';
import { Matcher } from '../../src/data/lexicon/matching.js';
import { readEncoderTokenizer } from '../../src/data/tokenizer/encoder-tokenizer.js';
import type { Tokenizer } from '../../src/data/tokenizer/tokenizer.js';
import { configSchema } from '../../src/run/config.js';
import { Batches } from '../../src/train/batches.js';
import { epochsFor, validationInterval } from '../../src/train/schedule.js';
import { scratchFolder } from '../support/machine.js';
import { TOKENIZER_KINDS, writeTokenizer } from '../support/tokenizers.js';

const LEXICON = { positive: ['gain', 'rose'], negative: ['fell', 'profit warning'], neutral: [] };

describe.each(TOKENIZER_KINDS)('%s', (kind) => {
  let tokenizer: Tokenizer;
  let matcher: Matcher;
  beforeEach(async () => {
    tokenizer ??= await readEncoderTokenizer(writeTokenizer(scratchFolder(), kind));
    matcher ??= await Matcher.build(LEXICON, tokenizer);
  });
  function read(rows: [text: string, entity?: string][], separate = false) {
    const examples = rows.map(([text, entity]) => {
      const start = entity ? text.indexOf(entity) : 0;
      return { text, entity, label: text, spans: [{ start, end: start + (entity ?? text).length }] };
    });
    return toTargets(examples as never[], { tokenizer, matcher, maxLength: 256, separate });
  }
  const lettersOf = ({ passage }: Target, isKept: ArrayLike<number>) =>
    passage.ids
      .map((id, token) =>
        isKept[token] && token > 0 && token < isKept.length - 1 ? tokenizer.pieces[id] : '',
      )
      .join('')
      .replace(/[Ġ▁#]/g, '')
      .toLowerCase();

  test.each([
    ['Acme rose, Bolt fell', 'Acme', 'acmerose'],
    ['Acme rose, Bolt fell', 'Bolt', 'boltfell'],
    ['Acme rose 3.5 and 1,000; Bolt fell', 'Acme', 'acmerose3.5and1,000'],
    ['Acme rose in u.s. bar. Bolt fell', 'Acme', 'acmeroseinu.s.bar'],
    ['Acme, the bar, rose', 'Acme', 'acme,thebar'],
  ])('in "%s", the clause of %s', async (text, entity, letters) => {
    const [target] = await read([[text, entity]]);
    expect(lettersOf(target, clauseOf(target))).toBe(letters);
  });

  test("the clause target asks for no other entity's words", async () => {
    const text = 'Acme rose, Bolt fell; ford said';
    const targets = await read(['Acme', 'Bolt', 'ford'].map((entity) => [text, entity]));
    const wanted = targets.map((target) => wantedAttention(target, 'clause'));
    expect(wanted.map((row, at) => row && lettersOf(targets[at], row))).toEqual(['rose', 'fell', undefined]);
  });

  test('joined tokens are those of the joined text', async () => {
    const words = fc.array(fc.constantFrom('gain', 'fell', 'profit warning', 'the'), { minLength: 1 });
    await fc.assert(
      fc.asyncProperty(words, words, fc.constantFrom('', '.'), async (a, b, stop) => {
        const [first, second] = [`Acme ${a.join(' ')}`, `Bolt ${b.join(' ')}`];
        const [head, tail] = await read([
          [first + stop, 'Acme'],
          [second, 'Bolt'],
        ]);
        const expected = await read(['Acme', 'Bolt'].map((entity) => [`${first}; ${second}`, entity]));
        const joined = joinTexts([head], [tail], tokenizer.pieces.indexOf(';'), false);
        const parts = ({ passage: { ids, categories }, tokens }: Target) => ({ ids, categories, tokens });
        expect(joined.map(parts)).toEqual(expected.map(parts));
        for (const at of [0, 1])
          expect(wantedAttention(joined[at], 'normalized')).toEqual(
            wantedAttention(expected[at], 'normalized'),
          );
      }),
      { seed: 1, numRuns: 20 },
    );
  });

  test.each([false, true])(
    'an epoch has each row once, and joins no whole text (separate: %s)',
    async (separate) => {
      const rows = Array.from({ length: 40 }, (_, row): [string, string?] => [
        `Acme rose, ox ${row}`,
        row < 30 ? 'Acme' : undefined,
      ]);
      const targets = await read(rows, separate);
      const config = configSchema.parse({
        train: { join: 1 },
        model: { entityPass: separate ? 'separate' : 'shared' },
      });
      const epochs = [0, 1].map((epoch) => new Batches(targets, 40, 0, config).at(epoch));
      for (const batch of epochs) {
        expect(batch.map(({ example }) => example.text).sort()).toEqual(rows.map(([text]) => text).sort());
        expect(batch.filter((target) => targets.includes(target))).toHaveLength(10);
        expect(new Set(batch.map(({ passage }) => passage.ids)).size).toBe(25);
        expect(new Set(batch.map(({ passage }) => passage)).size).toBe(separate ? 40 : 25);
      }
      expect(epochs[0].map(({ passage }) => passage.ids)).not.toEqual(
        epochs[1].map(({ passage }) => passage.ids),
      );
    },
  );
});

test('fewer rows get more epochs, and fewer steps', () => {
  expect([10, 200, 1500, 10_000, 20_000, 1e6].map(epochsFor)).toEqual([30, 20, 7, 3, 2, 2]);
});

test('a few validation rows choose no epoch, unless the user has set the length or the interval', () => {
  const interval = (rows: number, train = {}) =>
    validationInterval(configSchema.parse({ train }).train, rows, 7, 140);
  expect([
    interval(99),
    interval(100),
    interval(20, { epochs: 20 }),
    interval(20, { validateEvery: 3 }),
  ]).toEqual([140, 7, 7, 3]);
});
