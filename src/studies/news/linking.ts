import { quoted } from '../../base/lists.js';
import { InputError } from '../../errors.js';
import { notify } from '../../events.js';
import { readAliases } from '../../data/entities/aliases.js';
import { NameFinder, type FoundEntity, type KnownEntity } from '../../data/entities/name-finder.js';
import type { TextOptions } from '../../io/table/text.js';
import type { LINKS } from '../choices.js';
import { isMissing } from '../input/collector.js';
import { firmFinder, firmSpellings } from '../input/ids.js';
import type { NewsFile } from './news-file.js';

export interface LinkOptions extends TextOptions {
  /** A file of firms and their names, or the firms themselves. */
  aliases?: string | readonly KnownEntity[];
  /** An item counts for the firms that it names, for those of its firm column, or only where both agree. By default all that is given is used. */
  link?: (typeof LINKS)[number];
}

export interface Links {
  /** The firms that the item counts for. */
  firms: string[];
  /** Every listed firm that its text names, be it one of those or not. */
  found: FoundEntity[];
}

/** An item's firms, or the reason why it has none. */
export type Linker = (text: string, row: number) => Links | string;

const CODE = /^\$?(?!(?:INC|LTD|CORP|CO|LLC|PLC)\.?$)[A-Z\d][A-Z\d.:-]{0,11}$/;

/** A cell may list codes, as in "KO;PEP" or "['KO', 'PEP']". "Acme, Inc." is one firm. */
function firmsIn(cell: string): string[] {
  // NA, NAN and NAT are tickers.
  if (isMissing(cell) && !/^NA[NT]?$/.test(cell)) return [];
  const parts = cell
    .replace(/^\[(.*)\]$/, (_, list: string) => list.replace(/['"]/g, ''))
    .split(/[,;|，；、]/)
    .map((part) => part.trim())
    .filter((part) => part !== '');
  const isList = /[|；、]|(?<!&#?\w+);/.test(cell) || parts.every((part) => CODE.test(part));
  return isList ? parts.sort() : [cell];
}

export async function knownFirms(options: LinkOptions): Promise<readonly KnownEntity[] | undefined> {
  const { aliases, link, onEvent } = options;
  if (aliases === undefined && link !== undefined && link !== 'column')
    throw new InputError(`--link ${link} needs the firms' names. Give them with --aliases.`);
  return typeof aliases === 'string' ? readAliases(aliases, { onEvent, ofFirms: true }) : aliases;
}

/** A spreadsheet may have made numbers of the list's codes, and left those of the news as they were. */
function withZerosOf(codes: string[], known: readonly KnownEntity[]): KnownEntity[] {
  const padded = codes.filter((code) => code.startsWith('0'));
  const placeOf = firmFinder(padded);
  return known.map(({ name, aliases }) => ({
    name: name.startsWith('0') ? name : (padded[placeOf(name) ?? -1] ?? name),
    aliases,
  }));
}

/** `firms` are all those that `link` could give. */
export function linkerFor(
  file: NewsFile,
  known: readonly KnownEntity[] | undefined,
  options: LinkOptions,
): { link: Linker; firms: string[] } {
  const written = file.firms?.levels.map(firmsIn) ?? [];
  const kept = firmSpellings(written.flat(), (_, fault) => new InputError(`${file.name}: the firm ${fault}`));
  const listed = written.map((firms) => firms.map((firm) => kept.get(firm)!));
  known &&= withZerosOf([...new Set(listed.flat())], known);
  const finder = known && new NameFinder(known);
  const names = [...new Set(known?.map(({ name }) => name))];
  if (!file.firms) {
    if (!finder || (options.link ?? 'aliases') !== 'aliases') {
      const fix = `Name it with --column firm=NAME${options.link ? '' : ", or give the firms' names with --aliases"}.`;
      throw new InputError(`${file.name}: no firm column. ${fix}`);
    }
    const message = `Aliases that several firms share, and so name none alone: ${quoted(finder.ambiguous)}`;
    if (finder.ambiguous.length > 0) notify(options.onEvent, message);
    const link: Linker = (text) => {
      const found = finder.find(text);
      return found.length > 0 ? { firms: found.map(({ name }) => name), found } : 'names no listed firm';
    };
    return { link, firms: names };
  }

  const { codes, levels } = file.firms;
  const [isListed, placeOf] = [new Set(names), firmFinder(names)];
  // The list's spelling is kept, which gives back the zeros of a code that a spreadsheet made a number of.
  const firmsOfLevel = listed.map((firms) => [
    ...new Set(firms.map((firm) => names[placeOf(firm) ?? -1] ?? firm)),
  ]);
  const mustBeNamed = finder !== undefined && options.link !== 'column';
  if (mustBeNamed && !firmsOfLevel.flat().some((firm) => isListed.has(firm))) {
    throw new InputError(
      `${file.name}: no firm of its firm column, such as ${quoted(levels[0])}, is among those of the ` +
        `aliases, such as ${quoted(names[0])}. Use the same codes in both, or pass --link aliases to ignore the column.`,
    );
  }
  const link: Linker = (text, row) => {
    const own = firmsOfLevel[codes[row]!] ?? [];
    if (own.length === 0) return 'no firm';
    const found = finder?.find(text, own) ?? [];
    const firms = mustBeNamed ? own.filter((firm) => found.some(({ name }) => name === firm)) : own;
    if (firms.length > 0) return { firms, found };
    return own.some((firm) => isListed.has(firm)) ? 'does not name its firm' : 'its firm has no aliases';
  };
  return { link, firms: firmsOfLevel.flat() };
}
