import type { Observed } from '../events.js';
import {
  candidates,
  columnNames,
  type Columns,
  findColumns,
  LIST_ITEM_NAMES,
  missingColumn,
  type Role,
} from './columns.js';
import { type Entry, type Fields, inputError, isObject, quoted } from './entry.js';
import type { Reading } from './reading-settings.js';

export interface ReadOptions extends Reading, Observed {
  /** Whether every row must have a label. If not, labels are neither checked nor returned. */
  labelled: boolean;

  /** Those that a model was trained with. Each applies if the file has it and `columns` does not say otherwise. */
  trainedColumns?: Columns;
}

/** One target, with its values still as the file has them. */
export interface RawRow extends Entry {
  values: Partial<Record<Role, unknown>>;
  emptyList?: boolean;
}

function chosenColumns(entries: Entry[], { columns = {}, trainedColumns = {} }: ReadOptions): Columns {
  const isIn = ({ fields }: Entry, role: Role): boolean =>
    [fields, ...Object.values(fields).flat().filter(isObject)].some(
      (record) => candidates(role, Object.keys(record), trainedColumns).length > 0,
    );
  const present = Object.entries(trainedColumns).filter(([role]) =>
    entries.some((entry) => isIn(entry, role as Role)),
  );
  return Object.fromEntries(
    [...present, ...Object.entries(columns)].filter(([, name]) => name !== undefined),
  );
}

/** Gives the entries' fields their roles, and unfolds lists into a row for each entity. */
export function toRows(
  file: string,
  entries: Entry[],
  options: ReadOptions,
): { rows: RawRow[]; wholeText: boolean } {
  const chosen = chosenColumns(entries, options);
  const names = columnNames(entries.map(({ fields }) => fields));
  const targetRoles: Role[] = options.wholeText ? [] : ['entity', 'start', 'end'];
  const roles: Role[] = options.labelled ? [...targetRoles, 'label'] : targetRoles;
  const columns = findColumns(file, ['text', ...roles], names, chosen);
  const textColumn = columns.text;
  if (textColumn === undefined) throw missingColumn(file, 'text', names, chosen);

  // The entity setting may name either the list or the field of its items that holds the name.
  const listColumn = options.wholeText ? undefined : (columns.entity ?? candidates('entity', names, {})[0]);
  const itemChoices = columns.entity === undefined ? chosen : { ...chosen, entity: undefined };
  const lists = entries.map((entry) => entityList(file, entry, listColumn));
  const itemNames = columnNames(lists.flatMap((list) => list?.filter(isObject) ?? []));
  const itemColumns = findColumns(file, roles, itemNames, itemChoices, LIST_ITEM_NAMES);

  const has = (role: Role): boolean => (columns[role] ?? itemColumns[role]) !== undefined;
  const missing = roles.find((role) => !has(role) && (role === 'label' || chosen[role] !== undefined));
  if (missing) throw missingColumn(file, missing, [...names, ...itemNames], chosen);
  if (itemNames.length > 0 && itemColumns.entity === undefined && itemColumns.start === undefined) {
    throw missingColumn(file, 'entity', itemNames, itemChoices);
  }
  // Any other column might be a misnamed entity column, and ignoring it would train the wrong model.
  const plainColumns = [textColumn, columns.label ?? candidates('label', names, chosen)[0]];
  const wholeText = options.wholeText === true || names.every((name) => plainColumns.includes(name));
  if (!wholeText && !has('entity') && !(has('start') && has('end'))) {
    throw missingColumn(file, 'entity', names, chosen);
  }

  const rows = entries.flatMap((entry, position): RawRow[] => {
    const values = pick(entry.fields, columns);
    const list = lists[position];
    if (list === undefined) return [{ place: entry.place, fields: entry.fields, values }];
    if (list.length === 0) return [{ ...entry, values, emptyList: true }];
    const shared = Object.fromEntries(Object.entries(entry.fields).filter(([name]) => name !== listColumn));
    return list.map((item, itemPosition) => {
      const own = isObject(item) ? pick(item, itemColumns) : { entity: item, label: values.label };
      return {
        place: `${entry.place}, entity ${itemPosition + 1}`,
        fields: { ...shared, ...(isObject(item) && item), [textColumn]: values.text, entity: own.entity },
        values: { ...own, text: values.text },
      };
    });
  });
  return { rows, wholeText };
}

function pick(fields: Fields, columns: Columns): RawRow['values'] {
  const values: RawRow['values'] = {};
  for (const [role, name] of Object.entries(columns)) {
    if (name !== undefined) values[role as Role] = fields[name];
  }
  return values;
}

/** The entities in a cell that holds a list, or a map from name to label; undefined for a single name. */
function entityList(
  file: string,
  { place, fields }: Entry,
  column: string | undefined,
): unknown[] | undefined {
  let cell = column === undefined ? undefined : fields[column];
  if (typeof cell === 'string' && /^\s*(\{|\[\s*["'{\]])/.test(cell)) {
    const written = cell.trim();
    try {
      cell = JSON.parse(written);
    } catch {
      cell = parsePythonDict(written);
    }
    if (cell === undefined) {
      throw inputError(file, place, `cannot read the entities ${quoted(written)}. Write them as JSON.`);
    }
  }
  if (isObject(cell)) return Object.entries(cell).map(([entity, label]) => ({ entity, label }));
  return Array.isArray(cell) ? cell : undefined;
}

/** Reads `{'Moody's': 'neutral'}`. A name ends at the quote before a colon, as apostrophes go unescaped. */
function parsePythonDict(written: string): Fields[] | undefined {
  const pairs = [...written.matchAll(/[{,]\s*(['"])(.*?)\1\s*:\s*(['"])([^'"]*)\3\s*/gy)];
  const length = pairs.reduce((sum, [pair]) => sum + pair.length, 0);
  if (written.slice(length) !== '}') return undefined;
  return pairs.map(([, , entity, , label]) => ({ entity, label }));
}
