import { seededRandom, shuffled } from '../../base/random.js';
import { type Preprocessor, type Target } from '../../data/batch/targets.js';
import { CheckError } from '../../errors.js';
import { type Engine, SCORE_NAMES, type Scores } from '../../infer/engines/engine.js';
import type { OnnxEngine } from '../../infer/engines/onnx-engine.js';

export const FP32_TOLERANCE = 1e-4;

/** NaN, or a length that differs, counts as infinite. */
export function largestDifference(found: number[] = [], expected: number[] = []): number {
  if (found.length !== expected.length) return Infinity;
  const largest = found.reduce((most, value, place) => Math.max(most, Math.abs(value - expected[place]!)), 0);
  return Number.isNaN(largest) ? Infinity : largest;
}

/** `like`, around a text made of the run's own dictionary entries, which the reference cases may not meet. */
export function dictionaryTarget(like: Target, { matcher, maxLength }: Preprocessor): Target {
  const entries = shuffled(matcher.entries, seededRandom('export')).slice(0, 40);
  const own = like.passage.ids;
  const words = [...own.slice(0, -1), ...entries.flatMap(({ ids }) => ids)];
  const ids = [...words.slice(0, maxLength - 1), own.at(-1)!];
  const tokens = like.example.entity === undefined ? [...ids.keys()] : like.tokens;
  return { ...like, tokens, passage: { ids, ...matcher.match(ids) } };
}

/**
 * Runs the graph on each target alone, on all together, and on a few with surplus padding. Each must give what
 * `reference` does. Returns the largest difference.
 */
export async function checkShapes(
  graph: OnnxEngine,
  reference: Pick<Engine, 'score'>,
  targets: Target[],
  what: string,
): Promise<number> {
  const options = { attention: true };
  const expected = await reference.score(targets, options);
  const all = [...targets.keys()];
  const shapes: [string, number[], number][] = [
    ...all.map((index): [string, number[], number] => ['one text', [index], 0]),
    ['a batch of mixed lengths', all, 0],
    ['a batch with surplus padding', all.slice(0, 3), 5],
  ];
  let largest = 0;
  for (const [shape, indices, padding] of shapes) {
    const found: Scores[] = await graph.scoreBatch(
      indices.map((index) => targets[index]!),
      options,
      padding,
    );
    for (const name of SCORE_NAMES) {
      const difference = Math.max(
        ...indices.map((index, place) => largestDifference(found[place]![name], expected[index]![name])),
      );
      if (difference > FP32_TOLERANCE) {
        throw new CheckError(
          `On ${shape}, the graph's ${name} differ from ${what} by ${difference.toPrecision(2)}, which is over ${FP32_TOLERANCE}. No bundle was written.`,
        );
      }
      largest = Math.max(largest, difference);
    }
  }
  return largest;
}

/**
 * The last bits of another CPU or runtime round some activations the other way, and that grows through the layers
 * into a fresh draw of the quantising error. So the tolerance follows from that error's size.
 */
export async function int8Tolerance(int8: Engine, fp32: Engine, targets: Target[]): Promise<number> {
  const probabilities = async (engine: Engine): Promise<number[]> =>
    (await engine.score(targets)).flatMap((scores) => scores.probabilities);
  return Number(
    (0.02 + 2 * largestDifference(await probabilities(int8), await probabilities(fp32))).toFixed(2),
  );
}
