import { quoted } from '../../base/lists.js';
import { ranks } from '../../data/rows/columns.js';
import { InputError } from '../../errors.js';
import { notify } from '../../events.js';
import { firstDayOf, type Frequency, parsePeriod, periodLabel, periodOf } from '../calendar.js';
import { countDropped, type Dropped } from '../dropped.js';
import { type ColumnContext, type ColumnType, isMissing, textOf } from '../input/collector.js';
import { type ColumnOptions, readColumns, type TableInput } from '../input/columns.js';
import { asFirms, asGroups } from '../input/ids.js';
import { asMoments, type Moments, type TimezoneOption } from '../input/moments.js';
import { asNumbers } from '../input/numbers.js';
import { DATE_NAMES, FIRM_NAMES } from '../input/roles.js';

export interface TimingOptions extends TimezoneOption {
  /** When the exchange closes, such as 16:00. Without it no news trades on its own day. */
  closeTime?: string;
}

export interface Score {
  value: number;
  /** The first day at whose close it was surely known. */
  known: number;
  /** For a period's score, the day on which the next period's is known. */
  superseded?: number;
}

type Timing = Omit<Score, 'value'>;

function secondsOf(closeTime: string): number {
  const [, hours, minutes] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(closeTime) ?? [];
  if (hours === undefined) throw new InputError(`--close-time ${closeTime}: write it as 16:00.`);
  return 3600 * Number(hours) + 60 * Number(minutes);
}

/** With how many different dates, all of them first days, chance stops being a likely cause. */
const TELLING_DATES = { year: 2, quarter: 3, month: 3, week: 5 };

/** pandas, SQL and spreadsheets date a period by its first day. Traded then, its score would know the future. */
function refuseFirstDays({ days, seconds }: Moments, { refuse }: ColumnContext): void {
  if (seconds.some((time) => time > 0)) return;
  const dates = [...new Set(days)].filter((day) => !Number.isNaN(day));
  for (const [frequency, fewest] of Object.entries(TELLING_DATES) as [Frequency, number][]) {
    if (dates.length < fewest || dates.some((day) => day !== firstDayOf(periodOf(day, frequency), frequency)))
      continue;
    throw refuse(
      days.indexOf(dates[0]!),
      `every date is the first day of a ${frequency}, so a score may sum up news that came later. ` +
        `Write its period, as in ${periodLabel(periodOf(dates[0]!, frequency), frequency)}, ` +
        'or, if it was known that day, add a time such as 23:59.',
    );
  }
}

/** A column of periods' labels, or else of dates and time stamps. */
function asTimings(options: TimingOptions & ColumnOptions): ColumnType<(row: number) => Timing> {
  const close = options.closeTime === undefined ? 0 : secondsOf(options.closeTime);
  const momentsType = asMoments(options.timezone);
  return (context) => {
    const moments = momentsType(context);
    const periods: number[] = [];
    let kind: { first: string; frequency?: Frequency } | undefined;
    return {
      push(cell) {
        const text = textOf(cell);
        const label = parsePeriod(text);
        if (!isMissing(text)) {
          kind ??= { first: text, frequency: label?.frequency };
          if (kind.frequency !== label?.frequency)
            throw context.refuse(
              periods.length,
              `${quoted(text)} is not the same kind of date or period as ${quoted(kind.first)}. Use one kind.`,
            );
        }
        periods.push(label?.period ?? NaN);
        moments.push(label ? undefined : cell);
      },
      finish() {
        const frequency = kind?.frequency;
        if (frequency)
          return (row) => ({
            known: firstDayOf(periods[row]! + 1, frequency),
            superseded: firstDayOf(periods[row]! + 2, frequency),
          });
        const { days, seconds } = moments.finish();
        refuseFirstDays({ days, seconds }, context);
        if (options.closeTime === undefined && seconds.some((time) => time > 0)) {
          const message =
            "Scores trade at the next day's close. With --close-time, those before the close trade that day.";
          notify(options.onEvent, message);
        }
        return (row) => ({ known: days[row]! + (seconds[row]! < close ? 0 : 1) });
      },
    };
  };
}

/** What else goes by a score's usual names. Either would be long in every firm. */
function mistakenScores(name: string, scores: Float64Array, labels: string[]): string | undefined {
  if (scores.some((score) => score < 0)) return undefined;
  if (labels.some((label) => /^neg/i.test(label))) return "a classifier's confidence in its label";
  const isCount = scores.every(Number.isInteger) && scores.some((score) => score > 1);
  return name === 'index' && isCount ? "pandas' row numbers" : undefined;
}

/** Each firm's scores, in the file's order. */
export async function readScores(
  data: TableInput,
  options: TimingOptions & ColumnOptions,
  dropped: Dropped,
): Promise<Map<string, Score[]>> {
  const [dates = [], ...stamps] = DATE_NAMES;
  const { file, names, values } = await readColumns(
    data,
    {
      firm: { names: [...FIRM_NAMES, ['entity']], type: asFirms },
      // Beside a period, a date may be its first day, so the user must choose.
      date: {
        names: [
          [...dates, 'period'],
          ...stamps,
          ...ranks('time published publishedat', 'week', 'month', 'quarter', 'year'),
        ],
        type: asTimings(options),
      },
      score: { names: ranks('score', 'index sentiment tone'), type: asNumbers },
      label: { names: ranks('label'), type: asGroups, optional: true },
    },
    options,
  );
  if (options.columns?.score === undefined) {
    const mistake = mistakenScores(names.score!, values.score, values.label?.levels ?? []);
    if (mistake)
      throw new InputError(
        `${file}: ${quoted(names.score)} looks like ${mistake}. Name a column that is above 0 for good news ` +
          'and below 0 for bad with --column score=NAME.',
      );
  }
  const { codes, levels } = values.firm;
  const scores = levels.map((): Score[] => []);
  values.score.forEach((value, row) => {
    const { known, superseded } = values.date(row);
    if (codes[row]! >= 0 && Number.isFinite(value + known))
      scores[codes[row]!]!.push({ value, known, superseded });
    else countDropped(dropped, 'scores with no firm, date or value');
  });
  return new Map(levels.map((firm, code) => [firm, scores[code]!]));
}
