import { mapValues } from '../../base/map-values.js';
import { InputError } from '../../errors.js';
import { sum } from '../../stats/summary.js';
import { type Frequency, periodLabel } from '../calendar.js';
import type { Side } from '../choices.js';
import { countDropped, type Dropped } from '../dropped.js';
import { naturalSpline } from './numerics/spline.js';

export const KINDS = ['negative', 'neutral', 'positive'] as const;
export type Kind = (typeof KINDS)[number];

export interface CountSeries {
  file: string;
  firm?: string;
  frequency: Frequency;
  /** The first period. */
  first: number;
  /** One for each period; NaN where there is none. */
  counts: Partial<Record<Kind, Float64Array>>;
}

export const MOST_PERIODS = 10_000;
const FEWEST_COUNTS = 8;
/** SIR's population is 20 times this, and its draws stay exact up to 1e10. */
const MOST_WORDS = 5e8;

/** The months in each period that a spline can make monthly. */
export const MONTHS: Partial<Record<Frequency, number>> = { quarter: 3, year: 12 };

/** From the first count of this sentiment to the last. Refuses a series that no model could be fitted to. */
export function usable(series: CountSeries, sentiment: Side, dropped: Dropped): CountSeries {
  const { file, frequency, first } = series;
  const counts = series.counts[sentiment]!;
  const places = [...counts.keys()].filter((at) => !Number.isNaN(counts[at]));
  const refuse = (causeAndFix: string): InputError => new InputError(`${file}: ${causeAndFix}`);
  if (places.length < FEWEST_COUNTS)
    throw refuse(
      `the series is too short, with ${sentiment} counts for ${places.length} of the ${FEWEST_COUNTS} ${frequency}s that a fit needs. Add documents, or count by a shorter period.`,
    );
  const [from, to] = [places[0]!, places.at(-1)! + 1];
  if (places.length < (to - from) / 2) {
    const gaps = places.slice(1).map((place, at) => place - places[at]!);
    const longest = gaps.indexOf(Math.max(...gaps));
    const ends = [longest, longest + 1].map((at) => periodLabel(first + places[at]!, frequency));
    throw refuse(
      `most ${frequency}s have no count, and the longest gap is between ${ends.join(' and ')}. Check those dates, or give a longer --period.`,
    );
  }
  countDropped(dropped, `${frequency}s with no count at either end`, counts.length - (to - from));
  const total = sum(places.map((at) => counts[at]!));
  if (total === 0)
    throw refuse(`every ${sentiment} count is 0, so there is nothing to fit. Check the column.`);
  return { ...series, first: first + from, counts: mapValues(series.counts, (all) => all.slice(from, to)) };
}

export function requireModest({ file, counts }: CountSeries, sentiment: Side): void {
  const known = counts[sentiment]!.filter((count) => !Number.isNaN(count));
  if ((sum(known) / known.length) * counts[sentiment]!.length > MOST_WORDS)
    throw new InputError(`${file}: the series has over ${MOST_WORDS} words in all. Count them in thousands.`);
}

/**
 * Each period's count stands at its last month, and the months between get the spline's values, rounded and never
 * below 0. The spline does not bridge a missing period.
 */
export function monthly(series: CountSeries): CountSeries {
  const months = MONTHS[series.frequency]!;
  const counts = mapValues(series.counts, (coarse) => {
    const knots = [...coarse.keys()].filter((at) => !Number.isNaN(coarse[at]));
    const curve = naturalSpline(
      knots,
      knots.map((at) => coarse[at]!),
    );
    return new Float64Array((coarse.length - 1) * months + 1).map((_, month) => {
      const place = month / months;
      const [before, after] = [coarse[Math.floor(place)]!, coarse[Math.ceil(place)]!];
      if (Number.isInteger(place)) return before;
      return Number.isNaN(before + after) ? NaN : Math.max(0, Math.round(curve(place)));
    });
  });
  return { ...series, frequency: 'month', first: (series.first + 1) * months - 1, counts };
}
