import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomically } from '../../files.js';
import { cannotWrite } from '../../out-file.js';
import { REPORT_FILE } from '../../report/write.js';
import { type OutOptions, requireFolder } from '../output.js';
import { priceFiles } from '../prices/read.js';
import type { PaperConfig } from './config.js';

/** The job's settings. It also shows that the folder is a job's, and so that the files in it may be replaced. */
const SETTINGS_FILE = 'study-paper.json';
export const DATA_FOLDER = 'data';

function inputsOf({ news, prices, firms, ratings }: PaperConfig): string[] {
  const tables = [news.file, news.aliases, news.lexicon, firms?.files, ratings?.file];
  return [
    ...tables.flatMap((files) => files ?? []),
    ...priceFiles([...prices.files, ...(prices.market ?? [])]),
  ];
}

/** Takes a new or empty folder, or an earlier job's. A user's own may well have a `data/` or `tables/` with our names. */
export function claimFolder(config: PaperConfig, { out, overwrite }: OutOptions & { out: string }): void {
  const isOurs = existsSync(join(out, SETTINGS_FILE));
  const mayReplace = !isOurs || overwrite || !existsSync(join(out, REPORT_FILE));
  requireFolder({ out, overwrite: mayReplace }, isOurs ? inputsOf(config) : []);
  if (!isOurs && readdirSync(out).length > 0)
    throw cannotWrite(out, 'it holds files that study paper did not make');
  writeAtomically(join(out, SETTINGS_FILE), `${JSON.stringify(config, null, 2)}\n`);
}
