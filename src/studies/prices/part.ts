import { basename, extname } from 'node:path';
import type { DateOrder } from '../choices.js';
import { type ColumnType, isMissing, textOf } from '../input/collector.js';
import {
  type ColumnOptions,
  type ColumnSpec,
  inputName,
  readColumns,
  type TableInput,
} from '../input/columns.js';
import { DateReader, splitStamp, zoneFault } from '../input/dates.js';
import { asIds, type Ids } from '../input/ids.js';
import { numbersWithCodes } from '../input/numbers.js';
import {
  chooseBasis,
  isHeaderNote,
  isLetterCode,
  isMissingReturn,
  isMultiplier,
  type PriceRole,
  type ReturnBasis,
  type RoleNames,
  yfinanceHeader,
} from './vendors.js';

/** One file's columns. A missing value is NaN. */
export interface PricePart {
  file: string;
  placeOf: (row: number) => string;
  /** The rows above it belong to the header. */
  firstRow: number;
  /** Each row's place in `SharedDates.days()`; -1 for none. */
  dates: Int32Array;
  firms: Ids;
  /** Whether the file's name stands in for a firm column. */
  isNamedByFile: boolean;
  basis: ReturnBasis;
  returns?: Float64Array;
  prices?: Float64Array;
  /** Whether `prices` come from neither an adjusted close nor a factor. */
  hasPlainCloses: boolean;
  volumes?: Float64Array;
  marketReturns?: Float64Array;
}

/** The dates of all the files. Thousands of files hold the same few, so each is read once. */
export class SharedDates {
  private readonly reader: DateReader;
  private readonly codes = new Map<string, number>();
  private readonly seen: { date: string; refuse: (causeAndFix: string) => Error }[] = [];

  constructor(order?: DateOrder) {
    this.reader = new DateReader(order);
  }

  readonly type: ColumnType<Int32Array> = ({ refuse }) => {
    const codes: number[] = [];
    const add = (text: string, row: number): number => {
      if (isMissing(text)) return -1;
      const [date] = splitStamp(text);
      const fault = zoneFault(text) ?? this.reader.see(date);
      if (fault) throw refuse(row, fault);
      this.codes.set(text, this.seen.length);
      return this.seen.push({ date, refuse: (causeAndFix) => refuse(row, causeAndFix) }) - 1;
    };
    return {
      push: (cell) => {
        const text = textOf(cell);
        codes.push(this.codes.get(text) ?? add(text, codes.length));
      },
      finish: () => Int32Array.from(codes),
    };
  };

  /** Once every file has been read. */
  days(): Int32Array {
    const unclear = this.reader.ambiguity();
    if (unclear) throw this.seen.find(({ date }) => date === unclear.date)!.refuse(unclear.causeAndFix);
    return Int32Array.from(this.seen, ({ date }) => this.reader.dayOf(date));
  }
}

const MOST_HEADER_NOTES = 3;

const asReturns: ColumnType<Float64Array> = (context) => {
  const numbers = numbersWithCodes(isLetterCode)(context);
  return {
    push: (cell) => numbers.push(cell),
    finish() {
      const values = numbers.finish();
      for (let row = 0; row < values.length; row++) {
        if (isMissingReturn(values[row]!)) values[row] = NaN;
        else if (values[row]! < -1)
          throw context.refuse(row, `a return of ${values[row]} loses more than all. Write 5% as 0.05.`);
      }
      return values;
    },
  };
};

export async function readPart(
  data: TableInput,
  names: RoleNames,
  dates: SharedDates,
  options: ColumnOptions,
): Promise<PricePart> {
  const file = inputName(data);
  let ticker: string | undefined;
  let firstRow = 0;
  // The date column is read first, and finds where the header ends.
  function column<Values>(role: PriceRole, type: ColumnType<Values>): ColumnSpec<Values> {
    const belowHeader: ColumnType<Values> = (context) => {
      const collector = type(context);
      let row = 0;
      return {
        push(cell) {
          if (role === 'date' && row === firstRow && row < MOST_HEADER_NOTES && isHeaderNote(textOf(cell)))
            firstRow++;
          collector.push(row++ < firstRow ? undefined : cell);
        },
        finish: () => collector.finish(),
      };
    };
    return { names: names[role], type: belowHeader };
  }
  const optional = true;
  const asValues = numbersWithCodes(isLetterCode);
  const read = await readColumns(
    data,
    {
      date: column('date', dates.type),
      firm: { ...column('firm', asIds), optional },
      return: { ...column('return', asReturns), optional },
      adjusted: { ...column('adjusted', asValues), optional },
      close: { ...column('close', asValues), optional },
      previous: { ...column('previous', asValues), optional },
      change: { ...column('change', asValues), optional },
      factor: { ...column('factor', asValues), optional },
      volume: { ...column('volume', asValues), optional },
      market: { ...column('market', asReturns), optional },
    },
    {
      ...options,
      headerless(rows) {
        const header = yfinanceHeader(file, rows);
        ticker = header?.ticker || undefined;
        return header?.names;
      },
    },
  );
  const { values } = read;
  const basis = chooseBasis(read, options.columns, ticker !== undefined);
  // CRSP gives the mean of bid and ask a minus sign, and writes 0 for no price.
  const isCrsp = /prc$/i.test(read.names.close ?? '');
  const multiplies = isMultiplier(read.names.factor ?? '');
  const prices =
    values.adjusted ??
    values.close?.map((written, row) => {
      const [close, factor] = [isCrsp ? Math.abs(written) : written, values.factor?.[row] ?? 1];
      return multiplies ? close * factor : close / factor;
    });
  const returnsBy: Partial<Record<ReturnBasis['role'], Float64Array>> = {
    return: values.return,
    change: values.change,
    previous: values.previous?.map((previous, row) =>
      previous > 0 ? (values.close?.[row] || NaN) / previous - 1 : NaN,
    ),
  };
  for (let row = 0; prices && row < prices.length; row++) {
    if (prices[row]! < 0 && basis.role !== 'return')
      throw read
        .contextOf(basis.column)
        .refuse(row, 'a price below 0 gives no return. Use a column of returns.');
    if (prices[row] === 0 || prices[row] === Infinity) prices[row] = NaN;
  }
  return {
    file,
    placeOf: read.placeOf,
    firstRow,
    dates: values.date,
    firms: values.firm ?? {
      codes: new Int32Array(read.length),
      levels: [ticker ?? basename(file, extname(file))],
    },
    isNamedByFile: values.firm === undefined && ticker === undefined,
    basis,
    returns: returnsBy[basis.role],
    prices,
    hasPlainCloses: !values.adjusted && !values.factor,
    // CRSP's missing volume is -99.
    volumes: values.volume?.map((volume) => (volume < 0 ? NaN : volume)),
    marketReturns: values.market,
  };
}
