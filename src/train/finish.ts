import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Runtime } from '../backend/runtime.js';
import { groupBy } from '../base/group-by.js';
import type { BehaviourScores } from '../evaluate/behaviour.js';
import { computeMetrics, type Metrics } from '../evaluate/metrics.js';
import { readValidationOutcomes } from '../evaluate/run-lines.js';
import { notify, type Observed } from '../events.js';
import { writeAtomically } from '../io/files.js';
import { type ModelLabelled, type Run, runFile } from '../run/folder.js';
import { checkBehaviour } from './behaviour.js';
import { type LoopState, makeCheckpointsWhole, readState } from './checkpoint.js';
import type { Prepared } from './prepare/prepare.js';
import { tryReport } from './reporting.js';

export interface TrainResult extends Omit<Runtime, 'detail'> {
  /** The run's folder. */
  run: string;
  status: 'completed' | 'stoppedEarly' | 'interrupted';
  steps: number;
  /** Those of them that were replayed as CUDA graphs. */
  capturedSteps: number;
  /** Over the training steps after the first two, batching included; null if there were none. */
  entitiesPerSecond: number | null;
  bestStep: number | null;
  /** Of the best checkpoint, calibrated; null if there was no validation. */
  validation: Metrics | null;
  /** Only where the validation rows are of several files. */
  validationByFile?: Record<string, Metrics>;
  /** What the best checkpoint's logits are divided by; 1 without calibration. */
  temperature: number;
  /** On the model-written behaviour checks. Null where none applies, and without `train.report`. */
  behaviour: BehaviourScores | null;
  /** Only with `unlabelled` or `teacher`. */
  modelLabelled?: ModelLabelled;
}

function scoresByFile(run: Run): Record<string, Metrics> {
  const byFile = [...groupBy(readValidationOutcomes(run), ({ file }) => file!)];
  return Object.fromEntries(byFile.map(([file, own]) => [file, computeMetrics(run.record.labels, own)]));
}

/** @internal Writes the result and the report, if the run has ended. */
export async function finishRun(
  prepared: Prepared,
  state: LoopState,
  options: Observed,
): Promise<TrainResult> {
  const { run, config } = prepared;
  const { backend, device, precision } = prepared.backend.runtime;
  const { folder } = run;
  if (state.ended) makeCheckpointsWhole(run);
  const best = readState(folder, 'best');
  const result: Omit<TrainResult, 'run'> = {
    status: state.ended ?? 'interrupted',
    backend,
    device,
    precision,
    steps: state.step,
    capturedSteps: state.capturedSteps ?? 0,
    entitiesPerSecond: state.timed.entities > 0 ? state.timed.entities / state.timed.seconds : null,
    bestStep: best?.step ?? null,
    validation: best?.validation ?? null,
    ...(run.record.data.train.parts &&
      !run.record.data.validation && { validationByFile: scoresByFile(run) }),
    temperature: best?.temperature ?? 1,
    behaviour: state.ended && config.train.report ? await checkBehaviour(prepared, options) : null,
    ...(state.modelLabelled && { modelLabelled: state.modelLabelled }),
  };
  if (state.ended && !existsSync(runFile(folder, 'result')))
    writeAtomically(runFile(folder, 'result'), `${JSON.stringify(result, null, 2)}\n`);
  // A run that had ended before is left alone, unless it was killed before its report.
  if (state.ended && config.train.report && !existsSync(join(folder, 'report.html'))) {
    const write = async (): Promise<string> =>
      (await import('../report/run-report.js')).writeRunReport(folder, options);
    const report = await tryReport(write, options);
    if (report) notify(options.onEvent, `The report is ${report}`);
  }
  return { run: folder, ...result };
}
