import { type Entry, type Fields, isObject } from '../../io/table/entry.js';
import { parseNested } from '../rows/entity-lists.js';
import { type Annotated, type Mark, mergeMarks, NOT_ANNOTATED } from '../text/marks.js';
import { without } from './runs.js';

const SPAN_COLUMNS = ['label', 'labels', 'entities', 'annotations'];

const isTriple = (item: unknown): item is unknown[] =>
  Array.isArray(item) && item.length === 3 && typeof item[0] === 'number' && typeof item[1] === 'number';
/** Other files have such offsets too, but with the entity's name or a differently named label beside them. */
const isSpan = (item: unknown): item is Fields =>
  isObject(item) &&
  ['id', 'user'].some((name) => name in item) &&
  ['label', 'start_offset', 'end_offset'].every((name) => name in item) &&
  Object.keys(item).every((name) => /^(id|user|label|(start|end)_offset|(cre|upd)ated_at)$/.test(name));

function listIn(cell: unknown): unknown[] | undefined {
  const parsed = typeof cell === 'string' && cell.startsWith('[') ? parseNested(cell) : cell;
  return Array.isArray(parsed) ? parsed : undefined;
}

/** doccano's spans: `[start, end, label]`, or `{id, start_offset, end_offset, label}`. Its browser counts UTF-16 units. */
function markOf(item: unknown): Mark {
  if (isTriple(item)) return { start: item[0], end: item[1], label: item[2], utf16: true };
  return isObject(item)
    ? { start: item.start_offset, end: item.end_offset, label: item.label, utf16: true }
    : {};
}

export function doccanoShape(
  entries: Entry[],
  labelled: boolean,
): ((entries: Entry[]) => Annotated[]) | undefined {
  const firstItem = (column: string): unknown => {
    const holder = entries.find(({ fields }) => listIn(fields[column])?.length);
    return holder && listIn(holder.fields[column])![0];
  };
  const column = SPAN_COLUMNS.find((name) =>
    [firstItem(name)].some((item) => isTriple(item) || isSpan(item)),
  );
  if (column === undefined) return classificationShape(entries, labelled);
  return (chunk) =>
    chunk.map((entry) => ({
      ...entry,
      fields: withText(without(entry.fields, [column])),
      marks: mergeMarks((listIn(entry.fields[column]) ?? []).map(markOf)),
    }));
}

/** Some versions call the text `data`. */
function withText(fields: Fields): Fields {
  return 'text' in fields || typeof fields.data !== 'string'
    ? fields
    : { text: fields.data, ...without(fields, ['data']) };
}

/** A classification project gives each row a list of labels, which is empty until it is annotated. */
function classificationShape(
  entries: Entry[],
  labelled: boolean,
): ((entries: Entry[]) => Annotated[]) | undefined {
  const { id, label } = entries[0]?.fields ?? {};
  if (id === undefined || !Array.isArray(label) || label.length > 1) return undefined;
  return (chunk) =>
    chunk.map((entry) => {
      const labels = listIn(entry.fields.label);
      // Beside a text and a label, doccano's own fields would pass for a misnamed entity.
      const fields = withText(labelled ? without(entry.fields, ['id', 'Comments']) : entry.fields);
      if (labels?.length === 1) return { ...entry, fields: { ...fields, label: labels[0] } };
      return { ...entry, fields, setAside: labelled && labels?.length === 0 ? NOT_ANNOTATED : undefined };
    });
}
