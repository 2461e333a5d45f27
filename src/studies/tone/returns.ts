import { countDropped, type Dropped } from '../dropped.js';
import { dayOf, type Facts } from '../filings/facts.js';
import { type PriceInput, readSidePrices, requireMarket, type SidePriceOptions } from '../prices/read.js';
import { abnormalReturn } from '../prices/series.js';

/** Loughran and McDonald's, in trading days from the filing. */
const WINDOW = [0, 3] as const;

/** Gives a document's buy-and-hold abnormal return, or null with the reason counted. */
export async function returnFinder(
  input: PriceInput,
  options: SidePriceOptions,
  incomplete: Dropped,
): Promise<(facts: Facts) => number | null> {
  const prices = await readSidePrices(input, options);
  const market = requireMarket(prices);
  const none = (reason: string): null => (countDropped(incomplete, `no return: ${reason}`), null);
  return ({ date, firm, ticker, cik }) => {
    if (!date || !firm) return none(date ? 'no firm' : 'no date');
    const series = [firm, ticker, cik].map((name) => (name ? prices.find(name) : undefined)).find(Boolean);
    if (!series) return none('the firm is not among the prices');
    return abnormalReturn(series, market, dayOf(date), WINDOW) ?? none('the prices do not cover the window');
  };
}
