// How Yahoo, CRSP, CSMAR and the Chinese feeds name and fill their columns.
import { listed, quoted } from '../../base/lists.js';
import { nameKey, ranks } from '../../data/rows/columns.js';
import { InputError } from '../../errors.js';
import type { ROLES } from '../choices.js';
import { type ChosenColumns, DATE_NAMES, FIRM_NAMES } from '../input/roles.js';

export type PriceRole = (typeof ROLES.prices)[number] | 'market';
export type RoleNames = Record<PriceRole, string[][]>;

const PLAIN_RETURN = 'return returns';
const WITHOUT_DIVIDENDS = 'retx dlyretx dretnd adjprcnd';
const NEVER_ADJUSTED = 'prc dlyprc dlyclose clsprc';
/** CRSP's factors divide the close, and these multiply it. */
const MULTIPLIERS = 'adjfactor 复权因子';
/** CRSP repeats these on every firm's row. */
export const CRSP_MARKETS = ['vwretd', 'sprtrn'];

export const FIRM_COLUMNS: RoleNames = {
  date: DATE_NAMES,
  firm: FIRM_NAMES,
  return: ranks('ret dlyret dretwd', PLAIN_RETURN, 'retx dlyretx dretnd'),
  adjusted: ranks('adjclose adj.close adjustedclose adjprcwd', 'adjusted', 'adjprcnd'),
  close: ranks('close prc dlyprc clsprc 收盘 收盘价', 'dlyclose closeprice close/last price'),
  // The Chinese exchanges lower the previous close on the day of a dividend, a split or a bonus issue.
  previous: ranks('preclose precloseprice 前收盘 前收盘价 昨收 昨收价 昨收盘'),
  change: ranks('pctchg 涨跌幅 涨跌幅(%)'),
  factor: ranks('cfacpr dlycumfacpr', MULTIPLIERS),
  volume: ranks('volume vol dlyvol dnshrtrd 成交量'),
  market: ranks(...CRSP_MARKETS),
};

export const MARKET_COLUMNS: RoleNames = {
  date: [...DATE_NAMES, ['idxtrd01']],
  firm: ranks('indexcd markettype', 'ticker symbol tscode code'),
  // CSMAR's are weighted by tradable value first, as in most studies.
  return: ranks(
    'vwretd cdretwdos dretwdos',
    'cdretwdtl dretwdtl',
    'retindex sprtrn dlytotret',
    'ret dlyret return returns',
  ),
  adjusted: FIRM_COLUMNS.adjusted,
  close: ranks('close clsindex idxtrd05 spindx 收盘 收盘价', 'closeprice close/last price'),
  previous: [],
  change: [],
  factor: [],
  volume: [],
  market: [],
};

/** CRSP's letters for a missing return. Its numbers for one are `isMissingReturn`. */
export const isLetterCode = (text: string): boolean => /^[A-Z]$/.test(text);
export const isMissingReturn = (value: number): boolean =>
  value < -1 && [-44, -55, -66, -77, -88, -99].includes(value);

/** Where a file's returns come from. */
export interface ReturnBasis {
  role: 'return' | 'adjusted' | 'previous' | 'change' | 'close';
  column: string;
  /** What is wrong with it, or may be. */
  caveat?: string;
  /** Whether nothing shows that it allows for splits. */
  mayHoldSplits?: boolean;
}

const isAmong = (list: string, name: string): boolean => list.split(' ').includes(nameKey(name));

export const isMultiplier = (factor: string): boolean => isAmong(MULTIPLIERS, factor);

/** The best of a file's columns: one with dividends, then one without, then the close. */
export function chooseBasis(
  { file, header, names }: { file: string; header: string[]; names: Partial<Record<PriceRole, string>> },
  chosen: ChosenColumns = {},
  isFromYfinance = false,
): ReturnBasis {
  const column = names.close;
  const isPlainClose = column !== undefined && !isAmong(NEVER_ADJUSTED, column);
  // A column that is just called "return" may have been worked out from the unadjusted close.
  const mayBeDerived =
    chosen.return === undefined &&
    isAmong(isPlainClose ? `${PLAIN_RETURN} ret` : PLAIN_RETURN, names.return ?? '');
  const roles: ReturnBasis['role'][] = ['adjusted'];
  // A close of the user's choice need not be the one that the previous close goes with.
  if (column !== undefined && (chosen.close === undefined || chosen.previous)) roles.push('previous');
  if (column !== undefined) roles.push('change');
  roles.splice(mayBeDerived ? roles.length : 0, 0, 'return');
  const offered = roles
    .sort((a, b) => Number(chosen[b] !== undefined) - Number(chosen[a] !== undefined))
    .flatMap((role) => (names[role] === undefined ? [] : [{ role, column: names[role] }]));
  const best = offered.find(({ column }) => !isAmong(WITHOUT_DIVIDENDS, column));
  if (best) return { ...best, mayHoldSplits: best.role === 'return' && mayBeDerived && column !== undefined };
  const caveat = 'which leaves out dividends';
  if (offered[0]) return { ...offered[0], caveat };
  if (column === undefined)
    throw new InputError(
      `${file}: no column of returns or closing prices among ${listed(header)}. ` +
        'Name one with --column return=NAME or adjusted=NAME. If each firm has a column, stack them as firm, date and close.',
    );
  if (names.factor !== undefined)
    return { role: 'close', column, caveat: isMultiplier(names.factor) ? undefined : caveat };
  if (!isPlainClose)
    throw new InputError(
      `${file}: ${quoted(column)} is not adjusted, so a split would pass for a crash. ` +
        'Download the returns too (RET, DlyRet or Dretwd).',
    );
  // Yahoo adjusts every close for splits, and yfinance leaves out "Adj Close" once it has adjusted for dividends too.
  if (isFromYfinance || header.some((name) => nameKey(name) === 'stocksplits'))
    return { role: 'close', column };
  return {
    role: 'close',
    column,
    caveat: 'which must already be adjusted for splits and dividends',
    mayHoldSplits: true,
  };
}

/** yfinance writes three header rows, which begin with Price, Ticker and Date. */
export function yfinanceHeader(
  file: string,
  rows: string[][],
): { names: string[]; ticker: string } | undefined {
  const [names, tickers] = ['Price', 'Ticker'].map((label) =>
    rows.slice(0, 2).find((cells) => cells[0]?.trim() === label),
  );
  if (!names || !tickers) return undefined;
  const [ticker, other] = new Set(tickers.slice(1).map((cell) => cell.trim()));
  if (other)
    throw new InputError(
      `${file}: several tickers side by side. Save a file for each, or one long table: in pandas, data.stack("Ticker").`,
    );
  return { names: ['Date', ...names.slice(1).map((name) => name.trim())], ticker: ticker ?? '' };
}

/** What stands in the date column of the further header rows of yfinance and CSMAR. */
export const isHeaderNote = (text: string): boolean =>
  /^(price|ticker|date(time)?|trading date|no ?unit|\p{Script=Han}+)$/iu.test(text);
