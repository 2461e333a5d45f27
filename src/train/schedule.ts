import type { Config } from '../run/config.js';

/** Few rows need many passes, or they would get too few steps; many rows are learned by heart after a few. */
export function epochsFor(rows: number): number {
  return Math.max(2, Math.min(Math.round(Math.sqrt(80_000 / rows)), 30));
}

/** Among fewer rows, a lucky early epoch outscores the better ones after it. */
const ROWS_THAT_CAN_CHOOSE = 100;

/** In steps. A run whose length was fitted to its rows is judged only at its end, if too few rows would judge it. */
export function validationInterval(
  { validateEvery, epochs, maxSteps }: Config['train'],
  rows: number,
  stepsPerEpoch: number,
  totalSteps: number,
): number {
  const isFitted = epochs === undefined && maxSteps === undefined;
  return validateEvery ?? (isFitted && rows < ROWS_THAT_CAN_CHOOSE ? totalSteps : stepsPerEpoch);
}

export function warmupSteps(totalSteps: number, { warmup }: Pick<Config['train'], 'warmup'>): number {
  return Math.round(warmup * totalSteps);
}

/** The share of the peak learning rate at `step`, which counts from 0. No step is wasted at a rate of 0. */
export function rateFactor(
  step: number,
  totalSteps: number,
  settings: Pick<Config['train'], 'warmup' | 'schedule'>,
): number {
  const rising = warmupSteps(totalSteps, settings);
  if (step < rising) return (step + 1) / rising;
  const progress = (step - rising) / (totalSteps - rising);
  return { constant: 1, linear: 1 - progress, cosine: (1 + Math.cos(Math.PI * progress)) / 2 }[
    settings.schedule
  ];
}
