import type { Runtime, RuntimeOptions } from '../../backend/runtime.js';
import type { Passage, Preprocessor, Target } from '../../data/batch/targets.js';
import type { Observed } from '../../events.js';
import type { CheckpointName } from '../../run/folder.js';
import type { Task } from '../../run/reading.js';

/** What a model is scoring on. A bundle runs on `onnx`, in fp32 or int8. */
export interface ScoringRuntime extends Omit<Runtime, 'backend' | 'precision'> {
  backend: Runtime['backend'] | 'onnx';
  precision: Runtime['precision'] | 'int8';
}

export interface Scores {
  probabilities: number[];
  /** α over the tokens of the target's passage, if asked for and the model has that channel. */
  attention?: number[];
  /** β, likewise. */
  dictionaryAttention?: number[];
}

export const SCORE_NAMES = ['probabilities', 'attention', 'dictionaryAttention'] as const;

/** An output of a batch: its name, its values and the length of a row. */
type Output = readonly [name: string, values: Float32Array, width: number];

/** A target's `row` of each output, without the padding. */
export function scoresOf({ passage }: Target, outputs: Output[], row: number): Scores {
  const scores: Record<string, number[]> = {};
  for (const [name, values, width] of outputs) {
    const length = name === 'probabilities' ? width : passage.ids.length;
    scores[name] = Array.from(values.subarray(row * width, row * width + length));
  }
  return scores as unknown as Scores;
}

export interface ScoreOptions {
  attention?: boolean;
  /** Called after each batch with the number of targets scored so far. */
  onProgress?: (done: number) => void;
  signal?: AbortSignal;
}

export interface Tagged extends Pick<Passage, 'states'> {
  /** [tokens, 5] The log-probability of each `Tag`. */
  tags: Float32Array;
}

/** A run's weights on a backend, or a bundle's graph in ONNX Runtime. */
export interface Engine {
  runtime: ScoringRuntime;
  /** In the order given, and of each target's first window. `scoreWindows` reads all. */
  score(targets: Target[], options?: ScoreOptions): Promise<Scores[]>;
  /** Only if the model has a tagger. In the order given. */
  tag?: (passages: Pick<Passage, 'ids'>[], signal?: AbortSignal) => Promise<Tagged[]>;
  dispose(): void;
}

export function likeliest(probabilities: number[]): number {
  return probabilities.reduce(
    (best, probability, index) => (probability > probabilities[best]! ? index : best),
    0,
  );
}

export interface LoadOptions extends RuntimeOptions, Observed {
  /** The best by default. */
  checkpoint?: CheckpointName;
}

export interface ModelParts {
  task: Task;
  preprocessor: Preprocessor;
  engine: Engine;
  /** What it trained or validated on. A run knows each text's `textHash`, a bundle only each file's SHA-256. */
  seen: { texts: string[] } | { files: string[] };
  /** Changes when the weights do. */
  fingerprint: string;
  /** Likewise, and slower to get, but the same for a copy of the model. */
  identity(): Promise<string>;
}
