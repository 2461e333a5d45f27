import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import type { Target } from '../data/batch/targets.js';
import { notesOf } from '../data/rows/notes.js';
import { computeMetrics, type Outcome } from '../evaluate/metrics.js';
import { writeAtomically } from '../io/files.js';
import { jsonLines } from '../io/json-lines.js';
import { tensorboardListener } from '../report/run-tensorboard.js';
import { isRun, runFile, writeConfig, writeRun } from '../run/folder.js';
import { fitTemperature, tempered } from './calibration.js';
import { type BestState, type LoopState, readState, restateBest, saveBest, saveLast } from './checkpoint.js';
import { beats, type Store } from './loop.js';
import type { Prepared } from './prepare/prepare.js';
import { scoreAsPredicted } from './rescore.js';
import type { Trainer } from './trainer.js';

/** Writes all of the run but its weights. */
export async function openRun({ run, config, datasets }: Prepared, resuming: boolean): Promise<void> {
  // The data may have moved, and the next resume should find it.
  if (resuming) return writeConfig(run.folder, config);
  const notes = [datasets.train, datasets.validation].flatMap((dataset) =>
    dataset ? notesOf(dataset).map((note) => ({ file: dataset.file, ...note })) : [],
  );
  if (isRun(run.folder)) (await import('../report/run-report.js')).removeRunReport(run.folder);
  writeRun(run, config, notes);
}

/** Keeps what the loop produces in a run's folder. */
export function runStore(folder: string, trainer: Trainer, state: LoopState, validation: Target[]): Store {
  const { weights, config, lossSettings } = trainer;
  const { labels } = lossSettings;
  const metricsFile = runFile(folder, 'metrics');
  // Lines from after the checkpoint are about to be written again.
  const kept = existsSync(metricsFile)
    ? readFileSync(metricsFile).subarray(0, state.metricsBytes)
    : Buffer.alloc(0);
  state.metricsBytes = kept.length;
  // As a new file, since a copy of the run may share the old one through a hard link.
  writeAtomically(metricsFile, [kept]);

  const toTensorboard = config.train.report ? tensorboardListener(folder) : undefined;

  /** Writes the validation rows, calibrated, and gives their scores. */
  function calibrate(outcomes: Outcome[]): Pick<BestState, 'validation' | 'temperature'> {
    const temperature = config.train.calibrate ? fitTemperature(outcomes) : 1;
    const calibrated = outcomes.map(({ truth, probabilities }) => ({
      truth,
      probabilities: tempered(probabilities, temperature),
    }));
    const rows = validation.map(({ example: { text, entity, spans, label, file } }, row) => {
      const byLabel = labels.map((name, index) => [name, calibrated[row]!.probabilities[index]!] as const);
      return { text, entity, spans, label, file, probabilities: Object.fromEntries(byLabel) };
    });
    writeAtomically(runFile(folder, 'validation'), jsonLines(rows));
    return { validation: computeMetrics(labels, calibrated), temperature };
  }

  async function rescoreBest(): Promise<void> {
    const { outcomes, suitsInt8 } = await scoreAsPredicted(
      runFile(folder, 'best'),
      weights,
      labels,
      validation,
    );
    restateBest(folder, { ...readState(folder, 'best')!, ...calibrate(outcomes), suitsInt8 });
  }

  return {
    record(entry) {
      const line = `${JSON.stringify(entry)}\n`;
      appendFileSync(metricsFile, line);
      state.metricsBytes += Buffer.byteLength(line);
      toTensorboard?.(entry);
    },
    keepBest({ macroF1, crossEntropy }, outcomes) {
      // After a crash the file can be ahead of `state`, so it is the file's own score that must be beaten.
      const stored = readState(folder, 'best');
      if (!beats({ macroF1, crossEntropy }, stored?.uncalibrated ?? stored?.validation)) return;
      // The rows go first: after a crash between the two, this validation is repeated and writes both.
      const { validation: metrics, temperature } = calibrate(outcomes);
      saveBest(folder, weights, {
        step: state.step,
        validation: metrics,
        uncalibrated: { macroF1, crossEntropy },
        temperature,
      });
    },
    async checkpoint() {
      if (state.ended && validation.length === 0)
        saveBest(folder, weights, { step: state.step, validation: null });
      else if (state.ended && (weights.tuning.adapterRank || weights.backend.runtime.precision === 'int8'))
        await rescoreBest();
      saveLast(folder, trainer, state);
    },
  };
}
