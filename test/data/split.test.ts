import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { seededRandom, shuffled } from '../../src/base/random.js';
import type { Example } from '../../src/data/rows/example.js';
import { labelOrder } from '../../src/data/rows/labels.js';
import { splitByText, splitData } from '../../src/data/split.js';
import { BY_SPELLING, textKey } from '../../src/data/text/same-text.js';
import { InputError } from '../../src/errors.js';
import { scratchFolder } from './files.js';

const example = (text: string, label: string): Example => ({ text, label, spans: [{ start: 0, end: 1 }] });
const many = (count: number, ...labels: string[]): Example[] =>
  Array.from({ length: count }, (_, n) =>
    labels.map((label) => example(`${labels.join()} ${n}`, label)),
  ).flat();
const keysOf = (rows: Example[]): Set<string> => new Set(rows.map(({ text }) => textKey(text)));

describe('splitByText', () => {
  it('gives each part its share of each label, and of the texts that mix labels', () => {
    const parts = splitByText([...many(100, 'a'), ...many(20, 'b'), ...many(10, 'a', 'b')], [70, 10, 20], 0);
    const count = (test: (row: Example) => boolean): number[] =>
      parts.map((rows) => rows.filter(test).length);
    expect(count(({ label }) => label === 'a')).toEqual([77, 11, 22]);
    expect(count(({ label }) => label === 'b')).toEqual([21, 3, 6]);
    expect(count(({ text }) => text.startsWith('a,b'))).toEqual([14, 2, 4]);
  });

  // Published scores depend on the split, so it must not drift from one release to the next.
  it('is fixed by the seed', () => {
    const held = (seed: number): string[] =>
      splitByText(many(10, 'a'), [8, 2], seed)[1]!.map(({ text }) => text);
    expect([held(0), held(1)]).toMatchInlineSnapshot(`
      [
        [
          "a 8",
          "a 9",
        ],
        [
          "a 7",
          "a 9",
        ],
      ]
    `);
  });

  it('moves a few copies to their earliest part, and no other row', () => {
    const rows = many(500, 'a');
    const copies = rows.slice(0, 6).map(({ text }) => example(`${text}. https://a.example/x`, 'a'));
    const before = splitByText([...rows, ...copies], [70, 10, 20], 0, BY_SPELLING);
    const after = splitByText([...rows, ...copies], [70, 10, 20], 0);
    const partIn = (parts: Example[][], row: Example) => parts.findIndex((part) => part.includes(row));
    expect(after).not.toEqual(before);
    for (const row of rows.slice(6)) expect(partIn(after, row)).toBe(partIn(before, row));
    copies.forEach((copy, at) => {
      const earliest = Math.min(partIn(before, copy), partIn(before, rows[at]));
      expect([partIn(after, copy), partIn(after, rows[at])]).toEqual([earliest, earliest]);
    });
  });

  it('keeps the shares when every text has copies', () => {
    const rows = many(100, 'a').flatMap(({ text }) => ['', '.', '!'].map((end) => example(text + end, 'a')));
    expect(splitByText(rows, [70, 10, 20], 0).map(({ length }) => length)).toEqual([210, 30, 60]);
  });

  it('leaves a part with no share empty, and refuses shares that make no sense', () => {
    expect(splitByText(many(4, 'a'), [1, 0, 1], 0).map((rows) => rows.length)).toEqual([2, 0, 2]);
    for (const shares of [[], [0, 1], [1, -1], [1, NaN]])
      expect(() => splitByText([], shares, 0)).toThrow(InputError);
  });

  it('keeps its promises for any rows', () => {
    const row = fc
      .tuple(
        fc.constantFrom('t', 'T ', ' t', '“t”', 'https://a.example/b t'),
        fc.nat(25),
        fc.constantFrom('a', 'a', 'b', 'c'),
      )
      .map(([prefix, n, label]) => example(prefix + n, label));
    const anyShares = fc.array(fc.integer({ min: 1, max: 90 }), { minLength: 2, maxLength: 4 });
    const property = fc.property(
      fc.array(row, { maxLength: 40 }),
      anyShares,
      fc.nat(),
      (rows, shares, seed) => {
        const parts = splitByText(rows, shares, seed);
        expect(parts.flat()).toHaveLength(rows.length);
        for (const part of parts)
          expect(part).toEqual(rows.filter(({ text }) => keysOf(part).has(textKey(text))));
        expect(labelOrder(parts[0]!)).toEqual(labelOrder(rows));
        if (keysOf(rows).size >= labelOrder(rows).length + shares.length - 1)
          expect(parts).not.toContainEqual([]);
        const rescaled = shares.map((share) => share / 100);
        expect(splitByText(shuffled(rows, seededRandom(seed)), rescaled, seed).map(keysOf)).toEqual(
          parts.map(keysOf),
        );
      },
    );
    fc.assert(property, { seed: 1, numRuns: 200 });
  });
});

describe('splitData', () => {
  const { folder, write } = scratchFolder();
  const lines = Array.from({ length: 10 }, (_, n) => `${n},Acme ${n},Acme,Pos`);
  const clean = write('clean.csv', ['id,text,entity,label', ...lines].join('\n'));
  const flawed = write('flawed.csv', ['id,text,entity,label', ...lines, '10,Acme,404,Pos'].join('\n'));

  it('writes canonical rows, and notes on the others', async () => {
    const out = join(folder, 'new', 'parts');
    const events: unknown[] = [];
    const { files, ...counts } = await splitData({
      data: flawed,
      out,
      onEvent: (event) => events.push(event),
    });
    expect(counts).toEqual({
      counts: { train: 7, validation: 1, test: 2 },
      setAside: 1,
      mended: 0,
      unnamed: 0,
    });
    expect(readFileSync(files.validation, 'utf8')).toMatch(
      /^{"text":"Acme \d","entity":"Acme","label":"positive","id":"\d"}\n$/,
    );
    expect(JSON.parse(readFileSync(files.notes!, 'utf8'))).toEqual({
      place: 'line 12',
      action: 'set aside',
      cause: '"404" is not in the text',
      fields: { id: '10', text: 'Acme', entity: '404', label: 'Pos' },
    });
    expect(events).toEqual([
      { type: 'notice', message: `${flawed}: set aside 1 row (line 12: "404" is not in the text)` },
    ]);
  });

  it('overwrites only when asked, never its input, and leaves no stale notes', async () => {
    const out = join(folder, 'again');
    const { files } = await splitData({ data: flawed, out });
    await expect(splitData({ data: clean, out })).rejects.toThrow('train.jsonl already exists.');
    await expect(splitData({ data: files.test, out, shares: [1, 1, 0], overwrite: true })).rejects.toThrow(
      'test.jsonl: it is the input.',
    );
    expect(readdirSync(out)).toContain('notes.jsonl');
    await splitData({ data: clean, out, overwrite: true });
    expect(readdirSync(out)).not.toContain('notes.jsonl');
  });

  it('refuses too few texts, and a file in place of the folder', async () => {
    const data = write('three.csv', 'text,label\nA,pos\nB,neg\nC,neu');
    await expect(splitData({ data, out: join(folder, 'few') })).rejects.toThrow('too few different texts');
    await expect(splitData({ data: clean, out: data })).rejects.toThrow(/Cannot write to .*three.csv/);
  });
});
