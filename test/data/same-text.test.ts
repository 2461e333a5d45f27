import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BY_SPELLING, knownBy, spellingKey, textHash, textKey } from '../../src/data/text/same-text.js';

test('a spelling is without case, spacing and width, and keeps the hash that stored runs hold', () => {
  expect(spellingKey(' Ａcme\u00a0 Straße\n')).toBe('acmestrasse');
  expect(spellingKey('ΟΔΟΣ Α')).toBe(spellingKey('οδοσα'));
  // The SHA-256 of "abc", from FIPS 180.
  expect(BY_SPELLING.hash('A b C')).toBe('ba7816bf8f01cfea');
  expect(textHash('A, b C.')).toBe('ba7816bf8f01cfea4141');
});

test.each([
  ['Acme rose 5.', 'ACME rose 5'],
  ['Acme rose https://a.example/1', 'Acme rose… http://a.example/2 www.a.example/3'],
  ['RT @desk: $ACM beats #earnings', 'ACM beats earnings'],
  ['“Acme’s” long-term plan — a flop', `"Acme's" long term plan: a flop!`],
  ['Acme &amp; Sons™', 'Acme & Sons'],
  ['Nestlé\u200b rose', 'Nestle rose'],
  ['Acme −5%', 'Acme - 5 %'],
  ['茅台大涨，创新高。https://a.example/1', '茅台大涨 创新高'],
  ['ΟΔΟΣ.', 'οδο-σ'],
])('%s is a copy of %s', (one, other) => expect(textKey(one)).toBe(textKey(other)));

test('texts that say something else stay apart', () => {
  const endings = [
    ...[
      '−5%',
      '+5%',
      '5%',
      '5',
      '$5',
      '€5',
      '-$5',
      '$(5)',
      '.5',
      '-.5',
      '1.5',
      '15',
      '1,5',
      '1-5',
      '1/5',
      '>5',
      '<5',
    ],
    ...[
      'BBB',
      'BBB-',
      'BBB+',
      '📈',
      '📉',
      '↑',
      '↓',
      'https://a.example/1大涨',
      'https://a.example/1大跌',
      'कम',
      'काम',
    ],
  ];
  const texts = [
    ...endings.map((ending) => `Acme at ${ending}`),
    'https://a.example/1',
    'https://a.example/2',
  ];
  expect(new Set(texts.map(textKey)).size).toBe(texts.length);
});

test('no punctuation between words, case or link makes another text', () => {
  const words = fc.array(fc.constantFrom('Acme', 'rose', 'Zürich', '大跌', 'прибыль', 'x1.5%'), {
    minLength: 1,
  });
  const gap = fc.constantFrom(' ', ', ', '. ', ' — ', '… ', ' "', '\n', '，', ' https://a.example/q?x=1 ');
  fc.assert(
    fc.property(words, fc.infiniteStream(gap), (list, gaps) => {
      const copy = list.map((word) => word.toUpperCase() + gaps.next().value).join('');
      expect(textKey(copy)).toBe(textKey(list.join(' ')));
    }),
    { seed: 1 },
  );
});

test('hashes of spellings know their texts with another ending or an added link, beside newer hashes', () => {
  const isKnown = knownBy([
    BY_SPELLING.hash('Acme rose .'),
    BY_SPELLING.hash('Bolt, too'),
    textHash('Echo fell'),
  ]);
  const copies = ['acme rose', 'Acme rose! https://a.example/1', 'Bolt, too.', 'Echo: fell'];
  expect([...copies, 'Acme fell.'].filter(isKnown)).toEqual(copies);
});
