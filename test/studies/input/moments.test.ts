import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { collectAll } from '../../../src/studies/input/collector.js';
import { asMoments, momentText } from '../../../src/studies/input/moments.js';

function read(cells, timezone) {
  const refuse = (row, message) => new Error(`row ${row}: ${message}`);
  const { days, seconds } = collectAll(asMoments(timezone), cells, { refuse });
  return [...days].map((day, row) => (Number.isNaN(day) ? '' : momentText(day, seconds[row])));
}

describe('time stamps', () => {
  it.each([
    ['20150731', '2015-07-31'],
    [20150731, '2015-07-31'],
    ['', ''],
    ['2015-07-31 00:00:00', '2015-07-31'],
    ['2015-07-31T00:00:00.000Z', '2015-07-31'],
    ['2015-07-31T16:05:00.250', '2015-07-31 16:05:00.250'],
    ['7/31/2015 4:05 PM', '2015-07-31 16:05:00'],
    ['July 31, 2015 at 12:05 a.m.', '2015-07-31 00:05:00'],
    ['2015年7月31日 16时05分', '2015-07-31 16:05:00'],
    ['20150731T160500', '2015-07-31 16:05:00'],
    ['16:05 31/07/2015', '2015-07-31 16:05:00'],
    ['16:05, 31 OCT 2015', '2015-10-31 16:05:00'],
    ['4:05 pm OCT 31, 2015', '2015-10-31 16:05:00'],
    ['4:05 PM - 31 Jul 2015', '2015-07-31 16:05:00'],
    [' 4:05  PM ET Fri, 31 July 2015', '2015-07-31 16:05:00'],
    ['201507311605', '2015-07-31 16:05:00'],
  ])('takes %s as it stands', (cell, expected) => {
    expect(read([cell])).toEqual([expected]);
    expect(read([cell], 'America/New_York')).toEqual([expected]);
  });

  it.each([
    '2015-08-01T01:05:00Z',
    '2015-08-01 09:05+08:00',
    '2015-07-31 21:05:00-04',
    'Sat, 01 Aug 2015 01:05:00 GMT',
    'Sat Aug 01 01:05:00 +0000 2015',
    'Sat Aug 01 2015 09:05:00 GMT+0800 (China Standard Time)',
    'Jul 31, 2015 9:05pm EDT',
    'Jul 31, 2015 6:05 PM PT',
    '01:05 GMT, 1 August 2015',
    '09:05 +08:00 2015-08-01',
    '6:05 PM PDT, Fri July 31, 2015',
    '1438391100',
    1438391100000,
    '1438391100000000000',
    new Date('2015-08-01T01:05:00Z'),
  ])("moves %s to the exchange's clock, and asks for it", (cell) => {
    expect(read([cell], 'America/New_York')).toEqual(['2015-07-31 21:05:00']);
    expect(() => read(['2015-01-31', cell])).toThrow(/row 1: .*--timezone/);
  });

  it('names what it cannot read', () => {
    expect(() => read(['2015-07-31 16:05 CST'], 'UTC')).toThrow(/"CST".*offset/);
    expect(() => read(['2015-07-31 25:05'])).toThrow(/not a time of day/);
    expect(() => read(['01/02/2015 10:00'])).toThrow(/--date-order/);
    for (const zone of ['EST', 'Mars/Base', '']) expect(() => read([], zone)).toThrow(/America\/New_York/);
  });

  it('agrees with Intl, through changes of the clocks', () => {
    const changes = ['2015-03-08T07:00Z', '2015-11-01T06:00Z', '2015-10-03T15:30Z', '1999-06-01T00:00Z'];
    fc.assert(
      fc.property(
        fc.constantFrom('America/New_York', 'Asia/Kolkata', 'Australia/Lord_Howe', 'Europe/London'),
        fc.constantFrom(...changes),
        fc.integer({ min: -3000, max: 3000 }),
        (timeZone, change, minutes) => {
          const instant = new Date(Date.parse(change) + minutes * 60_000 + 1000);
          const expected = instant.toLocaleString('sv', { timeZone });
          expect(read([instant.toISOString(), +instant / 1000, +instant], timeZone)).toEqual(
            Array(3).fill(expected),
          );
        },
      ),
      { seed: 1, numRuns: 150 },
    );
  });
});
