import type { Config } from '../run/config.js';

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
