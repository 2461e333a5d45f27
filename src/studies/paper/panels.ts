import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Observed } from '../../events.js';
import { type CrashResult, measureCrashRisk } from '../crash/crash.js';
import type { Dropped } from '../dropped.js';
import { type FirmDays, INDEX_COLUMNS, indexByPeriod } from '../news/aggregate.js';
import { writeRows } from '../output.js';
import { readPrices } from '../prices/read.js';
import { type Frame, readFrame } from '../regress/frame.js';
import type { PaperConfig } from './config.js';
import { columnsOfDesign, type Design, designFor, USUAL } from './design.js';
import { readRatings } from './ratings.js';
import { MEASURES } from './sequence.js';

// The regressions read the tables that are written here, so `study regress` gives the same from them.

const OWN_COLUMNS = [...INDEX_COLUMNS, ...MEASURES, 'ret', 'sigma', 'kv'];

/** Everything but the news, which can take hours and so comes last. */
export interface Groundwork {
  folder: string;
  design: Design;
  crash: Record<'year' | 'quarter', CrashResult>;
  dropped: Record<string, Dropped>;
  /** The files that make up each panel. */
  files: Record<'year' | 'quarter', string[]>;
}

function save(folder: string, name: string, rows: readonly object[]): string {
  const file = join(folder, `${name}.csv`);
  writeRows(file, rows);
  return file;
}

function frameOf(data: string[], config: PaperConfig, { onEvent }: Observed): Promise<Frame> {
  const wanted = [...OWN_COLUMNS, 'rating', ...Object.values(USUAL).flat(), ...columnsOfDesign(config)];
  return readFrame({ ...config.firms, data, onEvent }, wanted);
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
  const ratings =
    config.ratings && (await readRatings(config.ratings.file, { ...config.ratings, ...observed }));
  const prices = await readPrices(config.prices.files, { ...config.prices, ...observed });
  const [year, quarter] = (['year', 'quarter'] as const).map((period) =>
    measureCrashRisk(prices, { ...config.prices, period }),
  ) as [CrashResult, CrashResult];

  mkdirSync(folder, { recursive: true });
  for (const name of ['ratings', 'firms-quarter']) rmSync(join(folder, `${name}.csv`), { force: true });
  const files = {
    year: [
      save(folder, 'crash-year', year.rows),
      ...(ratings ? [save(folder, 'ratings', ratings.rows)] : []),
      ...(config.firms?.files ?? []),
    ],
    quarter: [save(folder, 'crash-quarter', quarter.rows)],
  };
  const yearly = await frameOf(files.year, config, observed);
  const design = designFor(config, yearly);
  const { controls, filter, cluster } = design;
  const carried = columnsOfDesign({ controls, filter, cluster }).filter(
    (name) => !OWN_COLUMNS.includes(name),
  );
  if (carried.length > 0)
    files.quarter.push(save(folder, 'firms-quarter', byQuarter(yearly, quarter.rows, carried)));
  const dropped = {
    'Prices, by year': year.dropped,
    'Prices, by quarter': quarter.dropped,
    ...(ratings && { Ratings: ratings.dropped }),
  };
  return { folder, design, crash: { year, quarter }, dropped, files };
}

export function panelOf(
  period: 'year' | 'quarter',
  { folder, files }: Groundwork,
  firmDays: FirmDays,
  config: PaperConfig,
): Promise<Frame> {
  const [crash, ...others] = files[period];
  const index = save(folder, `index-${period}`, indexByPeriod(firmDays, period));
  return frameOf(
    [crash!, index, ...others],
    period === 'year' ? config : { ...config, firms: undefined },
    {},
  );
}
