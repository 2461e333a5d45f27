import { z } from 'zod';
import { quoted } from '../../base/lists.js';
import { nameKey } from '../rows/columns.js';
import { InputError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import { readJson } from '../../io/files.js';
import { inputError } from '../../io/table/entry.js';
import { HEADER_SEARCH_ROWS, headerNotes, isFilled } from '../../io/table/grid.js';
import { type GridRow, readSheets } from '../../io/table/sheets.js';
import { readText, type TextOptions } from '../../io/table/text.js';
import { type Aliases, type KnownEntity, NameFinder } from './name-finder.js';
import { isCommon, withoutSuffix } from './short-names.js';

/** What a column holds, by its header. A code is not looked for in texts unless it is listed: A and ALL are tickers. */
const HEADERS = {
  code: /^((stock|entity|company|firm)?(symbol|ticker|code|id)s?|permno|gvkey|cik|isin|(股票|证券)?代码)$/,
  name: /^(entit(y|ies)|compan(y|ies)|firms?|canonical|(entity|company|firm|canonical)?names?|实体|公司|(公司|股票|证券)?(名称|全称))$/,
  alias:
    /^(alias(es)?|synonyms?|variants?|(other|short|alt|alternative)names?|别名|(公司|股票|证券)?简称)\d*$/,
};
/** A study's list may also have a vendor's codes and names, and columns of brands and people. */
const FIRM_HEADERS: typeof HEADERS = {
  code: new RegExp(`${HEADERS.code.source}|^(stkcd|tic|tscode)$`),
  name: new RegExp(`${HEADERS.name.source}|^(comnam|issuernm|conml?|stknme|conme|fullname)$`),
  alias: new RegExp(
    `${HEADERS.alias.source}|^((brand|product|person|executive|ceo)(name)?s?|people|品牌|产品|人物|高管|曾用名)\\d*$`,
  ),
};

interface AliasOptions extends TextOptions {
  /** For a study: each entity goes by its code wherever it has one, as prices and panels do. */
  ofFirms?: boolean;
}

const LEGAL_FORM = String.raw`(?:inc|incorporated|ltd|limited|corp|co|llc|llp|plc|l\.?p|n\.?[av]|s\.?a|a\.?g)\.?`;
const SEPARATOR = /[|;；、]/;
/** Not the comma of "Apple, Inc.". */
const COMMA = new RegExp(String.raw`[,，](?!\s*${LEGAL_FORM}\s*(?:[,，]|$))`, 'i');

const names = z.array(z.string());
const jsonSchema = z.union(
  [names, z.array(z.object({ name: z.string(), aliases: names })), z.record(z.string(), names)],
  'expected a list of names, or {"NAME": ["ALIAS", ...]}.',
);

const itself = (name: string): KnownEntity => ({ name: name.trim(), aliases: [name.trim()] });
const columnsLike = (header: RegExp, cells: string[]): number[] =>
  [...cells.keys()].filter((column) => header.test(nameKey(cells[column]!)));
const headersFor = ({ ofFirms }: AliasOptions): RegExp[] => Object.values(ofFirms ? FIRM_HEADERS : HEADERS);

/** Commas part a column's names only if it is plainly one of lists: "Bed, Bath & Beyond" is one name. */
function splitterFor(header: string, cells: string[]): (cell: string) => string[] {
  const filled = cells.filter(isFilled);
  const areLists =
    /(?<!alia)s$/i.test(header.trim()) ||
    filled.filter((cell) => COMMA.test(cell)).length > filled.length / 2;
  const separator = areLists && !filled.some((cell) => SEPARATOR.test(cell)) ? COMMA : SEPARATOR;
  return (cell) =>
    // A list as pandas or JSON writes it.
    /^\s*\[\s*(['"].*)?\]\s*$/s.test(cell)
      ? [...cell.matchAll(/(['"])(.*?)\1(?=\s*[,\]])/g)].map(([, , alias]) => alias!)
      : cell.split(/[\r\n]/).flatMap((line) => line.split(separator));
}

function fromTable(file: string, [header, ...below]: GridRow[], options: AliasOptions): KnownEntity[] {
  const rows = below.slice(headerNotes(below));
  const [codes, named, aliased] = headersFor(options).map((kind) => columnsLike(kind, header!.cells)) as [
    number[],
    number[],
    number[],
  ];
  // A study's own tables call their codes `firm`.
  const [firm] = options.ofFirms ? columnsLike(/^firm$/, header!.cells) : [];
  if (firm !== undefined && rows.every(({ cells }) => /^[$A-Z\d.-]*$/.test(cells[firm]?.trim() ?? '')))
    codes.unshift(firm);
  const isByName = aliased.length > 0 && !options.ofFirms;
  const preferred = [...(isByName ? named : []), ...codes, ...named, ...aliased];
  const canonical = preferred[0]!;
  const others = [...named, ...aliased].filter((column) => column !== canonical);
  if (options.ofFirms && codes.length > 1 && others.length === 0)
    throw inputError(
      file,
      header!.place,
      'columns of codes, but none of names. Head it "name" or "aliases".',
    );
  const isSearched = others.length === 0 || !codes.includes(canonical);
  const splitters = others.map((column) => {
    const split = splitterFor(
      header!.cells[column]!,
      rows.map(({ cells }) => cells[column] ?? ''),
    );
    return (cells: string[]): string[] => split(cells[column] ?? '');
  });
  return rows
    .filter(({ cells }) => cells.join().trim() !== header!.cells.join().trim())
    .map(({ place, cells }) => {
      if (cells.slice(header!.cells.length).some(isFilled))
        throw inputError(file, place, 'more cells than the header has. Put double quotes around each list.');
      const name = cells[canonical]?.trim();
      if (!name)
        throw inputError(
          file,
          place,
          `${quoted(header!.cells[canonical])} is blank. Fill it in or remove the row.`,
        );
      const aliases = [...(isSearched ? [name] : []), ...splitters.flatMap((split) => split(cells))];
      return { name, aliases: aliases.map((alias) => alias.trim()).filter(isFilled) };
    });
}

async function fromGrid(file: string, options: AliasOptions): Promise<KnownEntity[]> {
  const knownColumns = ({ cells }: GridRow): number =>
    headersFor(options).flatMap((header) => columnsLike(header, cells)).length;
  const isTable = /\.([ct]sv|xlsx|parquet)$/i.test(file);
  if (!isTable) {
    const lines = (await readText(file, options)).split(/[\r\n]/).filter(isFilled);
    const hasHeader = knownColumns({ place: '', cells: lines[0]?.split(/[,;]/) ?? [] }) > 0;
    if (!hasHeader && !lines.some((line) => line.trim().includes('\t'))) return lines.map(itself);
  }
  const sheets = (await readSheets(file, options)).filter(({ rows }) => rows.length > 0);
  for (const { rows } of sheets) {
    const width = ({ cells }: GridRow): number => cells.filter(isFilled).length;
    // Below the first row, one usual word proves little.
    const top = rows.slice(0, HEADER_SEARCH_ROWS);
    const isList = top.every((row) => width(row) === 1);
    const header = top.findIndex((row, at) => knownColumns(row) > (isList || at === 0 ? 0 : 1));
    if (header < 0) continue;
    // An unknown column beside a lone known one may well hold the aliases.
    if (knownColumns(rows[header]!) > 1 || width(rows[header]!) === 1)
      return fromTable(file, rows.slice(header), options);
  }
  const rows = sheets[0]?.rows ?? [];
  const wide = rows.find(({ cells }) => cells.filter(isFilled).length > 1);
  if (!wide) return rows.map(({ cells }) => itself(cells.find(isFilled)!));
  throw inputError(
    file,
    wide.place,
    'several cells, but no header says what they are. Head the columns "entity" and "aliases", ' +
      'or give one name a line in a .txt file.',
  );
}

function fromJson(file: string): KnownEntity[] {
  const list = readJson(file, jsonSchema);
  if (Array.isArray(list)) return list.map((item) => (typeof item === 'string' ? itself(item) : item));
  return Object.entries(list).map(([name, aliases]) => ({ name, aliases: [name, ...aliases] }));
}

/** Reads a list of names, or a table of entities and their aliases, for a `NameFinder`. */
export async function readAliases(file: string, options: AliasOptions = {}): Promise<KnownEntity[]> {
  if (/\.(jsonl|ndjson)$/i.test(file))
    throw new InputError(
      `${file}: aliases cannot be JSON Lines. Give a table, a list of names or one JSON object.`,
    );
  const listed = /\.json$/i.test(file) ? fromJson(file) : await fromGrid(file, options);
  // A list that was copied from Markdown brings its fences along.
  const entities = listed.filter(({ name }) => !name.startsWith('```'));
  if (entities.some(({ aliases }) => aliases.some(isFilled))) return entities;
  throw new InputError(`${file}: no names. Give one a line, or a table headed "entity" and "aliases".`);
}

/** Adds to each registered name, such as "Tesco PLC", the form that texts use, unless the list has that already. */
function withShortNames(entities: readonly (string | KnownEntity)[]): KnownEntity[] {
  const known = entities.map((item) => (typeof item === 'string' ? { name: item, aliases: [item] } : item));
  const listed = new Set(known.flatMap(({ aliases }) => aliases.map((alias) => alias.toLowerCase())));
  const isNew = (short: string): boolean =>
    short.length > 1 && !listed.has(short.toLowerCase()) && !isCommon(short);
  return known.map(({ name, aliases }) => ({
    name,
    aliases: [...aliases, ...aliases.map(withoutSuffix).filter(isNew)],
  }));
}

export async function finderFor({
  aliases,
  exactNames,
  onEvent,
}: { aliases?: Aliases; exactNames?: boolean } & Observed): Promise<NameFinder | undefined> {
  if (aliases === undefined || aliases instanceof NameFinder) return aliases;
  const listed = typeof aliases === 'string' ? await readAliases(aliases, { onEvent }) : aliases;
  const finder = new NameFinder(exactNames ? listed : withShortNames(listed));
  const [count, first] = [finder.ambiguous.length, finder.ambiguous[0]];
  const message =
    `Aliases that several entities share: ${count}, such as ${quoted(first)}. ` +
    'Each counts only in a text that also names one of them in another way';
  if (count > 0) notify(onEvent, message);
  return finder;
}
