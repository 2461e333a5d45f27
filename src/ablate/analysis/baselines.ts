import { hash } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { groupBy } from '../../base/group-by.js';
import { VERSION } from '../../base/version.js';
import type { Watched } from '../../events.js';
import { readParsed, writeAtomically } from '../../io/files.js';
import { mean } from '../../stats/summary.js';
import { type Baseline, runBaselines } from '../baselines/baselines.js';
import { drawRows, sizeSuffix } from '../plan/draws.js';
import type { Sweep } from '../sweep-folder.js';
import type { Contender } from './pool.js';

interface Kept {
  /** Of all that the baselines depend on. */
  sha256: string;
  baselines: Baseline[];
}

/** The baselines of one fold, for each of the grid's dictionaries. They are fitted once and kept in the sweep's folder. */
async function foldBaselines(
  { folder, labels, lexicon, gridLexicons, folds }: Sweep,
  { fold, rows, seed = 0 }: { fold: number; rows?: number; seed?: number },
  options: Watched,
): Promise<Baseline[]> {
  const all = folds[fold]!.train;
  const train = drawRows(all, rows, seed).map((place) => all[place]!);
  const task = { labels, lexicon, namedLexicons: gridLexicons, ...folds[fold]!, train };
  const sha256 = hash('sha256', JSON.stringify([VERSION, task]));
  const file = join(folder, 'baselines', `${rows ? `rows${rows}-seed${seed}-` : ''}fold${fold}.json`);
  const kept = existsSync(file) ? readParsed(file, (text) => JSON.parse(text) as Kept) : undefined;
  if (kept?.sha256 === sha256) return kept.baselines;
  const baselines = await runBaselines(task, options);
  mkdirSync(dirname(file), { recursive: true });
  writeAtomically(file, JSON.stringify({ sha256, baselines } satisfies Kept));
  return baselines;
}

/** The baselines at each size that `arms` have reached, fitted on the very rows that the arms drew. */
export async function baselineContenders(
  sweep: Sweep,
  folds: number[],
  arms: Contender[],
  options: Watched,
): Promise<Contender[]> {
  const isSized = sweep.arms.some(({ rows }) => rows);
  const fitted: (Baseline & { rows?: number; seed?: number })[] = [];
  for (const [rows, ofSize] of groupBy(arms, ({ rows }) => rows)) {
    const seeds = new Set(rows ? ofSize.flatMap(({ runs }) => runs.map(({ seed }) => seed)) : [undefined]);
    for (const seed of seeds) {
      for (const fold of folds) {
        for (const baseline of await foldBaselines(sweep, { fold, rows, seed }, options))
          fitted.push({ ...baseline, name: baseline.name + (isSized ? sizeSuffix(rows) : ''), rows, seed });
      }
    }
  }
  return [...groupBy(fitted, ({ name }) => name)].map(([name, own]) => ({
    name,
    rows: own[0]!.rows,
    settings: [...new Set(own.map(({ settings }) => settings))].join('; '),
    givesProbabilities: own[0]!.givesProbabilities,
    runs: [...groupBy(own, ({ seed }) => seed)].map(([seed, byFold]) => ({
      seed,
      validation: byFold.flatMap(({ validation }) => validation),
      test: byFold.flatMap(({ test }) => test),
      seconds: mean(byFold.map(({ seconds }) => seconds)),
    })),
  }));
}
