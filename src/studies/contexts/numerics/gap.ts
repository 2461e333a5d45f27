import { setImmediate } from 'node:timers/promises';
import { deriveSeed, type Random, seededRandom } from '../../../base/random.js';
import type { Points } from '../../../stats/points.js';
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

/** Values of k fitted on a reference before the next is drawn, so that only one is in memory. */
const BLOCK = 8;

/** The lowest k whose gap is within one error of the next's, and of the one after that. */
export function qualifyingK(curve: GapPoint[]): number | null {
  const holds = ({ gap }: GapPoint, at: number): boolean =>
    [curve[at + 1], curve[at + 2]].every((later) => later && gap >= later.gap - later.error);
  return curve.find(holds)?.k ?? null;
}

/** Draws as many points, uniform in the box that holds these. Each draw overwrites the last. */
function referenceDrawer({ values, width }: Points): (random: Random) => Points {
  const [low, high] = [values.slice(0, width), values.slice(0, width)];
  for (let at = 0; at < values.length; at++) {
    low[at % width] = Math.min(low[at % width]!, values[at]!);
    high[at % width] = Math.max(high[at % width]!, values[at]!);
  }
  const drawn = new Float32Array(values.length);
  return (random) => {
    for (let at = 0; at < drawn.length;)
      for (let axis = 0; axis < width; axis++)
        drawn[at++] = low[axis]! + random() * (high[axis]! - low[axis]!);
    return { values: drawn, width };
  };
}

/**
 * Tibshirani, Walther and Hastie's (2001) choice of k. It stops soon after a k qualifies.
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
  const curve: GapPoint[] = [];

  for (let first = lowest; first <= highest + 2 && qualifyingK(curve) === null; first += BLOCK) {
    const ks = Array.from({ length: Math.min(BLOCK, highest + 3 - first) }, (_, at) => first + at);
    const logs = ks.map((): number[] => []);
    for (let reference = 0; reference < references; reference++) {
      const drawn = drawReference(seededRandom(seed, 'reference', reference));
      const fit = kMeansOn(multiplier, drawn, deriveSeed(seed, reference));
      ks.forEach((k, at) => logs[at]!.push(Math.log(fit(k).inertia)));
      await setImmediate();
    }
    ks.forEach((k, at) => {
      const expected = mean(logs[at]!);
      const deviation = Math.sqrt(mean(logs[at]!.map((log) => (log - expected) ** 2)));
      const gap = expected - Math.log(fitData(k).inertia);
      curve.push({ k, gap, error: deviation * Math.sqrt(1 + 1 / references) });
    });
    onProgress?.(ks.at(-1)!);
  }
  return { k: qualifyingK(curve), curve };
}
