import { groupBy } from '../../base/group-by.js';
import { quoted } from '../../base/lists.js';
import { type Collector, type ColumnContext, type ColumnType, isMissing, textOf } from './collector.js';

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

/** Of documents and the like. They stay text, so `000001` keeps its zeros and `NA` is a name. */
export const asIds: ColumnType<Ids> = () => codedUnless((text) => text === '');

/** For an industry or a province, where `NA` is a missing value. */
export const asGroups: ColumnType<Ids> = () => codedUnless(isMissing);

/**
 * What is left of a code after a typist, a spreadsheet or a vendor has had it: no case, width, double spaces, `$`,
 * leading zeros or `.0`, and one mark before a class of shares.
 */
export function looseKey(firm: string): string {
  return firm
    .normalize('NFKC')
    .toUpperCase()
    .replace(/\s+/g, ' ')
    .replace(/^\$/, '')
    .replace(/^([A-Z]{1,5})[-/]([A-Z])$/, '$1.$2')
    .replace(/^0*(\d+)(\.0)?$/, '$1');
}

const isPadded = (firm: string): boolean => /^0\d+$/.test(firm);

/** The spelling to keep comes first, whatever the rows' order: that with its zeros, the shortest, that in capitals. */
const byPreference = (a: string, b: string): number =>
  Number(isPadded(b)) - Number(isPadded(a)) || a.length - b.length || (a < b ? -1 : 1);

/**
 * One spelling for each firm, by each of its spellings. Codes that are padded to different widths stay apart, as Hong
 * Kong's 00005 is not Shenzhen's 000005, and one that could be either is refused.
 */
export function firmSpellings(
  firms: readonly string[],
  refuse: (firm: string, causeAndFix: string) => Error,
): Map<string, string> {
  const kept = new Map<string, string>();
  for (const alike of groupBy([...new Set(firms)], looseKey).values()) {
    const [best, second] = alike.sort(byPreference) as [string, string?];
    for (const firm of alike) {
      if (!isPadded(firm) && isPadded(second ?? ''))
        throw refuse(
          firm,
          `${quoted(firm)} could be ${quoted(best)} or ${quoted(second)}. Write it in full.`,
        );
      kept.set(firm, isPadded(firm) ? firm : best);
    }
  }
  return kept;
}

/** With one level for each firm, however many ways it is written in. */
export function mergeSpellings({ codes, levels }: Ids, { refuse }: ColumnContext): Ids {
  const kept = firmSpellings(levels, (firm, causeAndFix) =>
    refuse(codes.indexOf(levels.indexOf(firm)), causeAndFix),
  );
  const firms = [...new Set(levels.map((level) => kept.get(level)!))];
  if (firms.length === levels.length) return { codes, levels };
  const placeOf = new Map(firms.map((firm, place) => [firm, place]));
  const places = levels.map((level) => placeOf.get(kept.get(level)!)!);
  return { codes: codes.map((code) => places[code] ?? -1), levels: firms };
}

/** Ids of which `ko` is `KO`, and `1` is `000001`. */
export const asFirms: ColumnType<Ids> = (context) => {
  const ids = asIds(context);
  return { push: (cell) => ids.push(cell), finish: () => mergeSpellings(ids.finish(), context) };
};

/** Finds one file's firm among another's: as written, or else loosely if only one fits. */
export function firmFinder(firms: readonly string[]): (firm: string) => number | undefined {
  const exact = new Map(firms.map((firm, index) => [firm, index]));
  const loose = groupBy([...exact.keys()], looseKey);
  return (firm) => {
    const [only, rival] = exact.has(firm) ? [firm] : (loose.get(looseKey(firm)) ?? []);
    return only === undefined || rival !== undefined ? undefined : exact.get(only);
  };
}
