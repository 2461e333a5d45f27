import { readdirSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { counted } from '../../base/counted.js';
import { groupBy } from '../../base/group-by.js';
import { listed, quoted, someOf } from '../../base/lists.js';
import { InputError } from '../../errors.js';
import { notify } from '../../events.js';
import { countDropped, type Dropped } from '../dropped.js';
import { type ColumnOptions, inputName, type TableInput } from '../input/columns.js';
import { firmFinder } from '../input/ids.js';
import { assemble, embeddedMarket } from './assemble.js';
import { type PricePart, readPart, SharedDates } from './part.js';
import type { Series } from './series.js';
import { allowForSplits } from './splits.js';
import { CRSP_MARKETS, FIRM_COLUMNS, MARKET_COLUMNS, type RoleNames } from './vendors.js';

/** A file or a folder of files, several of either, or one table's rows. */
export type PriceInput = TableInput | readonly string[];

export interface PriceOptions extends ColumnOptions {
  /** An index's daily levels or returns. By default CRSP's vwretd or sprtrn, if the prices have that column. */
  market?: PriceInput;
  /** Which index, if `market` holds several. */
  marketId?: string;
}

export interface Prices {
  /** For messages. */
  name: string;
  /** In the order of their names. */
  firms: Map<string, Series>;
  /** By a name as another file writes it: `$ko` finds KO, and `1` finds 000001. */
  find: (firm: string) => Series | undefined;
  market?: Series;
  dropped: Dropped;
}

/** Tables, and kinds of file that the table reader refuses with advice. */
const DATA_FILE = /^(?!\.|~\$|readme|licen[cs]e|notice|.*\[DES\]).+\.(csv|tsv|txt|xlsx?|parquet|jsonl?|gz)$/i;

const isPaths = (input: PriceInput): input is readonly string[] => typeof input[0] === 'string';
const tablesIn = (input: PriceInput): readonly TableInput[] =>
  typeof input !== 'string' && isPaths(input) ? input : [input];

/** Undefined for what is no folder. */
function filesIn(data: TableInput): string[] | undefined {
  if (typeof data !== 'string' || !statSync(data, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  return readdirSync(data)
    .sort()
    .map((name) => join(data, name));
}

/** Every file that may be read, for a study that must not write over one. */
export const priceFiles = (input: PriceInput): string[] =>
  tablesIn(input).flatMap((data) => filesIn(data) ?? (typeof data === 'string' ? [data] : []));

/** For messages. */
const pricesName = (input: PriceInput): string => someOf(tablesIn(input).map(inputName));

async function readParts(
  input: PriceInput,
  names: RoleNames,
  options: PriceOptions,
  dropped: Dropped,
): Promise<{ parts: PricePart[]; days: Int32Array }> {
  const markets = priceFiles(options.market ?? []).map((file) => resolve(file));
  const ignored: string[] = [];
  const tables = tablesIn(input).flatMap((data): TableInput[] => {
    const files = filesIn(data);
    if (!files) return [data];
    ignored.push(...files.map((file) => basename(file)).filter((name) => !DATA_FILE.test(name)));
    return files.filter((file) => DATA_FILE.test(basename(file)) && !markets.includes(resolve(file)));
  });
  const dates = new SharedDates(options.dateOrder);
  const parts: PricePart[] = [];
  for (const data of tables) {
    try {
      parts.push(await readPart(data, names, dates, options));
    } catch (error) {
      // A failed download leaves a header and nothing else.
      const isEmpty = error instanceof InputError && error.message.startsWith(`${inputName(data)}: no rows`);
      if (!isEmpty || tables.length === 1) throw error;
      ignored.push(basename(inputName(data)));
    }
  }
  countDropped(dropped, 'files that hold no prices', ignored.length);
  if (ignored.length > 0) notify(options.onEvent, `Passed over in ${pricesName(input)}: ${someOf(ignored)}.`);
  return { parts, days: dates.days() };
}

/** Rewords the advice in an error, for a file whose columns are not those that --column names. */
const withAdvice =
  (usual: RegExp, advice: string) =>
  (error: unknown): never => {
    throw error instanceof InputError ? new InputError(error.message.replace(usual, advice)) : error;
  };

function requireAny(series: Map<string, Series>, input: PriceInput): void {
  if (series.size === 0)
    throw new InputError(`${pricesName(input)}: no prices. Give CSV, xlsx or Parquet files of daily prices.`);
}

async function readMarket(input: PriceInput, options: PriceOptions, dropped: Dropped): Promise<Series> {
  const own: Dropped = {};
  // The chosen columns and sheet are those of the firms' files.
  const plain = { ...options, columns: undefined, sheet: undefined, market: undefined };
  const { parts, days } = await readParts(input, MARKET_COLUMNS, plain, own).catch(
    withAdvice(/Name (it|one) with --column.*/, 'Name the columns date, and close or return.'),
  );
  // One index may come in several files, and CRSP's beside any firm's ticker.
  for (const part of parts) {
    const isCrsp = CRSP_MARKETS.includes(part.basis.column.toLowerCase());
    if (isCrsp) part.prices = undefined;
    if (isCrsp || part.isNamedByFile)
      part.firms = { codes: new Int32Array(part.dates.length), levels: ['market'] };
  }
  const indices = assemble(parts, days, own);
  requireAny(indices, input);
  for (const [reason, count] of Object.entries(own)) countDropped(dropped, `${reason}, of the market`, count);
  const ids = [...indices.keys()];
  const { marketId = ids.length === 1 ? ids[0] : undefined } = options;
  const chosen = marketId === undefined ? undefined : firmFinder(ids)(marketId);
  if (chosen === undefined)
    throw new InputError(`${pricesName(input)}: holds ${listed(ids, 30)}. Choose one with --market-id.`);
  const market = indices.get(ids[chosen]!)!;
  // Levels that the returns do not come from bridge no missing day.
  if (parts.some(({ basis }) => basis.role === 'return')) market.prices.fill(NaN);
  return market;
}

/** Reads daily prices as Yahoo, CRSP, CSMAR or Tushare give them. A file with no firm column is named after its firm. */
export async function readPrices(input: PriceInput, options: PriceOptions = {}): Promise<Prices> {
  const dropped: Dropped = {};
  const given = options.market === undefined ? undefined : await readMarket(options.market, options, dropped);
  const { parts, days } = await readParts(input, FIRM_COLUMNS, options, dropped);
  const firms = assemble(parts, days, dropped);
  requireAny(firms, input);
  const market = given ?? embeddedMarket(parts, days);
  allowForSplits(firms, parts, market);
  const doubtful = parts.filter(({ basis }) => basis.caveat !== undefined);
  for (const alike of groupBy(doubtful, ({ basis }) => basis.column).values()) {
    const { file, basis } = alike[0]!;
    const where = alike.length === 1 ? file : `${file} and ${counted(alike.length - 1, 'other file')}`;
    const message = `${where}: returns come from ${quoted(basis.column)}, ${basis.caveat}.`;
    notify(options.onEvent, message);
  }
  const [placeOf, series] = [firmFinder([...firms.keys()]), [...firms.values()]];
  const find = (firm: string): Series | undefined => series[placeOf(firm) ?? -1];
  return { name: pricesName(input), firms, find, market, dropped };
}

/** For a study whose `columns` and `sheet` are those of another table. */
export interface SidePriceOptions extends PriceOptions {
  priceColumns?: PriceOptions['columns'];
}

export function readSidePrices(input: PriceInput, options: SidePriceOptions): Promise<Prices> {
  return readPrices(input, { ...options, columns: options.priceColumns, sheet: undefined }).catch(
    withAdvice(/--column/g, '--price-column'),
  );
}

export function requireMarket({ market }: Prices): Series {
  if (market) return market;
  throw new InputError("The market's returns are needed. Give an index's daily prices with --market FILE.");
}
