import { hash } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { VERSION } from '../../base/version.js';
import type { Observed } from '../../events.js';
import { readParsed, writeAtomically } from '../../io/files.js';
import { type Baseline, runBaselines } from '../baselines/baselines.js';
import type { Sweep } from '../sweep-folder.js';

interface Kept {
  /** Of all that the baselines depend on. */
  sha256: string;
  baselines: Baseline[];
}

/** The baselines of one fold, for each of the grid's dictionaries. They are fitted once and kept in the sweep's folder. */
export async function foldBaselines(
  { folder, labels, lexicon, gridLexicons, folds }: Sweep,
  fold: number,
  options: Observed & { signal?: AbortSignal },
): Promise<Baseline[]> {
  const task = { labels, lexicon, namedLexicons: gridLexicons, ...folds[fold]! };
  const sha256 = hash('sha256', JSON.stringify([VERSION, task]));
  const file = join(folder, 'baselines', `fold${fold}.json`);
  const kept = existsSync(file) ? readParsed(file, (text) => JSON.parse(text) as Kept) : undefined;
  if (kept?.sha256 === sha256) return kept.baselines;
  const baselines = await runBaselines(task, options);
  mkdirSync(dirname(file), { recursive: true });
  writeAtomically(file, JSON.stringify({ sha256, baselines } satisfies Kept));
  return baselines;
}
