import { quoted } from '../../base/lists.js';
import { type Entry, type Fields, isObject } from '../../io/table/entry.js';
import { parseNested } from '../rows/entity-lists.js';
import { isSentiment } from '../rows/labels.js';
import { rejectionOf } from '../rows/rejections.js';
import type { ReadOptions } from '../rows/rows.js';
import { type Annotated, type Mark, type MarkVerdict, NOT_ANNOTATED } from '../text/marks.js';
import { without } from './runs.js';

/** Prodigy's own fields, besides those that start with an underscore. */
const BOOKKEEPING = 'answer accept options tokens meta score priority config flagged label'.split(' ');

const isTask = ({ fields }: Entry): boolean => '_task_hash' in fields && 'answer' in fields;

function listIn(cell: unknown): unknown[] {
  const parsed = parseNested(cell);
  return Array.isArray(parsed) ? parsed : [];
}

/** The options that were chosen, or else the label that was put to the annotator. Undefined if neither was asked. */
function taskVerdict(fields: Fields, labelColumn = 'label'): MarkVerdict | undefined {
  if (!('accept' in fields) || (labelColumn !== 'label' && labelColumn in fields))
    return (fields[labelColumn] ?? '') === '' ? undefined : { label: fields[labelColumn] };
  const chosen = listIn(fields.accept);
  if (chosen.length === 1) return { label: chosen[0] };
  return { setAside: chosen.length === 0 ? NOT_ANNOTATED : `it has the labels ${quoted(chosen)}` };
}

function markOf(span: Fields, overall: MarkVerdict | undefined, { labelled, columns }: ReadOptions): Mark {
  const place = { entity: span.text, start: span.start, end: span.end };
  if (!labelled) return place;
  const own = span[columns?.label ?? 'label'];
  // Where the question is about the task, its spans only show whom it concerns.
  const verdict = overall && !isSentiment(own) ? overall : { label: own };
  return { ...place, ...verdict, setAside: rejectionOf(span) ?? verdict.setAside };
}

/** Prodigy's `db-out`: labelled spans, a choice, or a label that was accepted or rejected. */
export function prodigyShape(
  entries: Entry[],
  options: ReadOptions,
): ((entries: Entry[]) => Annotated[]) | undefined {
  if (!entries.some(isTask)) return undefined;
  const { labelled, wholeText, columns } = options;
  let hasSpans = false;
  const convert = (entry: Entry): Annotated => {
    const { fields } = entry;
    const overall = taskVerdict(fields, columns?.label);
    const marks = listIn(fields.spans)
      .filter(isObject)
      .map((span) => markOf(span, overall, options));
    // Beside a text and a label, Prodigy's own fields would pass for a misnamed entity.
    const own = [...BOOKKEEPING, ...Object.keys(fields).filter((name) => name.startsWith('_'))];
    const kept = without(fields, labelled ? ['spans', ...own] : ['spans']);
    const setAside = labelled ? rejectionOf(fields) : undefined;
    if (hasSpans) return { ...entry, fields: kept, marks, setAside };
    if (!labelled) return { ...entry, fields: kept };
    const { label = null, setAside: unanswered } = overall ?? { setAside: NOT_ANNOTATED };
    return {
      ...entry,
      fields: { ...kept, [columns?.label ?? 'label']: label },
      setAside: setAside ?? unanswered,
    };
  };
  return (chunk) => {
    hasSpans ||= !wholeText && chunk.some(({ fields }) => listIn(fields.spans).length > 0);
    return chunk.map(convert);
  };
}
