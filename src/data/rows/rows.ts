import { quoted } from '../../base/lists.js';
import { notify, type Observed } from '../../events.js';
import { type Entry, type Fields, inputError, isObject } from '../../io/table/entry.js';
import type { SourceOptions } from '../../io/table/source.js';
import { columnsOf } from '../../io/table/write.js';
import type { Annotated } from '../text/marks.js';
import { OffsetReader } from '../text/offsets.js';
import { isTrue, type RawRow } from './check-row.js';
import {
  areParties,
  candidates,
  type Columns,
  findColumns,
  LIST_ITEM_NAMES,
  missingColumn,
  RESULT_COLUMN,
  type Role,
  scoreColumn,
} from './columns.js';
import { entityList, parseNested } from './entity-lists.js';
import type { Span } from './example.js';
import { LocationCheck } from './locations.js';
import type { Reading } from './reading-settings.js';
import { rejectionOf } from './rejections.js';

export interface RowEntity {
  entity: string;
  /** Every mention, in text order; never empty. */
  spans: Span[];
  /** Added to the row's own. */
  fields?: Fields;
}

export interface ReadOptions extends Reading, Observed, Pick<SourceOptions, 'onRead'> {
  /** Whether every row must have a label. If not, labels are neither checked nor returned, and no row's fault is fatal. */
  labelled: boolean;
  /** Those that a model was trained with. Each applies if the file has it and `columns` does not say otherwise. */
  trainedColumns?: Columns;
  /** Finds the entities of each row that names none. */
  entities?: (text: string) => RowEntity[];
}

interface Layout {
  columns: Columns;
  itemColumns: Columns;
  wholeText: boolean;
}

/** Gives the fields of a file's entries their roles, chunk by chunk, and unfolds lists into a row for each entity. */
export class RowReader {
  /** The fields that the latest chunk's rows were made from. */
  roleColumns: string[] = [];
  /** What earlier chunks showed. The lines of a JSON file need not all have the same fields. */
  private readonly present = new Set<Role>();
  private known: string[] = [];
  private knownInItems: string[] = [];
  private hasMarks = false;
  private isWholeText: boolean;
  private readonly locations = new LocationCheck();
  private readonly offsets = new OffsetReader();

  constructor(
    private readonly file: string,
    private readonly options: ReadOptions,
  ) {
    this.isWholeText = options.wholeText === true;
  }

  read(entries: Annotated[]): { rows: RawRow[]; wholeText: boolean } {
    const sound = entries.filter(({ fault }) => fault === undefined);
    if (sound.length === 0)
      return { rows: entries.map((entry) => ({ ...entry, values: {} })), wholeText: false };
    this.hasMarks ||= sound.some(({ marks }) => marks !== undefined);
    const chosen = this.chosenColumns(sound);
    const records = sound.map(({ fields }) => fields);
    const names = [...new Set([...this.known, ...columnsOf(records)])];
    this.isWholeText ||= !this.options.entities && records.every(({ wholeText }) => isTrue(wholeText));
    if (this.cutsScores()) chosen.label ??= scoreColumn(this.file, names, records);
    if (this.options.labelled && names.includes('prediction')) chosen.label ??= this.correctedLabel(names);
    const columns = findColumns(this.file, ['text', ...this.roles()], names, chosen);
    if (!this.known.includes(columns.start ?? columns.end ?? '') && areParties(columns, chosen, records))
      columns.start = columns.end = undefined;
    if (columns.text === undefined) throw missingColumn(this.file, 'text', names, chosen);

    // The entity setting may name either the list or the field of its items that holds the name.
    const listColumn = this.isWholeText
      ? undefined
      : (columns.entity ?? candidates('entity', names, {})[0] ?? this.listColumn(names, records));
    const cells = entries.map(({ fields, marks }) =>
      listColumn === undefined || marks ? null : parseNested(fields[listColumn]),
    );
    const listFault = ({ fields }: Entry): string =>
      `cannot read the entities ${quoted(fields[listColumn!])}. Write them as JSON.`;
    // Before the layout is judged, as the labels may be in that very list.
    const broken = this.options.labelled ? entries[cells.indexOf(undefined)] : undefined;
    if (broken) throw inputError(this.file, broken.place, listFault(broken));
    const lists = cells.map(entityList);
    const layout = this.layout(names, lists, columns, chosen);
    const kept = (found: Columns): string[] => Object.values(found).filter((name) => name !== undefined);
    this.known = [...kept(columns), ...(listColumn === undefined ? [] : [listColumn])];
    this.knownInItems = kept(layout.itemColumns);
    const unfolded = this.hasMarks
      ? ['entity', 'start', 'end', 'label']
      : lists.some(Boolean)
        ? ['entity']
        : [];
    // A score says more than the label that is cut from it, so it counts among the user's own.
    const scores = this.cutsScores() ? [columns.label, layout.itemColumns.label] : [];
    this.roleColumns = [...this.known, ...this.knownInItems, ...unfolded].filter(
      (name) => !scores.includes(name),
    );

    const rows: RawRow[] = [];
    entries.forEach((entry, position) => {
      const { place, fields, marks } = entry;
      const isUnscored = columns.label === 'prediction' && !fields.prediction && Boolean(fields.error);
      const setAside = entry.setAside ?? (isUnscored ? 'it has no prediction' : this.rejection(fields));
      const values = pick(fields, columns);
      const items = layout.wholeText ? undefined : (marks ?? lists[position]);
      const fault = entry.fault ?? (cells[position] === undefined ? listFault(entry) : undefined);
      if (fault !== undefined || items === undefined) {
        rows.push({ place, fields, values, fault, setAside, mended: entry.mended });
      } else if (items.length === 0) rows.push({ place, fields, values, setAside, emptyList: true });
      else {
        for (const [at, row] of unfold(entry, items, listColumn, layout).entries()) {
          row.setAside = setAside ?? row.setAside ?? this.rejection(items[at]);
          rows.push(row);
        }
      }
    });
    this.locations.check(rows);
    this.offsets.recount(rows);
    return { rows, wholeText: layout.wholeText };
  }

  /** What `predict` wrote can be corrected in place, or given a column of labels. */
  private correctedLabel(names: string[]): string | undefined {
    const [label] = candidates('label', names, {});
    const message =
      label === undefined
        ? `${this.file}: no label column, so the labels are those under "prediction"`
        : `${this.file}: the labels are those under ${quoted(label)}. For corrected predictions, pass --set data.columns.label=prediction`;
    if (this.known.length === 0) notify(this.options.onEvent, message);
    return label === undefined ? 'prediction' : undefined;
  }

  /** A list of entities under a name of the file's own, known by the fields of its items. */
  private listColumn(names: string[], records: Fields[]): string | undefined {
    const { columns = {} } = this.options;
    const hasEntity = (item: unknown): boolean =>
      isObject(item) && candidates('entity', Object.keys(item), columns).length > 0;
    const first = records.slice(0, 100);
    const isList = (cell: unknown): boolean => Array.isArray(cell) && cell.some(hasEntity);
    const lists = names.filter((name) => first.some((record) => isList(parseNested(record[name]))));
    return this.hasMarks || lists.length > 1 ? undefined : lists[0];
  }

  /** Without labels, there is nothing to reject. */
  private rejection(record: unknown): string | undefined {
    return this.options.labelled && isObject(record) ? rejectionOf(record) : undefined;
  }

  private cutsScores(): boolean {
    return this.options.labelled && this.options.thresholds !== undefined;
  }

  private roles(): Role[] {
    const target: Role[] = this.isWholeText ? [] : ['entity', 'start', 'end'];
    return this.options.labelled ? [...target, 'label'] : target;
  }

  private chosenColumns(entries: Entry[]): Columns {
    const { columns = {}, trainedColumns = {} } = this.options;
    const isIn = ({ fields }: Entry, role: Role): boolean =>
      [fields, ...Object.values(fields).flat().filter(isObject)].some(
        (record) => candidates(role, Object.keys(record), trainedColumns).length > 0,
      );
    const present = (Object.entries(trainedColumns) as [Role, string][]).filter(
      ([role]) => this.present.has(role) || entries.some((entry) => isIn(entry, role)),
    );
    for (const [role] of present) this.present.add(role);
    return Object.fromEntries(
      [...present, ...Object.entries(columns)].filter(([, name]) => name !== undefined),
    );
  }

  private layout(
    names: string[],
    lists: (unknown[] | undefined)[],
    columns: Columns,
    chosen: Columns,
  ): Layout {
    const { file, options } = this;
    const items = lists.flatMap((list) => list?.filter(isObject) ?? []);
    const itemNames = [...new Set([...this.knownInItems, ...columnsOf(items)])];
    const itemChoices = columns.entity === undefined ? { ...chosen } : { ...chosen, entity: undefined };
    if (this.cutsScores()) itemChoices.label = options.columns?.label ?? scoreColumn(file, itemNames, items);
    const itemColumns = findColumns(file, this.roles(), itemNames, itemChoices, LIST_ITEM_NAMES);

    const has = (role: Role): boolean => this.hasMarks || (columns[role] ?? itemColumns[role]) !== undefined;
    const missing = this.roles().find(
      (role) => !has(role) && (role === 'label' || chosen[role] !== undefined),
    );
    if (missing) throw missingColumn(file, missing, [...names, ...itemNames], chosen);
    if (itemNames.length > 0 && itemColumns.entity === undefined && itemColumns.start === undefined) {
      throw missingColumn(file, 'entity', itemNames, itemChoices);
    }
    const hasTargets = options.entities !== undefined || has('entity') || (has('start') && has('end'));
    // Any other column might be a misnamed entity column, and ignoring it would train the wrong model.
    const plainColumns = [columns.text, columns.label ?? candidates('label', names, chosen)[0]];
    const isPlain = (name: string): boolean =>
      plainColumns.includes(name) || (names.includes('prediction') && RESULT_COLUMN.test(name));
    const wholeText = this.isWholeText || (!hasTargets && names.every(isPlain));
    if (!wholeText && !hasTargets) throw missingColumn(file, 'entity', names, chosen);
    return { columns, itemColumns, wholeText };
  }
}

function unfold(
  { place, fields, marks }: Annotated,
  items: unknown[],
  listColumn: string | undefined,
  { columns, itemColumns }: Layout,
): RawRow[] {
  const { text, label } = pick(fields, columns);
  const shared = Object.fromEntries(Object.entries(fields).filter(([name]) => name !== listColumn));
  return items.map((item, position) => {
    const { utf16, mended, setAside, ...marked } = marks?.[position] ?? {};
    const own: RawRow['values'] = marks
      ? marked
      : isObject(item)
        ? pick(item, itemColumns)
        : { entity: item, label };
    return {
      place: `${place}, entity ${position + 1}`,
      fields: {
        ...shared,
        ...(marks ? marked : isObject(item) && item),
        [columns.text!]: text,
        entity: own.entity,
      },
      values: { ...own, text },
      utf16,
      mended,
      setAside,
    };
  });
}

function pick(fields: Fields, columns: Columns): RawRow['values'] {
  const values: RawRow['values'] = {};
  for (const role in columns) {
    const name = columns[role as Role];
    if (name !== undefined) values[role as Role] = fields[name];
  }
  return values;
}
