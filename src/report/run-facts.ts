import { existsSync } from 'node:fs';
import { z } from 'zod';
import type { BehaviourScores } from '../evaluate/behaviour.js';
import { computeMetrics, type LabelMetrics, type Metrics } from '../evaluate/metrics.js';
import { type LogLine, readLog, readValidationOutcomes } from '../evaluate/run-lines.js';
import { readJson } from '../io/files.js';
import { withSafetensors } from '../models/weight-files/safetensors.js';
import { modelLabelledSchema, readRun, runFile, type RunRecord } from '../run/folder.js';
import type { Layer } from '../run/resolve-config.js';
import { storedLayer } from '../run/stored-config.js';
import type { ScoredRow } from './score-tables.js';

/** Older runs stored no calibration error or AUC. */
export type StoredMetrics = LabelMetrics & Partial<Metrics>;

const resultSchema = z.object({
  status: z.string(),
  backend: z.string(),
  device: z.string(),
  precision: z.string(),
  steps: z.int(),
  entitiesPerSecond: z.number().nullable(),
  bestStep: z.int().nullable(),
  validation: z.custom<StoredMetrics>().nullable(),
  modelLabelled: modelLabelledSchema.optional(),
  behaviour: z.custom<BehaviourScores>().nullish(),
});

/** What a run's folder says about it. Any run has a record and settings; the rest depends on how far it got. */
export interface RunFacts {
  record: RunRecord;
  settings: Layer;
  log: LogLine[];
  result?: z.infer<typeof resultSchema>;
  bestStep?: number;
  temperature?: number;
  /** Of the best checkpoint. */
  validation?: StoredMetrics;
  rows: ScoredRow[];
}

function readBest(folder: string): Pick<RunFacts, 'bestStep' | 'temperature' | 'validation'> {
  const file = runFile(folder, 'best');
  if (!existsSync(file)) return {};
  const { state = '{}', temperature } = withSafetensors(file, ({ metadata }) => metadata);
  const { step, validation } = JSON.parse(state) as { step?: number; validation?: StoredMetrics | null };
  return {
    bestStep: step,
    temperature: temperature ? Number(temperature) : undefined,
    validation: validation ?? undefined,
  };
}

export function readRunFacts(folder: string): RunFacts {
  const run = readRun(folder);
  const { labels } = run.record;
  const result = existsSync(runFile(folder, 'result'))
    ? readJson(runFile(folder, 'result'), resultSchema)
    : undefined;
  const best = readBest(folder);
  const rows = readValidationOutcomes(run);
  return {
    record: run.record,
    settings: storedLayer(run),
    log: readLog(folder),
    result,
    bestStep: result?.bestStep ?? best.bestStep,
    temperature: best.temperature,
    validation: rows.length > 0 ? computeMetrics(labels, rows) : (result?.validation ?? best.validation),
    rows,
  };
}
