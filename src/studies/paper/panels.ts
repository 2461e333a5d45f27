import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { quoted } from '../../base/lists.js';
import { nameKey } from '../../data/rows/columns.js';
import { InputError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import { writeOutFile } from '../../io/out-file.js';
import { claimFiles, removeOwn } from '../../io/own-files.js';
import { csvLines } from '../../io/table/write.js';
import { type CrashPeriod, type CrashResult, measureCrashRisk } from '../crash/crash.js';
import type { Dropped } from '../dropped.js';
import { readColumns } from '../input/columns.js';
import { firmFinder } from '../input/ids.js';
import { FIRM_NAMES } from '../input/roles.js';
import { type FirmDays, INDEX_COLUMNS, indexByPeriod } from '../news/aggregate.js';
import { readPrices } from '../prices/read.js';
import { asUntyped } from '../regress/cells.js';
import { type Frame, readFrame } from '../regress/frame.js';
import { inSection, type PaperConfig } from './config.js';
import { columnsOfDesign, designFor, type PaperDesign, rehearse, USUAL } from './design.js';
import { DATA_FOLDER } from './folder.js';
import { readRatings } from './ratings.js';
import { MEASURES } from './sequence.js';

// The regressions read the tables that are written here, so `study regress` gives the same from them.

const OWN_COLUMNS = [...INDEX_COLUMNS, ...MEASURES, 'ret', 'sigma', 'kv'];
const OWN_VALUES = OWN_COLUMNS.filter((name) => name !== 'firm' && name !== 'period');

/** Everything but the news, which can take hours and so comes last. */
interface Groundwork {
  folder: string;
  design: PaperDesign;
  crash: Record<CrashPeriod, CrashResult>;
  dropped: Record<string, Dropped>;
  /** The files that make up each panel. */
  files: Record<CrashPeriod, string[]>;
}

function save(folder: string, name: string, rows: readonly object[], { firms }: PaperConfig): string {
  const file = join(folder, `${name}.csv`);
  claimFiles(dirname(folder), [`${DATA_FOLDER}/${name}.csv`]);
  // These files are read along with the user's, and only a byte order mark outranks the encoding named for those.
  writeOutFile(file, [firms?.encoding === undefined ? '' : '\ufeff', ...csvLines(rows)]);
  return file;
}

function frameOf(data: string[], config: PaperConfig, { onEvent }: Observed): Promise<Frame> {
  const wanted = [...OWN_COLUMNS, 'rating', ...Object.values(USUAL).flat(), ...columnsOfDesign(config)];
  return readFrame({ ...config.firms, data, onEvent }, wanted);
}

/** A user's `ret` could be taken for ours. Their `RET` is another column, unless the config asks for it as `ret`. */
async function requireOtherNames(config: PaperConfig, { onEvent }: Observed): Promise<void> {
  const asked = columnsOfDesign(config);
  // They show the reader which row is the header.
  const names = [...OWN_COLUMNS, ...FIRM_NAMES.flat(), 'year'];
  const specs = Object.fromEntries(names.map((name) => [name, { type: asUntyped, optional: true }]));
  for (const file of config.firms?.files ?? []) {
    const { header } = await readColumns(file, specs, { ...config.firms, columns: undefined });
    for (const column of header) {
      const own = OWN_VALUES.find((name) => nameKey(name) === nameKey(column));
      if (own === undefined) continue;
      const clash = `${file} has a column ${quoted(column)}, and the study makes its own ${quoted(own)}.`;
      if (column === own || asked.includes(own)) throw new InputError(`${clash} Rename or remove yours.`);
      if (!asked.includes(column)) notify(onEvent, `${clash} Yours is not used.`);
    }
  }
}

/** Each firm-quarter with its year's values of the user's columns, as they were written. */
function byQuarter(yearly: Frame, quarters: CrashResult['rows'], columns: string[]): object[] {
  const cellsOf = (name: string): (string | undefined)[] => {
    const { values, levels } = yearly.variable(name, 'groups');
    return Array.from(values, (code) => levels![code]);
  };
  const years = cellsOf('period');
  const rowOf = new Map(cellsOf('firm').map((firm, row) => [`${firm} ${years[row]}`, row]));
  const cells = columns.map((name) => [name, cellsOf(name)] as const);
  return quarters.map(({ firm, period }) => {
    const row = rowOf.get(`${firm} ${period.slice(0, 4)}`) ?? -1;
    return { firm, period, ...Object.fromEntries(cells.map(([name, own]) => [name, own[row] ?? null])) };
  });
}

export async function layGroundwork(
  config: PaperConfig,
  folder: string,
  observed: Observed,
): Promise<Groundwork> {
  await inSection('firms', () => requireOtherNames(config, observed));
  const ratings = await inSection(
    'ratings',
    () => config.ratings && readRatings(config.ratings.file, { ...config.ratings, ...observed }),
  );
  const { year, quarter } = await inSection('prices', async () => {
    const prices = await readPrices(config.prices.files, { ...config.prices, ...observed });
    const by = (period: CrashPeriod): CrashResult => measureCrashRisk(prices, { ...config.prices, period });
    return { year: by('year'), quarter: by('quarter') };
  });

  mkdirSync(folder, { recursive: true });
  removeOwn(dirname(folder), [`${DATA_FOLDER}/ratings-year.csv`, `${DATA_FOLDER}/firms-quarter.csv`]);
  const files = {
    year: [
      save(folder, 'crash-year', year.rows, config),
      ...(ratings ? [save(folder, 'ratings-year', ratings.rows, config)] : []),
      ...(config.firms?.files ?? []),
    ],
    quarter: [save(folder, 'crash-quarter', quarter.rows, config)],
  };
  const yearly = await inSection('firms', () => frameOf(files.year, config, observed));
  const design = designFor(config, yearly);
  rehearse(design, yearly);
  const { controls, filter, cluster } = design;
  const carried = columnsOfDesign({ controls, filter, cluster }).filter(
    (name) => !OWN_COLUMNS.includes(name),
  );
  if (carried.length > 0)
    files.quarter.push(save(folder, 'firms-quarter', byQuarter(yearly, quarter.rows, carried), config));
  const dropped = {
    'Prices, by year': year.dropped,
    'Prices, by quarter': quarter.dropped,
    ...(ratings && { Ratings: ratings.dropped }),
  };
  return { folder, design, crash: { year, quarter }, dropped, files };
}

/** For the firms of the news. */
export function requirePrices(firms: string[], { crash }: Groundwork): void {
  const priced = [...new Set(crash.year.rows.map(({ firm }) => firm))];
  const placeOf = firmFinder(priced);
  if (firms.length === 0 || firms.some((firm) => placeOf(firm) !== undefined)) return;
  throw new InputError(
    `No firm of the news, such as ${quoted(firms[0])}, is among those of the prices, such as ${quoted(priced[0])}. ` +
      'Use the same codes in both.',
  );
}

export function panelOf(
  period: CrashPeriod,
  { folder, files }: Groundwork,
  firmDays: FirmDays,
  config: PaperConfig,
): Promise<Frame> {
  const [crash, ...others] = files[period];
  const index = save(folder, `index-${period}`, indexByPeriod(firmDays, period), config);
  return frameOf(
    [crash!, index, ...others],
    period === 'year' ? config : { ...config, firms: undefined },
    {},
  );
}
