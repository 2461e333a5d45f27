import { expect } from 'vitest';
import { seededRandom } from '../../../src/base/random.js';
import { dayFrom, isoDate } from '../../../src/studies/calendar.js';

/** The first `count` weekdays from Monday 5 January 2015. */
export function weekdays(count: number): string[] {
  const monday = dayFrom(2015, 1, 5)!;
  return Array.from({ length: count }, (_, at) => isoDate(monday + 7 * Math.floor(at / 5) + (at % 5)));
}

/** An index, and firms that follow it and now and then fall by 15%. */
export function simulatedMarket(firms: string[], dates: string[], seed = 0) {
  const random = seededRandom('prices', seed);
  const noise = (size: number) => size * (random() + random() - 1);
  const moves = dates.map(() => noise(0.02));
  let level = 1000;
  const market = dates.map((date, at) => ({ date, adjclose: (level *= 1 + moves[at]) }));
  const prices = firms.flatMap((firm) => {
    let price = 50;
    return dates.map((date, at) => {
      price *= 1 + moves[at] + noise(0.02) - (random() < 0.003 ? 0.15 : 0);
      return { firm, date, adjclose: price, volume: Math.ceil(1e6 * random()) };
    });
  });
  return { market, prices };
}

/** For `toEqual`: the same, with numbers to 9 places. */
export const nearly = (value: unknown): unknown =>
  typeof value === 'number'
    ? expect.closeTo(value, 9)
    : Array.isArray(value)
      ? value.map(nearly)
      : value && typeof value === 'object'
        ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, nearly(inner)]))
        : value;
