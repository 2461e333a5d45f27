import { tryReport } from '../train/reporting.js';
import { type Analysis, analyseSweep } from './analysis/analysis.js';
import type { AblateOptions } from './options.js';
import type { Sweep } from './sweep-folder.js';

export interface Conclusion {
  /** Null if the sweep was interrupted. */
  analysis: Analysis | null;
  /** The path of report.html, if it was written. */
  report: string | null;
}

export async function conclude(sweep: Sweep, options: AblateOptions): Promise<Conclusion> {
  const { baselines, signal, onEvent } = options;
  let analysis: Analysis;
  try {
    signal?.throwIfAborted();
    analysis = await analyseSweep(sweep, { baselines, signal, onEvent });
  } catch (error) {
    if (signal?.aborted) return { analysis: null, report: null };
    throw error;
  }
  const write = async (): Promise<string> =>
    (await import('./report/report.js')).writeSweepReport(sweep, analysis, options);
  return { analysis, report: sweep.config.train.report ? await tryReport(write, options) : null };
}
