import { rmSync } from 'node:fs';
import { floatBackend } from '../../backend/open.js';
import type { Target } from '../../data/batch/targets.js';
import { messageOf, withOutOfMemoryWorded } from '../../errors.js';
import { answerBehaviour, behaviourScores } from '../../evaluate/behaviour.js';
import { outcomesOf } from '../../evaluate/metrics.js';
import type { Watched } from '../../events.js';
import type { Engine } from '../../infer/engines/engine.js';
import type { FrozenCache } from '../../infer/frozen.js';
import { scoreTargets } from '../../infer/score.js';
import { scoreWindows, type TargetScores } from '../../infer/windows.js';
import { writeAtomically } from '../../io/files.js';
import { withAdapter } from '../../models/adapters.js';
import { parameterSpecs } from '../../models/bert-dca.js';
import type { ParameterSpec } from '../../models/parameters.js';
import { Weights } from '../../models/weights.js';
import { fitTemperature, tempered } from '../../train/calibration.js';
import { SpoiltProcessError } from '../../train/capture/capture.js';
import { restoreMoments } from '../../train/checkpoint.js';
import { cacheFor, tuningOf } from '../../train/freezing.js';
import { runLoop } from '../../train/loop.js';
import { lossSettingsFor } from '../../train/prepare/training-data.js';
import { labelRows, type StudentRows, studentTargets } from '../../train/teach/model-labels.js';
import { createTrainer } from '../../train/trainer.js';
import { type Cell, cellFile, type CellKey, type DoneCell, type PartScores } from '../sweep-folder.js';
import { cellStore, pause, type Progress, resumed } from './cell-store.js';
import { attentionMass, dictionaryShare } from './coverage.js';
import type { Supplies, SharedCache } from './shared-cache.js';

/** Trains as `train` does. If the signal stops it, the cell is saved in `pauseFile`, if there is one. */
export async function trainCell(
  { arm, initial, record, backend, targets, frozen, cache, losses }: Supplies,
  seed: number,
  pauseFile: string | undefined,
  watched: Watched,
): Promise<Progress> {
  const started = performance.now();
  const { architecture, labels } = record;
  const config = { ...arm.config, train: { ...arm.config.train, seed } };
  const { progress, latest } = resumed(
    pauseFile,
    parameterSpecs(architecture, tuningOf(config, architecture)),
  );
  const trainer = createTrainer({
    ...{ backend, architecture, config, losses, lender: frozen },
    lossSettings: lossSettingsFor(config, labels, targets.train),
    source: (use) => initial.weights((stored) => use((spec) => latest.get(spec.name) ?? stored(spec))),
  });
  latest.clear();
  try {
    const { optimizer } = trainer;
    if (pauseFile && progress.state.step > 0) restoreMoments(pauseFile, optimizer);
    const rows = { training: targets.train, validation: targets.validation };
    trainer.cache = cache ?? (await cacheFor(trainer, rows, watched));
    await runLoop(trainer, progress.state, { store: cellStore(progress, optimizer), ...rows, ...watched });
    progress.seconds += (performance.now() - started) / 1000;
    if (pauseFile && !progress.state.ended && progress.state.step > 0) pause(pauseFile, progress, optimizer);
    return progress;
  } finally {
    trainer.dispose();
  }
}

/** Seven digits are all that float32 has, and take half the disk. */
const rounded = (value: number): number => Number(value.toPrecision(7));

/** As it would be exported: adapters are merged, and nothing is in int8, so that all arms are scored alike. */
async function bestModel(
  { arm, record: { architecture }, initial, backend, frozen, cache }: Supplies,
  best: Progress['best'],
): Promise<{ weights: Weights; cache?: FrozenCache }> {
  const tuning = tuningOf(arm.config, architecture);
  if (!tuning.adapterRank && backend.runtime.precision !== 'int8') {
    const read = ({ name }: ParameterSpec): Float32Array => best.get(name)!;
    return {
      weights: new Weights(backend, architecture, read, 'scoring', { tuning, lender: frozen }),
      cache,
    };
  }
  const inFloats = await floatBackend(backend);
  const weights = initial.weights((stored) => {
    const read = (spec: ParameterSpec): Float32Array =>
      withAdapter(spec, best.get(spec.name) ?? stored(spec)!, (name) => best.get(name));
    return new Weights(inFloats, architecture, read, 'scoring');
  });
  weights.pack();
  return { weights };
}

/** A first pass and then a second, as in `train`. If the signal stops either, the cell starts afresh next time. */
async function trainTaughtCell(
  supplies: Supplies,
  rows: StudentRows,
  seed: number,
  watched: Watched,
): Promise<Progress> {
  const { arm, record, preprocessor, targets } = supplies;
  const { labels } = record;
  const first = await trainCell(supplies, seed, undefined, watched);
  if (!first.state.ended) return first;
  const { weights } = await bestModel(supplies, first.best);
  let training: Target[];
  try {
    const raw = { score: (windows: Target[]) => scoreTargets(weights, windows) };
    const outcomes = outcomesOf(
      labels,
      targets.validation,
      await scoreWindows(raw, labels, targets.validation),
    );
    const temperature = arm.config.train.calibrate ? fitTemperature(outcomes) : 1;
    const score: Engine['score'] = async (windows) =>
      (await raw.score(windows)).map(({ probabilities }) => ({
        probabilities: tempered(probabilities, temperature),
      }));
    const model = { task: record, preprocessor, engine: { score } };
    training = studentTargets(rows, await labelRows(model, rows, labels, arm.config.teacher, {}), labels);
  } finally {
    weights.dispose();
  }
  // The shared cache has none of the pool's texts.
  const student = { ...supplies, targets: { ...targets, train: training }, cache: undefined };
  const second = await trainCell(student, seed, undefined, watched);
  return { ...second, seconds: first.seconds + second.seconds };
}

/** It takes no signal: stopping here would lose a whole cell to save seconds. */
export async function scoreBest(
  supplies: Supplies,
  { best }: Progress,
): Promise<Pick<DoneCell, 'temperature' | 'validation' | 'test' | 'behaviour'>> {
  const { arm, record, targets, realTargets, preprocessor, checks } = supplies;
  const { weights, cache } = await bestModel(supplies, best);
  best.clear();
  try {
    const score: Engine['score'] = (windows) => scoreTargets(weights, windows, { attention: true, cache });
    const validation = await scoreWindows({ score }, record.labels, targets.validation);
    const test = await scoreWindows({ score }, record.labels, targets.test);
    const temperature = arm.config.train.calibrate
      ? fitTemperature(outcomesOf(record.labels, targets.validation, validation))
      : 1;
    const partScores = (scores: TargetScores[], part: 'validation' | 'test'): PartScores => ({
      probabilities: scores.map(({ probabilities }) => tempered(probabilities, temperature).map(rounded)),
      ...(record.architecture.semantic === 'entity'
        ? { attentionMass: null }
        : {
            attentionMass: realTargets[part].map((target, row) =>
              rounded(attentionMass(target, scores[row]!)),
            ),
            dictionaryShare: realTargets[part].map((target) => rounded(dictionaryShare(target))),
          }),
    });
    const answers = checks
      ? await answerBehaviour(
          { preprocessor, seen: checks.seen, task: record, engine: { score } },
          checks.language,
        )
      : [];
    return {
      temperature,
      validation: partScores(validation, 'validation'),
      test: partScores(test, 'test'),
      behaviour: behaviourScores(answers) ?? undefined,
    };
  } finally {
    weights.dispose();
  }
}

/**
 * Runs one cell and writes its file, or gives nothing if the signal stopped it. It depends on no other cell,
 * so cells can run in any order.
 */
export async function runCell(
  folder: string,
  sharedCache: SharedCache,
  key: CellKey,
  watched: Watched,
): Promise<Cell | undefined> {
  const pauseFile = cellFile(folder, key, 'safetensors');
  let started = performance.now();
  const elapsed = (): number => (performance.now() - started) / 1000;
  let cell: Cell;
  try {
    const supplies = await sharedCache.supplies(key, watched);
    if (watched.signal?.aborted) return undefined;
    const progress = await (supplies.studentRows
      ? trainTaughtCell(supplies, supplies.studentRows, key.seed, watched)
      : trainCell(supplies, key.seed, pauseFile, watched));
    const { state, curve, bestStep } = progress;
    if (!state.ended) return undefined;
    started = performance.now();
    const scores = await scoreBest(supplies, progress);
    const { runtime } = supplies.backend;
    const seconds = progress.seconds + elapsed();
    cell = { ...key, status: 'done', seconds, steps: state.step, bestStep, runtime, curve, ...scores };
  } catch (error) {
    // Every later cell would fail too.
    if (error instanceof SpoiltProcessError || (error as NodeJS.ErrnoException).syscall) throw error;
    const cause = messageOf(withOutOfMemoryWorded(error, 'outside a training step'));
    cell = { ...key, status: 'failed', seconds: elapsed(), cause };
  }
  writeAtomically(cellFile(folder, key), `${JSON.stringify(cell)}\n`);
  rmSync(pauseFile, { force: true });
  return cell;
}
