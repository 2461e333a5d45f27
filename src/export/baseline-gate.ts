import { basename, resolve } from 'node:path';
import type { RuntimeOptions } from '../backend/runtime.js';
import type { Preprocessor } from '../data/batch/targets.js';
import { InputError } from '../errors.js';
import { type Answers, requireSameTask, scoreBaseline } from '../evaluate/compare/baseline.js';
import { requireMaxDrop } from '../evaluate/compare/comparison.js';
import type { Engine } from '../infer/engines/engine.js';
import { withModel } from '../infer/options.js';
import type { Run } from '../run/folder.js';
import { isHubBundle } from '../run/hub-bundle.js';
import type { Manifest } from '../run/manifest.js';
import type { GateOptions, GateRows } from './gates.js';

const DEFAULT_MAX_DROP = 0.01;

type Judge = (graph: Engine, answers: Answers) => Promise<Manifest['metrics']['baseline']>;

/** Scores the baseline, if there is one, before any graph is built. The judge then throws a `DropError` or passes it. */
export async function baselineJudge(
  run: Run,
  preprocessor: Preprocessor,
  gate: GateRows | undefined,
  options: GateOptions & Pick<RuntimeOptions, 'backend'>,
): Promise<Judge | undefined> {
  const { baseline, maxDrop = DEFAULT_MAX_DROP, backend, onEvent, signal } = options;
  if (baseline === undefined) {
    if (options.maxDrop === undefined) return undefined;
    throw new InputError('--max-drop needs a model to compare with. Name it with --baseline.');
  }
  if (!gate) throw new InputError('--baseline needs labelled rows to compare on. Name them with --data.');
  requireMaxDrop(maxDrop, options);
  const candidate = { task: run.record, preprocessor, seen: { texts: Object.values(run.seen).flat() } };
  const scored = await withModel(baseline, { backend, device: 'cpu', onEvent }, ({ parts }) => {
    requireSameTask(parts.task, run.record);
    // The gate has told of the file's faults already.
    return scoreBaseline(
      parts,
      candidate,
      { ...gate.dataset, unusable: [], repaired: [] },
      { maxDrop, onEvent, signal },
    );
  });
  const name =
    typeof baseline !== 'string' ? undefined : isHubBundle(baseline) ? baseline : basename(resolve(baseline));
  return async (graph, answers) => {
    // The rest of a comparison holds texts, which no bundle may.
    const { count, baseline, candidate, difference, low, high, byFile } = await scored.compare(
      graph,
      answers,
    );
    return { name, maxDrop, count, baseline, candidate, difference, low, high, byFile };
  };
}
