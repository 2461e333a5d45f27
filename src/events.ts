/** The name of a term of the loss. */
export type LossName = 'crossEntropy' | `${string}Loss`;

/** A line of metrics.jsonl: means over the steps since the line before. */
export interface StepMetrics extends Record<LossName, number> {
  type: 'train';
  step: number;
  epoch: number;
  /** The weighted sum of the terms, as in crossEntropy + λ × dictionaryLoss. */
  loss: number;
  dictionaryLoss: number;
  gradientNorm: number;
  learningRate: number;
}

/** A line of metrics.jsonl. */
export interface ValidationMetrics {
  type: 'validation';
  step: number;
  epoch: number;
  accuracy: number;
  macroF1: number;
  crossEntropy: number;
  /** Whether it is the best so far. */
  best: boolean;
}

/** What library code reports while it works. It never prints; the command line draws these. */
export type ProgressEvent =
  | { type: 'notice'; message: string }
  | StepMetrics
  | ValidationMetrics
  /** A long job, named by `task`. It ends when `done` reaches `total`. */
  | {
      type: 'progress';
      task: string;
      done: number;
      total: number;
      unit: string;
      detail?: string;
      /** While `total` is unknown: about how much of this call's work is done, from 0 to 1. */
      share?: number;
    };

export type Listener = (event: ProgressEvent) => void;

export interface Observed {
  onEvent?: Listener;
}

/** Of work that can also be stopped. */
export interface Watched extends Observed {
  signal?: AbortSignal;
}

/** For the trainings of one job. Each shows its own `detail`, and what they all say about the device is said once. */
export function relayTo(listener: Listener | undefined): (detail: string) => Listener {
  const said = new Set<string>();
  return (detail) => (event) => {
    if (event.type === 'progress') listener?.({ ...event, detail });
    if (event.type !== 'notice' || said.has(event.message)) return;
    said.add(event.message);
    listener?.(event);
  };
}

/** Tells the user something, if anyone listens. */
export function notify(listener: Listener | undefined, message: string): void {
  listener?.({ type: 'notice', message });
}
