import { countDropped, type Dropped } from '../dropped.js';
import type { Strategy } from './settings.js';
import { convictions, type Stock } from './signals.js';
import { relativeSize, VOLATILITY_DAYS, weightsOf } from './sizing.js';

export interface TradingDay {
  day: number;
  /** After costs. */
  change: number;
  /** Of the same positions. */
  beforeCosts: number;
  /** The value traded, as a share of the capital. */
  turnover: number;
}

/** From entry to exit or reversal. */
export interface Trade {
  first: number;
  last: number;
  /** On the value first put in, after the costs of getting in and out. */
  profit: number;
}

interface Order {
  day: number;
  firm: string;
  weight: number;
  stopped: boolean;
}

interface Simulation {
  days: TradingDay[];
  trades: Trade[];
  /** Each change of a firm's target weight. */
  orders: Order[];
}

/** A firm that has not traded for longer may have been delisted, so its position stops tying up capital. */
const TIED_UP_DAYS = 90;

class Holding {
  /** Its latest close and latest reading so far, as places in the stock's lists. */
  entry = -1;
  private reading = -1;
  private stoppedAt = -1;
  /** The share of the capital that was last aimed at, and what prices have since made of it. */
  target = 0;
  weight = 0;
  opened = NaN;
  /** Of the price, since the position was opened. */
  growth = 1;

  constructor(readonly stock: Stock) {}

  /** Moves on to `day`, if the firm trades on it. */
  advance(day: number): boolean {
    const { series, readings } = this.stock;
    if (series.days[this.entry + 1] !== day) return false;
    this.entry++;
    if (readings[this.reading + 1]?.from === this.entry) this.reading++;
    return true;
  }

  get lastClose(): number {
    return this.stock.series.days[this.entry] ?? -Infinity;
  }

  get gain(): number {
    return Math.sign(this.target) * (this.growth - 1);
  }

  /** The value of the reading that counts now. */
  get value(): number | undefined {
    const reading = this.stock.readings[this.reading];
    return reading && this.entry < reading.until ? reading.value : undefined;
  }

  stop(): void {
    this.stoppedAt = this.reading;
  }

  /** Until a newer reading comes. */
  get isStopped(): boolean {
    return this.stoppedAt === this.reading;
  }
}

function allDays(stocks: Stock[]): Int32Array {
  const days = new Set<number>();
  for (const { series } of stocks) for (const day of series.days) days.add(day);
  return Int32Array.from(days).sort();
}

/** Trades at each day's close, on what is known by then. Starts at the first reading, and ends with the last. */
export function simulate(stocks: Stock[], strategy: Strategy, dropped: Dropped): Simulation {
  const { stopLoss = Infinity } = strategy;
  const rate = strategy.cost + strategy.slippage;
  const holdings = stocks.map((stock) => new Holding(stock));
  const result: Simulation = { days: [], trades: [], orders: [] };
  let activeDays = 0;

  /** Takes the day's returns, and gives the portfolio's. */
  function earn(held: Holding[]): number {
    let earned = 0;
    for (const holding of held) {
      const change = holding.stock.series.returns[holding.entry]!;
      if (Number.isNaN(change)) {
        countDropped(dropped, 'unknown returns of open positions, taken as 0');
        continue;
      }
      earned += holding.weight * change;
      holding.weight *= 1 + change;
      holding.growth *= 1 + change;
      if (holding.gain <= -stopLoss) holding.stop();
    }
    return earned;
  }

  function targets(scored: Holding[], capital: number): Map<Holding, number> {
    const values = scored.map(({ value }) => value!);
    const sizes = convictions(values, strategy).map((conviction, at) => {
      const { isStopped, stock, entry } = scored[at]!;
      const size = isStopped ? 0 : relativeSize(conviction, stock.series, entry, strategy);
      if (Number.isNaN(size))
        countDropped(dropped, `signals with no volatility over ${VOLATILITY_DAYS} days`);
      return size || 0;
    });
    return new Map(weightsOf(sizes, capital, strategy).map((weight, at) => [scored[at]!, weight]));
  }

  function trade(holding: Holding, target: number, day: number): void {
    if (target !== holding.target)
      result.orders.push({ day, firm: holding.stock.firm, weight: target, stopped: holding.isStopped });
    if (Math.sign(target) !== Math.sign(holding.target)) {
      const profit = holding.gain - rate * (1 + holding.growth);
      if (holding.target !== 0) result.trades.push({ first: holding.opened, last: day, profit });
      [holding.opened, holding.growth] = [day, 1];
    }
    holding.target = holding.weight = target;
  }

  for (const day of allDays(stocks)) {
    const trading = holdings.filter((holding) => holding.advance(day));
    const held = trading.filter(({ target }) => target !== 0);
    const scored = trading.filter(({ value }) => value !== undefined);
    const isActive = held.length + scored.length > 0;
    if (!isActive && activeDays === 0) continue;

    const growth = 1 + earn(held);
    if (growth <= 0) {
      activeDays = result.days.push({ day, change: -1, beforeCosts: -1, turnover: 0 });
      break;
    }
    const frozen = holdings.filter(({ target, lastClose }) => target !== 0 && lastClose < day);
    for (const holding of [...held, ...frozen]) holding.weight /= growth;
    let capital = 1;
    for (const { weight, lastClose } of frozen)
      if (day - lastClose <= TIED_UP_DAYS) capital -= Math.abs(weight);

    const wanted = targets(scored, capital);
    let turnover = 0;
    for (const holding of trading) {
      const target = wanted.get(holding) ?? 0;
      if (target === 0 && holding.target === 0) continue;
      turnover += Math.abs(target - holding.weight);
      trade(holding, target, day);
    }
    const kept = Math.max(0, 1 - rate * turnover);
    for (const holding of frozen) holding.weight /= kept;
    result.days.push({ day, change: growth * kept - 1, beforeCosts: growth - 1, turnover });
    if (isActive) activeDays = result.days.length;
    if (kept === 0) break;
  }
  result.days.length = activeDays;
  return result;
}
