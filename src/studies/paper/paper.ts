import { join } from 'node:path';
import type { RuntimeOptions } from '../../backend/runtime.js';
import { InputError } from '../../errors.js';
import type { Observed } from '../../events.js';
import { tryLock } from '../../io/lock.js';
import { scoreNews } from '../news/score-news.js';
import { inSection, type PaperConfig, type PaperConfigInput, readPaperConfig } from './config.js';
import { fitStep } from './fit-step.js';
import { claimFolder, DATA_FOLDER } from './folder.js';
import { layGroundwork, panelOf, requirePrices } from './panels.js';
import { writePaperReport } from './report.js';
import type { PaperResult } from './results.js';
import { sequenceFor } from './sequence.js';

export interface PaperOptions extends Observed, RuntimeOptions {
  /** A YAML file, or its settings. */
  config: string | PaperConfigInput;
  out: string;
  overwrite?: boolean;
  signal?: AbortSignal;
}

async function runPaper(config: PaperConfig, options: PaperOptions): Promise<PaperResult> {
  const { out, onEvent } = options;
  const groundwork = await layGroundwork(config, join(out, DATA_FOLDER), { onEvent });
  const { design } = groundwork;
  const journal = join(groundwork.folder, 'score-log.jsonl');
  const { firmDays, read, scored, resumed, dropped } = await inSection('news', () =>
    scoreNews({
      ...options,
      ...config.news,
      news: config.news.file,
      journal,
      checkFirms: (firms) => requirePrices(firms, groundwork),
    }),
  );
  const frames = {
    year: await panelOf('year', groundwork, firmDays, config),
    quarter: await panelOf('quarter', groundwork, firmDays, config),
  };
  const findings = {
    design,
    scorer: config.news.model === undefined ? ('dictionary' as const) : ('model' as const),
    news: { read, scored, resumed, dropped },
    dropped: { News: dropped, ...groundwork.dropped },
    tables: sequenceFor(design).map((step, place) => fitStep(step, frames[step.period], design, place === 0)),
  };
  return { report: await writePaperReport(out, findings, frames.year, options), ...findings };
}

/** The BERT-DCA paper's tables, from news and prices to one report. The same call goes on from where a stopped one was. */
export async function studyPaper(options: PaperOptions): Promise<PaperResult> {
  const { out } = options;
  const config = readPaperConfig(options.config);
  const release = tryLock(out);
  if (!release)
    throw new InputError(`Another job is writing to ${out}. Wait for it, or choose another --out.`);
  try {
    claimFolder(config, options);
    return await runPaper(config, options);
  } finally {
    release();
  }
}
