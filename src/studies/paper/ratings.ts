import { groupBy } from '../../base/group-by.js';
import { quoted } from '../../base/lists.js';
import { nameKey, ranks } from '../../data/rows/columns.js';
import { InputError } from '../../errors.js';
import { mean } from '../../stats/summary.js';
import { periodOf } from '../calendar.js';
import { countDropped, type Dropped } from '../dropped.js';
import { type ColumnOptions, readColumns } from '../input/columns.js';
import { asDays } from '../input/dates.js';
import { asFirms, asGroups } from '../input/ids.js';
import { DATE_NAMES, FIRM_NAMES } from '../input/roles.js';

/** From −2 to +2. */
const GRADES = ranks(
  '-2 sell strongsell 卖出',
  '-1 underperform underweight reduce 减持',
  '0 neutral hold equalweight marketperform 中性 持有',
  '1 outperform overweight accumulate 增持',
  '2 buy strongbuy 买入',
);

function scoreOf(rating: string): number | undefined {
  const key = /\d/.test(rating) ? String(Number(rating.replace('−', '-'))) : nameKey(rating);
  const grade = GRADES.findIndex((names) => names.includes(key));
  return grade < 0 ? undefined : grade - 2;
}

/** Each firm's mean rating in each year, from a row for each analyst's report. */
export async function readRatings(
  file: string,
  options: ColumnOptions,
): Promise<{ rows: { firm: string; period: number; rating: number }[]; dropped: Dropped }> {
  const table = await readColumns(
    file,
    {
      firm: { names: FIRM_NAMES, type: asFirms },
      date: { names: [...DATE_NAMES, ...ranks('rptdt anndats')], type: asDays },
      rating: { names: ranks('rating recommendation 评级', 'stdrank itext'), type: asGroups },
    },
    options,
  );
  const { firm, date, rating } = table.values;
  const scores = rating.levels.map((level, code) => {
    const score = scoreOf(level);
    if (score !== undefined) return score;
    throw table
      .contextOf(table.names.rating!)
      .refuse(
        rating.codes.indexOf(code),
        `${quoted(level)} is no rating. Write buy, outperform, neutral, underperform or sell, or +2 to -2.`,
      );
  });
  const whole = [...date.keys()].filter(
    (row) => firm.codes[row]! >= 0 && rating.codes[row]! >= 0 && !Number.isNaN(date[row]),
  );
  if (whole.length === 0) throw new InputError(`${file}: no row has a firm, a date and a rating.`);
  const dropped: Dropped = {};
  countDropped(dropped, 'ratings with no firm, date or grade', table.length - whole.length);
  const firmYears = groupBy(whole, (row) => `${firm.codes[row]} ${periodOf(date[row]!, 'year')}`);
  const rows = [...firmYears.values()].map((own) => ({
    firm: firm.levels[firm.codes[own[0]!]!]!,
    period: periodOf(date[own[0]!]!, 'year'),
    rating: mean(own.map((row) => scores[rating.codes[row]!]!)),
  }));
  return { rows, dropped };
}
