import { existsSync } from 'node:fs';
import { z } from 'zod';
import { computeMetrics, type LabelMetrics, type Metrics } from '../evaluate/metrics.js';
import { readJson, readParsed } from '../io/files.js';
import { withSafetensors } from '../models/weight-files/safetensors.js';
import { readRun, runFile, type RunRecord } from '../run/folder.js';
import type { Layer } from '../run/resolve-config.js';
import { storedLayer } from '../run/stored-config.js';
import type { LogLine } from './learning-curves.js';
import type { ScoredRow } from './score-tables.js';

/** Older runs stored no calibration error. */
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
});

const rowSchema = z.object({
  text: z.string(),
  entity: z.string().optional(),
  spans: z.array(z.object({ start: z.int(), end: z.int() })),
  label: z.string(),
  probabilities: z.custom<Record<string, number>>(),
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

/** None if there is no such file. A last line that is still being written is left out. */
function readLines<Line>(file: string, parse: (value: unknown) => Line): Line[] {
  if (!existsSync(file)) return [];
  return readParsed(file, (text) =>
    text
      .split('\n')
      .slice(0, -1)
      .map((line) => parse(JSON.parse(line))),
  );
}

export function readLog(folder: string): LogLine[] {
  return readLines(runFile(folder, 'metrics'), (line) => line as LogLine);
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
  const rows = readLines(runFile(folder, 'validation'), (line): ScoredRow => {
    const { label, probabilities, ...row } = rowSchema.parse(line);
    return {
      ...row,
      truth: labels.indexOf(label),
      probabilities: labels.map((name) => probabilities[name]!),
    };
  });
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
