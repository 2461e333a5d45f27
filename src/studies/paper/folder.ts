import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { lexiconFiles } from '../../data/lexicon/names.js';
import { cannotWrite } from '../../errors.js';
import { writeAtomically } from '../../io/files.js';
import { isEmptyFolder } from '../../io/own-files.js';
import { REPORT_FILE } from '../../report/write.js';
import { type OutOptions, requireFolder } from '../output.js';
import { priceFiles } from '../prices/read.js';
import type { PaperConfig } from './config.js';

/** The job's settings. It also shows that the folder is a job's, and so that the files in it may be replaced. */
const SETTINGS_FILE = 'study-paper.json';
export const DATA_FOLDER = 'data';

function inputsOf({ news, prices, firms, ratings }: PaperConfig): string[] {
  const tables = [news.file, news.aliases, lexiconFiles(news.lexicon), firms?.files, ratings?.file];
  return [
    ...tables.flatMap((files) => files ?? []),
    ...priceFiles([...prices.files, ...(prices.market ?? [])]),
  ];
}

/** Takes a new or empty folder, or an earlier job's. A user's own may well have a `data/` or `tables/` with our names. */
export function claimFolder(
  config: PaperConfig,
  { out, overwrite, config: source }: OutOptions & { out: string; config: unknown },
): void {
  const isOurs = existsSync(join(out, SETTINGS_FILE));
  if (!isOurs && statSync(out, { throwIfNoEntry: false })?.isDirectory() && !isEmptyFolder(out))
    throw cannotWrite(out, 'it holds files that study paper did not make');
  const mayReplace = overwrite || !existsSync(join(out, REPORT_FILE));
  requireFolder({ out, overwrite: mayReplace }, isOurs ? [source, ...inputsOf(config)] : [], [SETTINGS_FILE]);
  writeAtomically(join(out, SETTINGS_FILE), `${JSON.stringify(config, null, 2)}\n`);
}
