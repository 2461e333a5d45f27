import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { wordsOf } from '../../../src/data/text/words.js';
import { clauseCutter, phrasesToKeep } from '../../../src/studies/contexts/clauses.js';
import { masker, MASKS } from '../../../src/studies/contexts/masks.js';
import { sentencesOf } from '../../../src/studies/sentences.js';

/** A | marks each cut that is wanted. */
const expectCuts = (cut: (text: string) => string[], marked: string) =>
  expect(cut(marked.replaceAll('|', ''))).toEqual(marked.split('|').map((piece) => piece.trim()));

describe('sentences', () => {
  it.each([
    'Sales rose 3.5% to $1.2 billion. |Costs fell.',
    'Acme Inc. Chairman J. R. Smith met Mr. Lee in the U.S. Senate on Jan. 5. |He left.',
    'We sell in the U.S. |The market is weak.',
    'See SFAS No. 142 and “Item 1A. Risk Factors.” |Is it bad? |No. |It is in our 10-K. |2024 was good.',
    'Fees, e.g. Visa’s, approx. 5% vs. 4%, rose.',
    'Outlook\n\n|We expect growth.',
    '收入增长3.5%。|成本下降。',
  ])('%s', (marked) => expectCuts(sentencesOf, marked));
});

describe('clauses', () => {
  const cut = clauseCutter(phrasesToKeep(['good', 'down but not out']));

  it.each([
    'Sales rose |but costs fell.',
    'Revenue grew 5% |and operating costs decreased 3%.',
    'Although demand weakened, |our margin improved; |cash was flat.',
    'Volume rose, |primarily due to pricing, |partially offset by currency losses.',
    'We closed a plant, |which lowered our costs.',
    'The gain was partially offset by higher taxes.',
    'The gain was more than offset by higher taxes.',
    'We sell juice, water, and tea in Europe and Asia.',
    'We have safety and quality standards designed to protect people.',
    'The company said research and development costs rose.',
    'It fell not because of losses this year.',
    'Risks are many, including, but not limited to, rates and prices.',
    'The firm is down but not out this year.',
    '公司收入增长，|但利润下降。',
  ])('%s', (marked) => expectCuts(cut, marked));

  it('leaves every word in exactly one clause, and every phrase whole', () => {
    const pieces = 'Sales rose fell and but , ; . — which we The Inc. 3.5 while offset by \n'.split(' ');
    const word = fc.constantFrom(...pieces, 'down but not out', 'plant and equipment');
    const lettered = (text: string) => wordsOf(text).filter((token) => /\p{L}/u.test(token));
    fc.assert(
      fc.property(fc.array(word, { maxLength: 60, size: 'max' }), (words) => {
        const text = words.join(' ');
        const clauses = cut(text);
        expect(clauses.flatMap(lettered)).toEqual(lettered(text));
        for (const phrase of ['down but not out', 'plant and equipment'])
          expect(clauses.join('|').split(phrase).length).toBe(text.split(phrase).length);
      }),
      { seed: 1, numRuns: 300 },
    );
  });
});

describe('masks', () => {
  it.each([
    ['It paid $5,640 million, €3.5bn, $(12) and 40 cents.', 'It paid money, money, money and money.'],
    ['Up 5%, 2.5 percent, five per cent and 30 basis points', 'Up percent, percent, percent and percent'],
    ['On December 31, 2024, 5 May 2020, 2015-07-31 and in March', 'On date, date, date and in date'],
    ['In the fourth quarter of 2023, Q1 and 2024, by Friday', 'In the date, date and date, by date'],
    ['At 9:30 a.m. or 16:00', 'At time or time'],
    ['The 3rd and second plants of a third party', 'The ordinal and ordinal plants of a third party'],
    [
      '26.5 million shares, 2,019 stores and twenty-one sites',
      'number shares, number stores and number sites',
    ],
    ['One may march on COVID-19 in our 10-K', 'One may march on COVID-19 in our 10-K'],
    ['2024年3月收入5亿元，增长8%', 'date收入money，增长percent'],
  ])('%s', (text, masked) => expect(masker(MASKS)(text)).toBe(masked));
});
