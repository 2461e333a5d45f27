import { listed, quoted } from '../../base/lists.js';
import { ranks } from '../../data/rows/columns.js';
import { InputError } from '../../errors.js';
import { type Frequency, parsePeriod, periodLabel, periodOf } from '../calendar.js';
import type { Side } from '../choices.js';
import { countDropped, type Dropped } from '../dropped.js';
import { asCells, collectAll, type ColumnContext, isMissing, textOf } from '../input/collector.js';
import { type ColumnOptions, readColumns, type TableInput } from '../input/columns.js';
import { asDays } from '../input/dates.js';
import { asFirms, firmFinder, type Ids } from '../input/ids.js';
import { asNumbers } from '../input/numbers.js';
import { DATE_NAMES, FIRM_NAMES } from '../input/roles.js';
import { type CountSeries, KINDS, MOST_PERIODS } from './series.js';

export interface CountOptions extends ColumnOptions {
  /** Whose rows, if the table has several firms. */
  firm?: string;
  /** The counts to fit; negative by default. */
  sentiment?: Side;
  /** Adds up the rows of each such period. Without it, a period has one row, and their spacing gives its length. */
  period?: Frequency;
}

const countsOf = (kind: string, short: string) =>
  ({
    type: asNumbers,
    optional: true,
    names: ranks(`${kind}count ${kind}words`, kind, short, `vader${kind}`),
  }) as const;

const COLUMNS = {
  // A date comes first, as `study tone` writes a period of a year beside it.
  date: { type: asCells, names: DATE_NAMES.concat(ranks('period', 'quarter month week', 'year')) },
  firm: { type: asFirms, names: FIRM_NAMES, optional: true },
  negative: countsOf('negative', 'neg'),
  positive: countsOf('positive', 'pos'),
  // VADER's neutral words do not belong beside a dictionary's counts.
  neutral: { type: asNumbers, optional: true, names: ranks('neutralcount neutralwords', 'neutral', 'neu') },
} as const;

/** The least usual spacing of rows, in days, that suggests each. */
const SPACINGS = { year: 300, quarter: 70, month: 24, week: 6, day: 0 };

function chooseFirm(file: string, firms: Ids | undefined, asked?: string): { firm?: string; code?: number } {
  const levels = firms?.levels ?? [];
  if (levels.length === 0) return { firm: asked };
  const code = asked === undefined ? (levels.length === 1 ? 0 : undefined) : firmFinder(levels)(asked);
  if (code !== undefined) return { firm: levels[code], code };
  const cause = asked === undefined ? `it has ${levels.length} firms` : `it has no firm ${quoted(asked)}`;
  throw new InputError(`${file}: ${cause}. Choose one of ${listed(levels)} with --firm.`);
}

/** Of the given rows; NaN for one with no date. */
function periodsOf(
  cells: unknown[],
  rows: number[],
  context: ColumnContext,
  asked?: Frequency,
): { frequency: Frequency; periods: number[] } {
  const texts = rows.map((row) => textOf(cells[row]));
  const first = texts.findIndex((text) => !isMissing(text));
  const labelled = parsePeriod(texts[first] ?? '')?.frequency;
  if (labelled) {
    const periods = texts.map((text, at) => {
      const label = parsePeriod(text);
      if (isMissing(text) || label?.frequency === (asked ?? labelled)) return label?.period ?? NaN;
      const fix = asked ? 'Leave out --period, or give dates.' : `Write it like ${quoted(texts[first])}.`;
      throw context.refuse(rows[at]!, `${quoted(text)} is not a ${asked ?? labelled}. ${fix}`);
    });
    return { frequency: labelled, periods };
  }
  // Other firms' dates help to show whether the day or the month comes first.
  const all = collectAll(asDays, cells, context);
  const days = rows.map((row) => all[row]!);
  const sorted = [...new Set(days)].filter((day) => !Number.isNaN(day)).sort((a, b) => a - b);
  const gaps = sorted.slice(1).map((day, at) => day - sorted[at]!);
  const usual = gaps.sort((a, b) => a - b)[gaps.length >> 1] ?? 0;
  const frequency = asked ?? (Object.entries(SPACINGS).find(([, least]) => usual >= least)![0] as Frequency);
  return { frequency, periods: days.map((day) => periodOf(day, frequency)) };
}

/** One firm's counts, for every period from its first to its last. */
export async function readCounts(
  data: TableInput,
  options: CountOptions,
  dropped: Dropped,
): Promise<CountSeries> {
  const { sentiment = 'negative' } = options;
  const specs = { ...COLUMNS, [sentiment]: { ...COLUMNS[sentiment], optional: false } };
  const { file, length, names, values, placeOf, contextOf } = await readColumns(data, specs, options);
  const { firm, code } = chooseFirm(file, values.firm, options.firm);
  const isOwn = (row: number): boolean => code === undefined || values.firm!.codes[row] === code;
  const own = Array.from({ length }, (_, row) => row).filter(isOwn);
  countDropped(dropped, 'rows of another firm or of none', length - own.length);

  const dates = contextOf(names.date!);
  const { frequency, periods } = periodsOf(values.date, own, dates, options.period);
  const dated = own
    .map((row, at) => ({ row, period: periods[at]! }))
    .filter(({ period }) => !Number.isNaN(period));
  countDropped(dropped, 'rows with no date', own.length - dated.length);
  if (dated.length === 0)
    throw new InputError(`${file}: the column ${quoted(names.date)} has no dates. Fill it in.`);
  dated.sort((a, b) => a.period - b.period);
  const [first, last] = [dated[0]!.period, dated.at(-1)!.period];
  const label = (period: number): string => periodLabel(period, frequency);
  if (last - first >= MOST_PERIODS)
    throw new InputError(
      `${file}: ${label(first)} to ${label(last)} is over ${MOST_PERIODS} ${frequency}s. Check those dates, or give a longer --period.`,
    );
  const repeat = dated.findIndex(({ period }, at) => period === dated[at - 1]?.period);
  if (repeat > 0 && !options.period) {
    const cause = `${placeOf(dated[repeat - 1]!.row)} is in ${label(dated[repeat]!.period)} too`;
    const fix = `Keep one row for each ${frequency}, or add rows up with --period, as in --period ${frequency === 'day' ? 'month' : frequency}.`;
    throw dates.refuse(dated[repeat]!.row, `${cause}. ${fix}`);
  }

  const counts = KINDS.flatMap((kind) => {
    const column = values[kind];
    if (!column) return [];
    const sums = new Float64Array(last - first + 1).fill(NaN);
    dated.forEach(({ row, period }, at) => {
      const count = column[row]!;
      if (!Number.isNaN(count) && !(Number.isInteger(count) && count >= 0))
        throw contextOf(names[kind]!).refuse(
          row,
          `${count} is not a count of words. Give whole numbers from 0, not shares or scores.`,
        );
      // A period with one count missing has no known sum.
      sums[period - first] = count + (period === dated[at - 1]?.period ? sums[period - first]! : 0);
    });
    return [[kind, sums] as const];
  });
  return { file, firm, frequency, first, counts: Object.fromEntries(counts) };
}
