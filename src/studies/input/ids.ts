import { groupBy } from '../../group-by.js';
import { type Collector, type ColumnType, isMissing, textOf } from './collector.js';

/** Names of firms or groups. */
export interface Ids {
  /** Each row's place in `levels`; -1 for a missing one. */
  codes: Int32Array;
  /** In the order of first appearance. */
  levels: string[];
}

/** ＫＯ and ０００００１ are codes typed in full width. A name, such as 万科Ａ, keeps its width, and has é written one way. */
function narrowed(text: string): string {
  const narrow = text.normalize('NFKC');
  return /^[A-Z\d.$^-]+$/.test(narrow) ? narrow : text.normalize();
}

function codedUnless(isAbsent: (text: string) => boolean): Collector<Ids> {
  const codes: number[] = [];
  const levels: string[] = [];
  const known = new Map<string, number>();
  function add(text: string): number {
    const name = narrowed(text);
    const code = known.get(name) ?? (isAbsent(name) ? -1 : levels.push(name) - 1);
    known.set(text, code).set(name, code);
    return code;
  }
  return {
    push(cell) {
      const text = textOf(cell);
      codes.push(known.get(text) ?? add(text));
    },
    finish: () => ({ codes: Int32Array.from(codes), levels }),
  };
}

/** They stay text, so `000001` keeps its zeros and `NA` can be a ticker. */
export const asIds: ColumnType<Ids> = () => codedUnless((text) => text === '');

/** For an industry or a province, where `NA` is a missing value. */
export const asGroups: ColumnType<Ids> = () => codedUnless(isMissing);

/** What is left of a code after a spreadsheet or a vendor has had it: no case, width, `$`, leading zeros or `.0`. */
export function looseKey(firm: string): string {
  return firm
    .normalize('NFKC')
    .toUpperCase()
    .replace(/^\$/, '')
    .replace(/^0*(\d+)(\.0)?$/, '$1');
}

/** Finds one file's firm among another's: as written, or else loosely if only one fits. */
export function firmFinder(firms: readonly string[]): (firm: string) => number | undefined {
  const exact = new Map(firms.map((firm, index) => [firm, index]));
  const loose = groupBy([...exact.keys()], looseKey);
  return (firm) => {
    const [only, rival] = exact.has(firm) ? [firm] : (loose.get(looseKey(firm)) ?? []);
    return only === undefined || rival !== undefined ? undefined : exact.get(only);
  };
}
