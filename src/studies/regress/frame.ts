import { closest } from 'fastest-levenshtein';
import { listed, quoted } from '../../base/lists.js';
import { nameKey, ranks } from '../../data/rows/columns.js';
import { InputError } from '../../errors.js';
import { notify } from '../../events.js';
import { inputError } from '../../io/table/entry.js';
import { textOf } from '../input/collector.js';
import { type ColumnOptions, readColumns, type TableInput } from '../input/columns.js';
import { assignRoles, DATE_NAMES, FIRM_NAMES } from '../input/roles.js';
import { shownNames } from '../shown-names.js';
import { asUntyped } from './cells.js';
import { joinParts, type Key, KEYS, type Panel, type PanelPart } from './panel.js';
import { endsInTotal, findSubtotal } from './total.js';
import { atRows, type ColumnUse, firmsIn, readCells, TRUTH, type Variable } from './variable.js';

const PERIOD_NAMES = [
  ...ranks(
    'period',
    'yearquarter yq yearmonth ym',
    'year fyear quarter month week 年份 年度 季度',
    'datadate accper',
  ),
  ...DATE_NAMES,
];
const KEY_ROLES = {
  firm: { names: FIRM_NAMES, optional: true },
  period: { names: PERIOD_NAMES, optional: true },
};
const KEY_NAMES = [...FIRM_NAMES, ...PERIOD_NAMES].flat();

export interface FrameOptions extends ColumnOptions {
  /** Several tables are joined on firm and period, which `columns` names where they are not plain. */
  data: TableInput | readonly TableInput[];
}

async function readPart(
  data: TableInput,
  wanted: readonly string[],
  options: ColumnOptions,
): Promise<PanelPart> {
  const chosen = KEYS.flatMap((key) => options.columns?.[key] ?? []);
  const specs = [...wanted, ...chosen, ...KEY_NAMES].map(
    (name) => [name, { type: asUntyped, optional: true }] as const,
  );
  const table = await readColumns(data, Object.fromEntries(specs), { ...options, columns: undefined });
  const cells = new Map(Object.entries(table.names).map(([role, name]) => [name!, table.values[role]!]));
  // Files from different sources seldom agree on names, so a chosen one holds for the files that have it.
  const own = Object.fromEntries(KEYS.map((key) => [key, table.names[options.columns?.[key] ?? '']]));
  const keys: PanelPart['keys'] = () => assignRoles(table.file, KEY_ROLES, table.header, own);
  const columns = [...cells.values()];
  const periods = [...cells].flatMap(([name, own]) =>
    PERIOD_NAMES.flat().includes(nameKey(name)) ? own : [],
  );
  const record = Object.values(table.last).map(textOf);
  let { length } = table;
  if (endsInTotal(record, columns, periods)) {
    const message = `${table.file}, ${table.placeOf(--length)}: left out, as it is the total of the rows above.`;
    notify(options.onEvent, message);
    for (const column of columns) column.dropLast();
  }
  const subtotal = findSubtotal(columns, periods);
  if (subtotal !== undefined)
    throw inputError(
      table.file,
      table.placeOf(subtotal),
      'a subtotal would be fitted as data. Remove the subtotals.',
    );
  return { ...table, length, cells, keys };
}

/** A table in memory, for any number of models. A column is given a type when a formula first uses it. */
export class Frame {
  private readonly typed = new Map<string, Variable>();

  constructor(
    readonly length: number,
    private readonly parts: PanelPart[],
    private joined?: Panel,
  ) {}

  /** Among the columns that were asked for, and `firm` and `period`, whatever the files call them. */
  has(name: string): boolean {
    return this.holders(name).length > 0 || this.keyNamed(name) !== undefined;
  }

  /** For each file, its rows, and how many of them some other file has no match for. */
  get files(): { file: string; rows: number; unmatched: number }[] {
    const sources = this.joined?.sources ?? [];
    return this.parts.map(({ file, length }, at) => {
      const isMatched = new Uint8Array(length).fill(this.joined ? 0 : 1);
      sources[at]?.forEach(
        (own, row) => sources.every((source) => source[row]! >= 0) && (isMatched[own] = 1),
      );
      return { file, rows: length, unmatched: length - isMatched.reduce((total, one) => total + one, 0) };
    });
  }

  /** Refuses a repeated firm and period. */
  get panel(): Panel {
    return (this.joined ??= joinParts(this.parts));
  }

  variable(name: string, reading: ColumnUse): Variable {
    const key = `${reading} ${name}`;
    if (!this.typed.has(key)) this.typed.set(key, this.read(name, reading));
    return this.typed.get(key)!;
  }

  private holders(name: string): { part: PanelPart; column: string }[] {
    const all = this.parts.flatMap((part) => [...part.cells.keys()].map((column) => ({ part, column })));
    const exact = all.filter(({ column }) => column === name);
    return exact.length > 0 ? exact : all.filter(({ column }) => nameKey(column) === nameKey(name));
  }

  private keyNamed(name: string): Key | undefined {
    const holders = this.holders(name);
    if (holders.length === 0)
      return KEYS.find((key) => key === name && this.parts.some((part) => part.keys()[key]));
    return KEYS.find(
      (key) => this.parts.length > 1 && holders.some(({ part, column }) => part.keys()[key] === column),
    );
  }

  private read(name: string, reading: ColumnUse): Variable {
    const key = this.keyNamed(name);
    if (key !== undefined) {
      const variable = this.panel[key]!;
      const numbers = variable.levels!.map(Number);
      if (reading === 'groups' || numbers.some(Number.isNaN)) return variable;
      return { ...variable, values: variable.values.map((code) => numbers[code] ?? NaN), levels: undefined };
    }

    const [holder, rival] = this.holders(name);
    if (!holder) throw this.noColumn(name);
    const { part, column } = holder;
    if (rival)
      throw new InputError(
        `${part.file} and ${rival.part.file} both have a column ${quoted(name)}. Rename one.`,
      );
    const cells = part.cells.get(column)!;
    const holdsFirms =
      FIRM_NAMES.flat().includes(nameKey(column)) ||
      (this.joined !== undefined && part.keys().firm === column);
    const plain = holdsFirms && reading === 'groups' ? undefined : readCells(cells, reading);
    const isFirms = holdsFirms && (!plain || (plain.levels !== undefined && plain.levels !== TRUTH));
    const variable = {
      ...(isFirms ? cells.factor(firmsIn) : plain!),
      isFirms,
      whyMissing: (): string => `missing ${name}`,
    };
    if (this.parts.length === 1) return variable;
    return atRows(variable, this.panel.sources[this.parts.indexOf(part)]!, `not in ${part.file}`);
  }

  noColumn(name: string): InputError {
    const names = [...new Set(this.parts.flatMap(({ header }) => header))];
    const files = this.parts.map(({ file }) => file).join(' or ');
    const fix =
      name === '.'
        ? 'The . for all other columns is not supported.'
        : `Is it ${quoted(closest(name, names))}?`;
    return new InputError(`no column ${quoted(name)} in ${files}, among ${listed(names)}. ${fix}`);
  }
}

/** Reads those of the `wanted` columns that the tables have, and their firms and periods. */
export async function readFrame(
  { data, ...options }: FrameOptions,
  wanted: readonly string[],
): Promise<Frame> {
  const isSeveral = typeof data !== 'string' && (typeof data[0] === 'string' || Array.isArray(data[0]));
  const parts: PanelPart[] = [];
  for (const table of (isSeveral ? data : [data]) as TableInput[])
    parts.push(await readPart(table, wanted, options));
  // From here on a file's name may reach a report, as that of a join or of why a row was left out.
  shownNames(parts.map(({ file }) => file)).forEach((name, at) => (parts[at]!.file = name));
  const chosen = KEYS.flatMap((key) => options.columns?.[key] ?? []);
  const alone = new Frame(parts[0]!.length, parts);
  const unknown = chosen.find((name) => !alone.has(name));
  if (unknown !== undefined) throw alone.noColumn(unknown);
  if (parts.length === 1 && chosen.length === 0) return alone;
  const panel = joinParts(parts);
  return new Frame(panel.length, parts, panel);
}
