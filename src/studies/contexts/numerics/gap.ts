import { setImmediate } from 'node:timers/promises';
import { deriveSeed } from '../../../base/random.js';
import type { Points } from '../../../stats/points.js';
import { RandomStream, toUniform } from '../../../stats/random-stream.js';
import { firstFrom } from '../../../stats/sorted.js';
import { mean } from '../../../stats/summary.js';
import type { Multiplier } from './distances.js';
import { kMeansOn } from './kmeans.js';

export interface GapPoint {
  k: number;
  /** The references' mean log inertia less the data's. */
  gap: number;
  /** Their standard deviation × √(1 + 1/B). */
  error: number;
}

export interface Gap {
  /** Null if none qualifies. */
  k: number | null;
  /** Each k that was tried. */
  curve: GapPoint[];
}

interface GapOptions {
  lowest: number;
  /** The two after it are fitted too, so there must be more distinct points than that. */
  highest: number;
  /** B */
  references: number;
  seed: number;
  onProgress?: (k: number) => void;
}

/** Fitted on a reference before the next is drawn, so that only one is in memory. */
const KNOTS_AT_ONCE = 3;

/** The lowest k whose gap is within one error of the next's, and of the one after that. */
export function qualifyingK(curve: GapPoint[]): number | null {
  const holds = ({ gap }: GapPoint, at: number): boolean =>
    [curve[at + 1], curve[at + 2]].every((later) => later && gap >= later.gap - later.error);
  return curve.find(holds)?.k ?? null;
}

/** Draws as many points, uniform in the box that holds these. Each draw overwrites the last. */
function referenceDrawer({ values, width }: Points): (stream: RandomStream) => Points {
  const [low, high] = [values.slice(0, width), values.slice(0, width)];
  for (let at = 0; at < values.length; at++) {
    low[at % width] = Math.min(low[at % width]!, values[at]!);
    high[at % width] = Math.max(high[at % width]!, values[at]!);
  }
  const [drawn, words] = [new Float32Array(values.length), new Int32Array(width)];
  return (stream) => {
    for (let at = 0; at < drawn.length;) {
      stream.fill(words, width);
      for (let axis = 0; axis < width; axis++)
        drawn[at++] = low[axis]! + toUniform(words[axis]!) * (high[axis]! - low[axis]!);
    }
    return { values: drawn, width };
  };
}

/** From `first` to `last`, each about √2 times the one before. */
function knotsOf(first: number, last: number): number[] {
  const knots = [first];
  for (let k = first; k < last;)
    knots.push((k = Math.min(last, Math.max(k + 1, Math.round(k * Math.SQRT2)))));
  return knots;
}

/**
 * Tibshirani, Walther and Hastie's (2001) choice of k. It stops once a k qualifies. The data is fitted at every k. A
 * reference has no clusters, so its log inertia is all but straight in log k: it is fitted at the knots alone, and
 * interpolated between them.
 * @internal Or the published types would reach TF.js's, which do not compile.
 */
export async function gapStatistic(
  multiplier: Multiplier,
  points: Points,
  options: GapOptions,
): Promise<Gap> {
  const { lowest, highest, references, seed, onProgress } = options;
  const fitData = kMeansOn(multiplier, points, seed);
  const drawReference = referenceDrawer(points);
  const knots = knotsOf(lowest, highest + 2);
  /** [references][knots so far] */
  const logs = Array.from({ length: references }, (): number[] => []);
  const curve: GapPoint[] = [];

  async function referenceLogsAt(k: number): Promise<number[]> {
    const above = firstFrom(knots, k);
    for (const [reference, own] of logs.entries()) {
      if (above < own.length) continue;
      const drawn = drawReference(new RandomStream(seed, 'reference', reference));
      const fit = kMeansOn(multiplier, drawn, deriveSeed(seed, reference));
      own.push(...knots.slice(above, above + KNOTS_AT_ONCE).map((knot) => Math.log(fit(knot).inertia)));
      await setImmediate();
    }
    if (knots[above] === k) return logs.map((own) => own[above]!);
    const share = Math.log(k / knots[above - 1]!) / Math.log(knots[above]! / knots[above - 1]!);
    return logs.map((own) => (1 - share) * own[above - 1]! + share * own[above]!);
  }

  for (let k = lowest; k <= highest + 2 && qualifyingK(curve) === null; k++) {
    const expected = await referenceLogsAt(k);
    const centre = mean(expected);
    const deviation = Math.sqrt(mean(expected.map((log) => (log - centre) ** 2)));
    const gap = centre - Math.log(fitData(k).inertia);
    curve.push({ k, gap, error: deviation * Math.sqrt(1 + 1 / references) });
    onProgress?.(k);
    await setImmediate();
  }
  return { k: qualifyingK(curve), curve };
}
