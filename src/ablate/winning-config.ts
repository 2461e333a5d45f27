import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { recordTerms } from '../data/rows/public-sets.js';
import { canonicalRow } from '../data/rows/canonical.js';
import { writeAtomically } from '../io/files.js';
import { jsonLines } from '../io/json-lines.js';
import { configSchema } from '../run/config.js';
import { drawnFold } from './plan/draws.js';
import type { Plan } from './plan/plan.js';
import { poolOfCell } from './plan/pool.js';
import { type Arm, type Part, SWEEP_FILES, sweepFile } from './sweep-folder.js';

/** Writes the arm's config, and the rows of its first cell, which `train` then repeats. */
export async function writeWinningConfig(plan: Plan, arm: Arm): Promise<string> {
  const [{ folder, record, rows, examples }, { name, config }] = [plan, arm];
  const fold = drawnFold(plan, { seed: record.seeds[0]!, fold: 0 }, arm);
  // Each test file has terms of its own.
  fold.test = fold.test.filter((index) => !rows[index]!.testFile);
  mkdirSync(sweepFile(folder, 'parts'), { recursive: true });
  const path = (part: string): string => join(SWEEP_FILES.parts, `${part}.jsonl`);
  const parts = Object.entries(fold).map(
    ([part, indices]) => [part, indices.map((index) => examples[index]!)] as const,
  );
  const pool = poolOfCell(plan, fold, arm);
  for (const [part, own] of pool.length > 0 ? [...parts, ['unlabelled', pool] as const] : parts) {
    const file = join(folder, path(part));
    writeAtomically(file, jsonLines(own.map(canonicalRow)));
    const { licence, credit } = record.data[part as Part | 'unlabelled'] ?? record.data.train;
    if (licence && credit) await recordTerms([file], { licence, credit });
  }
  // The rows are canonical now, so how the user's file had to be read no longer applies.
  const { maxLength } = config.data;
  const data = {
    train: path('train'),
    validation: path('validation'),
    unlabelled: pool.length > 0 ? path('unlabelled') : undefined,
    maxLength,
    wholeText: record.wholeText,
  };
  const file = sweepFile(folder, 'winner');
  const comment = `# ${name.replace(/\s/g, ' ')} had the highest mean validation macro-F1.\n`;
  writeAtomically(file, comment + stringify({ ...configSchema.parse(config), data }));
  return file;
}
