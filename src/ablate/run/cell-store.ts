import { existsSync, rmSync } from 'node:fs';
import { writeAtomically } from '../../io/files.js';
import { filesLike } from '../../io/own-files.js';
import type { ParameterSpec } from '../../models/parameters.js';
import { safetensorsBytes, withSafetensors } from '../../models/weight-files/safetensors.js';
import { type LoopState, named, namedMoments } from '../../train/checkpoint.js';
import { initialState, type Store } from '../../train/loop.js';
import type { Optimizer } from '../../train/optimizer.js';
import type { DoneCell } from '../sweep-folder.js';

/** How far a cell has come. */
export interface Progress extends Pick<DoneCell, 'curve' | 'bestStep' | 'seconds'> {
  state: LoopState;
  /** The trained weights at `bestStep`, by name. */
  best: Map<string, Float32Array>;
}

/** Keeps a cell's results in memory, so that no weights are written. */
export function cellStore(progress: Progress, optimizer: Optimizer): Store {
  return {
    record: (entry) => void progress.curve.push(entry),
    keepBest() {
      progress.bestStep = progress.state.step;
      for (const { spec, master } of optimizer.trained)
        progress.best.set(spec.name, named(spec.name, master).values());
    },
    checkpoint() {},
  };
}

/** Saves a cell that was asked to stop. */
export function pause(file: string, { best, ...progress }: Progress, optimizer: Optimizer): void {
  const tensors = optimizer.trained.flatMap(({ spec: { name, shape }, master }) => [
    named(name, master),
    ...(best.has(name) ? [{ name: `best/${name}`, shape, values: () => best.get(name)! }] : []),
  ]);
  const metadata = { progress: JSON.stringify(progress) };
  writeAtomically(file, safetensorsBytes([...tensors, ...namedMoments(optimizer)], metadata));
}

/** So that a sweep holds the weights of one cell for each worker. `kept` are files; their drafts stay too. */
export function dropPausedExcept(folder: string, kept: string[]): void {
  for (const file of filesLike(folder, /^[\da-f]{12}-seed\d+-fold\d+\.safetensors(\.partial)?$/))
    if (!kept.some((name) => file.startsWith(name))) rmSync(file, { force: true });
}

/** A paused cell's progress and latest trained weights, or a new cell's. */
export function resumed(
  file: string | undefined,
  specs: ParameterSpec[],
): { progress: Progress; latest: Map<string, Float32Array> } {
  if (!file || !existsSync(file)) {
    const progress = { state: initialState(), curve: [], bestStep: 0, seconds: 0, best: new Map() };
    return { progress, latest: new Map() };
  }
  return withSafetensors(file, (stored) => {
    const tensors = (prefix: string): Map<string, Float32Array> =>
      new Map(
        specs
          .filter(({ name }) => stored.has(prefix + name))
          .map(({ name, shape }) => [name, stored.read(prefix + name, shape)]),
      );
    const progress = { ...(JSON.parse(stored.metadata.progress!) as Progress), best: tensors('best/') };
    return { progress, latest: tensors('') };
  });
}
