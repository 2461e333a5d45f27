import { gather } from '../../stats/vectors.js';
import {
  collectAll,
  type Collector,
  type ColumnContext,
  type ColumnType,
  textOf,
} from '../input/collector.js';
import type { Ids } from '../input/ids.js';
import { asNumbers } from '../input/numbers.js';

const [MINUS, POINT, ZERO] = [45, 46, 48];
/** A double holds any whole number of this many digits, and the powers of ten up to it. */
const EXACT_DIGITS = 15;
const POWERS = Array.from({ length: EXACT_DIGITS + 1 }, (_, power) => Number(`1e${power}`));
const MAX_DIGITS = 21;
/** The code of a plain number such as 6.048. */
const THREE_DECIMALS = -4;

/**
 * A column whose type is not known yet, as formulas may use it for numbers or for groups. Plain numbers are kept as
 * numbers and other texts once each: a million rows of strings would take longer to collect as garbage than to fit.
 */
export class Cells implements Collector<Cells> {
  length = 0;
  private values = new Float64Array(1024);
  /** A place in `texts`, or for a plain number, −1 less its count of decimals. */
  private codes = new Int32Array(1024);
  private readonly texts: string[] = [];
  private readonly known = new Map<string, number>();
  /** The code of the latest text. A sorted panel repeats its firm, which then needs no look-up. */
  private latest = -1;
  /** JSON and Parquet hold numbers as numbers, which have no marks to doubt. */
  private hasTypedFraction = false;

  constructor(private readonly context: ColumnContext) {}

  push(cell: unknown): void {
    if (this.length === this.codes.length) this.grow();
    if (typeof cell === 'number' && cell % 1) this.hasTypedFraction = true;
    const text = textOf(cell);
    if (!this.keepsAsNumber(text)) {
      if (this.latest < 0 || text !== this.texts[this.latest]) {
        this.latest = this.known.get(text) ?? -1;
        if (this.latest < 0) this.known.set(text, (this.latest = this.texts.push(text) - 1));
      }
      this.codes[this.length] = this.latest;
    }
    this.length++;
  }

  finish(): Cells {
    this.values = this.values.subarray(0, this.length);
    this.codes = this.codes.subarray(0, this.length);
    return this;
  }

  /** Plain numbers match nothing. */
  rowsMatching(pattern: RegExp): number[] {
    const matches = this.texts.map((text) => pattern.test(text));
    return matches.includes(true) ? [...this.codes.keys()].filter((row) => matches[this.codes[row]!]) : [];
  }

  dropLast(): void {
    const code = this.codes[--this.length]!;
    this.finish();
    if (code >= 0 && !this.codes.includes(code)) this.texts.pop();
  }

  /** Generously, as pages that are never written take no memory. */
  private grow(): void {
    const { values, codes, length } = this;
    (this.values = new Float64Array(4 * length)).set(values);
    (this.codes = new Int32Array(4 * length)).set(codes);
  }

  /** Only what `textAt` can write again: not 000001, nor a code of 16 digits. */
  private keepsAsNumber(text: string): boolean {
    const start = text.charCodeAt(0) === MINUS ? 1 : 0;
    let point = text.length;
    let whole = 0;
    for (let at = start; at < text.length; at++) {
      const digit = text.charCodeAt(at) - ZERO;
      if (digit >= 0 && digit <= 9) whole = whole * 10 + digit;
      else if (digit === POINT - ZERO && point === text.length && at + 1 < text.length) point = at;
      else return false;
    }
    const decimals = Math.max(0, text.length - point - 1);
    const digits = point - start + decimals;
    if (point === start || (point > start + 1 && text.charCodeAt(start) === ZERO)) return false;
    if (point - start > EXACT_DIGITS || digits > MAX_DIGITS) return false;
    this.values[this.length] =
      digits > EXACT_DIGITS ? Number(text) : (start ? -whole : whole) / POWERS[decimals]!;
    this.codes[this.length] = -1 - decimals;
    return true;
  }

  textAt(row: number): string {
    const code = this.codes[row]!;
    return code >= 0 ? this.texts[code]! : this.values[row]!.toFixed(-1 - code);
  }

  get hasPlainNumbers(): boolean {
    return this.codes.some((code) => code < 0);
  }

  /** Reads each distinct cell once. `places` has each row's place among them. */
  distinct<Values>(read: (texts: string[], context: ColumnContext) => Values): {
    values: Values;
    places: Int32Array;
  } {
    const { codes, values } = this;
    const texts: string[] = [];
    const ofTexts = new Int32Array(this.texts.length);
    const ofNumbers: Map<number, number>[] = [];
    const places = new Int32Array(this.length);
    for (let row = 0; row < places.length; row++) {
      const code = codes[row]!;
      if (code >= 0) places[row] = (ofTexts[code] ||= texts.push(this.textAt(row))) - 1;
      else {
        const known = (ofNumbers[-code] ??= new Map());
        let place = known.get(values[row]!);
        if (place === undefined) known.set(values[row]!, (place = texts.push(this.textAt(row)) - 1));
        places[row] = place;
      }
    }
    return { values: read(texts, this.contextBy(places)), places };
  }

  private contextBy(places: Int32Array): ColumnContext {
    return {
      ...this.context,
      refuse: (place, causeAndFix) => this.context.refuse(places.indexOf(place), causeAndFix),
    };
  }

  /** Each row's place in `levels`, or NaN. */
  factor(read: (texts: string[], context: ColumnContext) => Ids): { values: Float64Array; levels: string[] } {
    const { values: ids, places } = this.distinct(read);
    return { values: gather(codesOf(ids), places), levels: ids.levels };
  }

  /** Whether a cell shows that the column's points mark decimals, as 0.125 and 1.25 do and 1.250 does not. */
  private get showsPoint(): boolean {
    const { codes, values } = this;
    const couldBeThousands = (size: number): boolean => size >= 1 && size < 1000;
    return (
      this.hasTypedFraction ||
      codes.some(
        (code, row) => code < -1 && !(code === THREE_DECIMALS && couldBeThousands(Math.abs(values[row]!))),
      )
    );
  }

  /** `advice` follows any message. */
  numbers(advice = ''): Float64Array {
    const { showsPoint } = this;
    const read = (texts: string[], context: ColumnContext): Float64Array =>
      collectAll(asNumbers, texts, {
        ...context,
        showsPoint,
        refuse: (at, causeAndFix) => context.refuse(at, causeAndFix + advice),
      });
    // Where the decimal mark is in doubt, all the cells are read together.
    const marks = showsPoint ? /,|\..*\./ : /[.,]\d/;
    if (
      this.texts.some((text) => marks.test(text.normalize('NFKC'))) ||
      (!showsPoint && this.codes.includes(THREE_DECIMALS))
    ) {
      const { values, places } = this.distinct(read);
      return gather(values, places);
    }
    const others = read(this.texts, this.contextBy(this.codes));
    const { codes, values } = this;
    for (let row = 0; row < codes.length; row++) if (codes[row]! >= 0) values[row] = others[codes[row]!]!;
    return values;
  }
}

export const asUntyped: ColumnType<Cells> = (context) => new Cells(context);

const codesOf = ({ codes }: Ids): Float64Array =>
  new Float64Array(codes).map((code) => (code < 0 ? NaN : code));
