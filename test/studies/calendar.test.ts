import fc from 'fast-check';
import { Temporal } from 'temporal-polyfill';
import { expect, test } from 'vitest';
import {
  dayFrom,
  firstDayOf,
  FREQUENCIES,
  isoDate,
  parsePeriod,
  periodLabel,
  periodOf,
} from '../../src/studies/calendar.js';

const days = fc.integer({ min: -20_000, max: 30_000 });

test('a day lies in its period, and the label reads back', () => {
  fc.assert(
    fc.property(days, fc.constantFrom(...FREQUENCIES), (day, frequency) => {
      const period = periodOf(day, frequency);
      expect(firstDayOf(period, frequency)).toBeLessThanOrEqual(day);
      expect(firstDayOf(period + 1, frequency)).toBeGreaterThan(day);
      if (frequency !== 'day')
        expect(parsePeriod(periodLabel(period, frequency))).toEqual({ frequency, period });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("weeks are ISO 8601's", () => {
  fc.assert(
    fc.property(days, (day) => {
      const { yearOfWeek, weekOfYear } = Temporal.PlainDate.from(isoDate(day));
      expect(periodLabel(periodOf(day, 'week'), 'week')).toBe(
        `${yearOfWeek}-W${String(weekOfYear).padStart(2, '0')}`,
      );
    }),
    { seed: 2, numRuns: 500 },
  );
});

test.each([
  ['2015q3', '2015Q3'],
  ['2015-Q3', '2015Q3'],
  ['Q3 2015', '2015Q3'],
  ['2015m7', '2015M07'],
  ['2015-07', '2015M07'],
  ['2015w53', '2015-W53'],
  ['2015.0', '2015'],
  ['2014w53', undefined],
  ['2015Q5', undefined],
  ['2015-13', undefined],
  ['12', undefined],
])('the period %s is %s', (written, label) => {
  const parsed = parsePeriod(written);
  expect(parsed && periodLabel(parsed.period, parsed.frequency)).toBe(label);
});

test('there is no day outside its month', () => {
  expect([dayFrom(2015, 2, 29), dayFrom(2015, 13, 1), dayFrom(2015, 1, 0), dayFrom(2015, NaN, 1)]).toEqual(
    Array(4).fill(undefined),
  );
  expect(dayFrom(1970, 1, 2)).toBe(1);
});
