import { existsSync } from 'node:fs';
import { z } from 'zod';
import type { StepMetrics, ValidationMetrics } from '../events.js';
import { readParsed } from '../io/files.js';
import { isObject } from '../io/table/entry.js';
import { type Run, runFile } from '../run/folder.js';
import type { Outcome } from './metrics.js';

const rowSchema = z.object({
  text: z.string(),
  entity: z.string().optional(),
  spans: z.array(z.object({ start: z.int(), end: z.int() })),
  label: z.string(),
  /** Only if the run had several. */
  file: z.string().optional(),
  probabilities: z.custom<Record<string, number>>(isObject),
});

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

/** A line of metrics.jsonl. */
export type LogLine = StepMetrics | ValidationMetrics;

export function readLog(folder: string): LogLine[] {
  return readLines(runFile(folder, 'metrics'), (line) => line as LogLine);
}

/** As the best checkpoint scored them. Not every run keeps them. */
export function readValidationRows(folder: string): z.infer<typeof rowSchema>[] {
  return readLines(runFile(folder, 'validation'), (line) => rowSchema.parse(line));
}

/** The same rows, with their labels and probabilities by the places of the run's labels. */
export function readValidationOutcomes({
  folder,
  record: { labels },
}: Run): (Omit<z.infer<typeof rowSchema>, 'probabilities'> & Outcome)[] {
  return readValidationRows(folder).map((row) => ({
    ...row,
    truth: labels.indexOf(row.label),
    probabilities: labels.map((name) => row.probabilities[name]!),
  }));
}
