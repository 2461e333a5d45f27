import { statSync } from 'node:fs';
import { listed, quoted } from '../../base/lists.js';
import { nameKey, ranks } from '../../data/rows/columns.js';
import { InputError } from '../../errors.js';
import { notify } from '../../events.js';
import type { Entry } from '../../io/table/entry.js';
import type { HeaderOptions } from '../../io/table/grid.js';
import { STANDARD_INPUT } from '../../io/table/source.js';
import { asCheckedText, type ColumnType, textOf } from '../input/collector.js';
import { type ColumnOptions, inputName, readColumns, recordsOf, type TableInput } from '../input/columns.js';
import { asIds, type Ids } from '../input/ids.js';
import { asMoments, type Moments, type TimezoneOption } from '../input/moments.js';
import { DATE_NAMES, FIRM_NAMES, roleCounter, TEXT_NAMES } from '../input/roles.js';

export interface NewsFileOptions extends ColumnOptions, TimezoneOption {
  /** A file, or its rows. */
  news: TableInput;
  /** The names of the columns of a file that has no header. Or give `columns` their numbers, from 1. */
  header?: string[];
}

/** A news table whose rows and dates have all been checked. */
export interface NewsFile {
  name: string;
  length: number;
  moments: Moments;
  firms?: Ids;
  /** The columns that hold the text, in reading order, and those that hold an item's type or source. */
  textColumns: string[];
  kindColumns: string[];
  /** Reads the rows again. */
  records(): AsyncGenerator<Entry[]>;
}

const STAMP_NAMES = [
  ...DATE_NAMES,
  ...ranks(
    'published publishedat publishdate pubdate createdat newsdate declaredate 发布日期',
    'publishtime 发布时间 报道时间',
    'time 时间',
  ),
];

const CLOCK_NAME = /^(publish|pub|news)?time$|^(发布)?时间$/;

const asFirmCells: ColumnType<Ids> = (context) => {
  const ids = asIds(context);
  return {
    push: (cell) => ids.push(Array.isArray(cell) ? cell.map(textOf).join(';') : cell),
    finish: () => ids.finish(),
  };
};

const looksLikeDate = (cell = ''): boolean =>
  /^\W*(\d{8}|\d+[-/.年]\d+[-/.月]\d|.{0,16}\d, \d{4})/.test(cell);

function headerlessOf(
  { news, header, columns = {} }: NewsFileOptions,
  score: HeaderOptions['headerScore'],
): HeaderOptions['headerless'] {
  return (rows) => {
    if (header) return header;
    if (/^\d+$/.test(columns.date ?? '')) {
      const width = Math.max(...rows.map(({ length }) => length));
      const isData = /\d\d/.test(rows[0]![Number(columns.date) - 1] ?? '');
      return isData ? Array.from({ length: width }, (_, column) => String(column + 1)) : undefined;
    }
    const date = rows[0]!.findIndex(looksLikeDate);
    const isData = (cells: string[]): boolean => looksLikeDate(cells[date]) && score(cells) < 2;
    if (!rows.every(isData)) return undefined;
    throw new InputError(
      `${inputName(news)}: no header. Name all its columns, as in --header firm,date,headline, ` +
        `or number those to read, as in --column date=${date + 1} --column headline=NUMBER.`,
    );
  };
}

/** Changes when the file does. */
function stateOf(news: TableInput): string {
  if (typeof news !== 'string') return '';
  const stats = news === STANDARD_INPUT ? undefined : statSync(news, { throwIfNoEntry: false });
  if (news === STANDARD_INPUT || stats?.isFIFO())
    throw new InputError(
      `${inputName(news)}: news is read twice, so it cannot be a pipe. Save it as a file.`,
    );
  return `${stats?.size} ${stats?.mtimeMs}`;
}

/** Reads the whole table once, so that a broken row or an unclear date is found before anything is scored. */
export async function openNews(
  options: NewsFileOptions,
  wanted: { firm: boolean; kinds: boolean },
): Promise<NewsFile> {
  const { news, columns = {} } = options;
  const state = stateOf(news);
  const optional = <Values>(type: ColumnType<Values>, names: string[][], isWanted: boolean) =>
    ({ type, names: isWanted ? names : [], optional: true }) as const;
  // Whoever names one text column means that alone.
  const findsTexts = Object.keys(TEXT_NAMES).every((role) => columns[role] === undefined);
  const specs = {
    date: { type: asMoments(options.timezone), names: STAMP_NAMES },
    headline: optional(asCheckedText, TEXT_NAMES.headline, findsTexts),
    lead: optional(asCheckedText, TEXT_NAMES.lead, findsTexts),
    text: optional(asCheckedText, TEXT_NAMES.text, findsTexts),
    firm: optional(asFirmCells, [...FIRM_NAMES, ...ranks('firms tickers symbols stocksymbol')], wanted.firm),
    type: optional(asCheckedText, ranks('type newstype 类型 新闻类型', 'category 类别 分类'), wanted.kinds),
    source: optional(asCheckedText, ranks('source newssource 来源 新闻来源', 'publisher 媒体'), wanted.kinds),
  };
  const headerScore = roleCounter(specs, columns);
  const reading = { ...options, headerScore, headerless: headerlessOf(options, headerScore) };
  const { file, length, header, names, values } = await readColumns(news, specs, reading);

  const textColumns = [names.headline, names.lead, names.text].filter((name) => name !== undefined);
  if (textColumns.length === 0)
    throw new InputError(`${file}: no text column among ${listed(header)}. Name it with --column text=NAME.`);
  const clock = header.find((name) => name !== names.date && CLOCK_NAME.test(nameKey(name)));
  if (clock !== undefined && values.date.seconds.every(Number.isNaN)) {
    const message = `${file}: ${quoted(clock)} is not read, so items have no time of day. A backtest needs date and time in one column, the one that --column date=NAME names.`;
    notify(options.onEvent, message);
  }
  function requireUnchanged(): void {
    if (stateOf(news) !== state)
      throw new InputError(`${file}: it changed while it was being read. Run the command again.`);
  }
  return {
    name: file,
    length,
    moments: values.date,
    firms: wanted.firm ? values.firm : undefined,
    textColumns,
    kindColumns: [names.type, names.source].filter((name) => name !== undefined),
    async *records() {
      let rows = 0;
      for await (const entries of recordsOf(news, { ...reading, onEvent: undefined })) {
        if ((rows += entries.length) > length) requireUnchanged();
        yield entries;
      }
      requireUnchanged();
    },
  };
}
