import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { findMentionAt, findMentions } from '../../src/data/text/spans.js';

describe('findMentions', () => {
  it.each([
    ['Ford, not Fordham, beat Ford', 'Ford', '0-4 24-28'],
    ['Oxford hires from FORD', 'Ford', '18-22'],
    ['Apple sells no apple', 'Apple', '0-5'],
    ['Oxford grows', 'Ford', ''],
    ["Moody's cuts AT&T", 'AT&T', '13-17'],
    ['AT&T (T) and T&D', 'T', '6-7'],
    ["Ford's profit", 'Ford', '0-4'],
    ['Moody’s cuts', "Moody's", '0-7'],
    ['Tata\u00a0Steel falls', 'Tata Steel', '0-10'],
    ['Nestle\u0301 gains', 'Nestlé', '0-7'],
    ['Nestle\u0301 and Nestle', 'Nestle', '12-18'],
    ['🚀𠮷 Acme 🚀 Acme', 'Acme', '3-7 10-14'],
    ['İİ ACME', 'acme', '3-7'],
    ['今日*ST华泽跌停', '*st华泽', '2-7'],
    ['买入Apple股票', 'Apple', '2-7'],
    ['a𝐀 𝐀', '𝐀', '3-4'],
    ['看 好 白 鹤 能 源', '白鹤能源', '4-11'],
    ['看好白鹤能源', '白 鹤 能 源', '2-6'],
    ['白鹤Ａ跌停', '白鹤A', '0-3'],
    ['白鹤A跌停', '白鹤Ａ', '0-3'],
    ['哈哈哈', '哈哈', '0-2'],
  ])('in %j finds %j at %j', (text, name, expected) => {
    const { spans, repair } = findMentions(text, name);
    expect(spans.map(({ start, end }) => `${start}-${end}`).join(' ')).toBe(expected);
    expect(repair).toBeUndefined();
  });

  it('takes part of a word as a last resort, and says so', () => {
    expect(findMentions('Acmes profit', 'Acme')).toEqual({
      spans: [{ start: 0, end: 4 }],
      repair: '"Acme" is only part of a word',
      isPart: true,
    });
  });

  it('survives an article given as the name', () => {
    expect(findMentions('Acme', 'long words '.repeat(20_000))).toEqual({ spans: [] });
  });

  it('finds any name set off by spaces, and nothing but the name', () => {
    const anyText = fc.string({ unit: 'binary' });
    const names = anyText.filter((name) => /^\S+$/.test(name));
    const property = fc.property(anyText, names, anyText, (before, name, after) => {
      const text = `${before} ${name} ${after}`;
      const { spans } = findMentions(text, name);
      const start = [...before].length + 1;
      expect(spans).toContainEqual({ start, end: start + [...name].length });
      for (const span of spans) expect([...text].slice(span.start, span.end).join('')).toBe(name);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('findMentionAt', () => {
  it('trusts offsets that hold the name, in any case and inside a word', () => {
    expect(findMentionAt('Acme and ACMEs', 'Acme', { start: 9, end: 13 })).toEqual({
      spans: [{ start: 9, end: 13 }],
    });
  });

  it('moves other offsets to the nearest mention', () => {
    expect(findMentionAt('Acme sues Acme', 'Acme', { start: 8, end: 12 })).toEqual({
      spans: [{ start: 10, end: 14 }],
      repair: 'offsets 8-12 hold "s Ac", not "Acme"; moved to 10-14',
    });
  });

  it('mends an end that is past the text', () => {
    expect(findMentionAt('Buy Acme', 'Acme', { start: 4, end: 99 }).spans).toEqual([{ start: 4, end: 8 }]);
  });
});
