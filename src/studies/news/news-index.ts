import { rmSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { lexiconFiles } from '../../data/lexicon/names.js';
import { InputError } from '../../errors.js';
import { PARTIAL_SUFFIX } from '../../io/files.js';
import { lockOutFile } from '../../io/out-file.js';
import type { Frequency } from '../calendar.js';
import { momentText } from '../input/moments.js';
import { type OutOptions, requireRowsFile, writeRows } from '../output.js';
import { INDEX_COLUMNS, indexByPeriod, type IndexRow, type Mentions } from './aggregate.js';
import { type NewsCounts, scoreNews, type ScoreNewsOptions } from './score-news.js';

export interface IndexOptions extends Omit<ScoreNewsOptions, 'journal' | 'checkFirms'>, OutOptions {
  /** A year by default. */
  period?: Frequency;
  /** A file for each firm's score in each item. */
  mentions?: string;
}

export interface IndexResult extends NewsCounts {
  /** A scored item counts once for each of its firms. */
  mentions: number;
  firms: number;
  rows: IndexRow[];
}

interface MentionRow {
  firm: string;
  /** On the exchange's clock, with the time of day if it is known. */
  date: string;
  score: number;
  /** Of the news table, from 1, not counting its header or empty rows. */
  row: number;
}

/** As `study backtest` reads them. */
export function mentionRows({ firms, firm, days, seconds, score, row }: Mentions): MentionRow[] {
  return Array.from(firm, (place, at) => ({
    firm: firms[place]!,
    date: momentText(days[at]!, seconds[at]!),
    score: score[at]!,
    row: row[at]! + 1,
  }));
}

/** Each firm's news sentiment by period. With `out`, the same call goes on from where a stopped one was. */
export async function studyIndex(options: IndexOptions): Promise<IndexResult> {
  const { out, mentions: mentionsFile, overwrite, period = 'year' } = options;
  const outs = [out, mentionsFile].filter((file) => file !== undefined);
  if (new Set(outs.map((file) => resolve(file))).size < outs.length)
    throw new InputError(`--out and --mentions are both ${out}. Give each a file of its own.`);
  const inputs = [options.news, options.aliases, lexiconFiles(options.lexicon)].flat();
  const requireFree = (): void => outs.forEach((file) => requireRowsFile({ out: file, overwrite }, inputs));
  requireFree();
  const journal = outs[0] && `${outs[0]}${PARTIAL_SUFFIX}.scores`;
  const unlock = outs[0] === undefined ? undefined : lockOutFile(outs[0]);
  try {
    const { mentions, firmDays, ...counts } = await scoreNews({ ...options, journal });
    // Hours may have passed since the first look.
    requireFree();
    if (mentionsFile !== undefined) writeRows(mentionsFile, mentionRows(mentions));
    const rows = indexByPeriod(firmDays, period);
    if (out !== undefined) writeRows(out, rows, INDEX_COLUMNS);
    if (journal) rmSync(journal);
    return { ...counts, mentions: mentions.row.length, firms: mentions.firms.length, rows };
  } finally {
    if (journal && statSync(journal, { throwIfNoEntry: false })?.size === 0) rmSync(journal);
    unlock?.();
  }
}
