import type { Outcome } from '../evaluate/metrics.js';

const [LEAST_TEMPERATURE, MOST_TEMPERATURE] = [0.2, 5];
/** The shape of a gamma prior on 1/T whose mode is 1. It weighs about as much as ten or twenty rows. */
const PRIOR_STRENGTH = 4;
const BISECTIONS = 40;

/** The logits, but for a constant. One whose probability underflowed float32 counts as the least that does not. */
const logitsOf = (probabilities: number[]): number[] =>
  probabilities.map((probability) => Math.log(Math.max(probability, 1e-45)));

function softmax(logits: number[], scale: number): number[] {
  const largest = Math.max(...logits);
  const powers = logits.map((logit) => Math.exp((logit - largest) * scale));
  const total = powers.reduce((sum, power) => sum + power);
  return powers.map((power) => power / total);
}

/** What the probabilities would be with their logits divided by `temperature`. */
export function tempered(probabilities: number[], temperature: number): number[] {
  return temperature === 1 ? probabilities : softmax(logitsOf(probabilities), 1 / temperature);
}

/**
 * The temperature that minimises the cross-entropy plus a prior. Without the prior, validation rows that are
 * all right would drive it to 0, and a few wrong ones to infinity.
 */
export function fitTemperature(outcomes: Outcome[]): number {
  const rows = outcomes.map(({ truth, probabilities }) => ({ truth, logits: logitsOf(probabilities) }));
  // The objective is convex in scale = 1/T, so its slope changes sign once.
  function slope(scale: number): number {
    let sum = PRIOR_STRENGTH * (1 - 1 / scale);
    for (const { truth, logits } of rows) {
      softmax(logits, scale).forEach((probability, label) => (sum += probability * logits[label]!));
      sum -= logits[truth]!;
    }
    return sum;
  }
  let [low, high] = [1 / MOST_TEMPERATURE, 1 / LEAST_TEMPERATURE];
  for (let turn = 0; turn < BISECTIONS; turn++) {
    const middle = (low + high) / 2;
    if (slope(middle) > 0) high = middle;
    else low = middle;
  }
  return 2 / (low + high);
}
