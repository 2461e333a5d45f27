import { groupBy } from '../../base/group-by.js';
import { quoted } from '../../base/lists.js';
import { type Entry, type Fields, isObject } from '../../io/table/entry.js';
import { columnsOf } from '../../io/table/write.js';
import { written } from '../rows/check-row.js';
import { candidates, type Role } from '../rows/columns.js';
import { parseNested } from '../rows/entity-lists.js';
import { isSentiment } from '../rows/labels.js';
import { rejectionOf } from '../rows/rejections.js';
import type { ReadOptions } from '../rows/rows.js';
import {
  type Annotated,
  type Mark,
  type MarkVerdict,
  mergeMarks,
  NOT_ANNOTATED,
  vote,
} from '../text/marks.js';
import { withoutMarkup } from './hypertext.js';
import { type Answer, LABEL_SIGNS, verdictOf } from './label-studio-answers.js';
import { runsOf, without } from './runs.js';

interface Task {
  place: string;
  id: unknown;
  data: Fields;
  /** Each annotator's answers. */
  annotations: Answer[][];
  /** Why an annotation is not among them. */
  rejection?: string;
}

/** What JSON-MIN and CSV exports add to a task's data and answers. */
const BOOKKEEPING =
  'id annotator annotation_id created_at updated_at lead_time was_cancelled agreement last_action reviews'.split(
    ' ',
  );

const objectsIn = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isObject) : []);
const isFull = ({ fields }: Entry): boolean =>
  isObject(fields.data) && Array.isArray(fields.annotations ?? fields.completions);
const isMin = ({ fields }: Entry): boolean =>
  ['annotation_id', 'annotator', 'id', 'lead_time'].every((name) => name in fields);

/** JSON-MIN has an item for each annotation. */
export function isSameTask(previous: Entry, next: Entry): boolean {
  return isMin(previous) && isMin(next) && previous.fields.id === next.fields.id;
}

function answerOf(control: string, value: Fields): Answer[] {
  const labels =
    value.labels ??
    value.hypertextlabels ??
    value.choices ??
    (value.rating === undefined ? undefined : [value.rating]);
  if (!Array.isArray(labels)) return [];
  // Label Studio writes a line break in a span's wording as a backslash and an n.
  const entity = typeof value.text === 'string' ? value.text.replaceAll('\\n', '\n') : undefined;
  if (value.startOffset === undefined)
    return [{ control, labels, entity, start: value.start, end: value.end }];
  // In HTML, `start` and `end` are XPaths. Old exports count only within an element, which still helps to find the name.
  const { start, end } = isObject(value.globalOffsets)
    ? value.globalOffsets
    : { start: value.startOffset, end: value.endOffset };
  return [{ control, labels, entity, start, end, isInHtml: true }];
}

function fullTask({ place, fields }: Entry): Task {
  const all = objectsIn(fields.annotations ?? fields.completions);
  const done = all.filter((one) => !one.was_cancelled && !one.skipped && !rejectionOf(one));
  const truths = done.filter((one) => one.ground_truth);
  const annotations = (truths.length > 0 ? truths : done).map(({ result }) =>
    objectsIn(result).flatMap(({ from_name, value }) =>
      isObject(value) ? answerOf(String(from_name), value) : [],
    ),
  );
  const data = isObject(fields.data) ? fields.data : {};
  return { place, id: fields.id, data, annotations, rejection: all.map(rejectionOf).find(Boolean) };
}

/** JSON-MIN puts a task's data and its answers side by side, so a choice is known only by its name or its values. */
function choiceColumns(entries: Entry[], named?: string): string[] {
  const records = entries.map(({ fields }) => fields);
  const isRole = (role: Role, name: string): boolean => candidates(role, [name], { label: named }).length > 0;
  const holdsSentiment = (name: string): boolean =>
    records.some((fields) => [parseNested(fields[name])].flat().some(isSentiment));
  return columnsOf(records).filter(
    (name) =>
      isRole('label', name) ||
      // NEU is also a ticker.
      (named === undefined && !isRole('text', name) && !isRole('entity', name) && holdsSentiment(name)),
  );
}

function minTask(entries: Entry[], choiceNames: Set<string>): Task {
  const controls = new Set(choiceNames);
  const rejections = entries.map(({ fields }) =>
    rejectionOf({ ...fields, reviews: parseNested(fields.reviews) }),
  );
  const annotations = entries.map(({ fields }, position) => {
    const cells = Object.entries(without(fields, BOOKKEEPING)).map(
      ([name, cell]) => [name, parseNested(cell)] as const,
    );
    const spans = cells.flatMap(([name, cell]) => objectsIn(cell).flatMap((value) => answerOf(name, value)));
    const choices = cells.flatMap(([control, cell]): Answer[] => {
      const labels: unknown[] = Array.isArray(cell) ? cell : [cell];
      if (!choiceNames.has(control) || labels.some(isObject) || cell === '' || cell === null) return [];
      if (spans.length === 0) return [{ control, labels }];
      // Choices made span by span lose their offsets here, and can be matched only if every span has one.
      return labels.length === spans.length
        ? spans.map((span, at) => ({ ...span, control, labels: [labels[at]] }))
        : [{ control, labels, unplaced: true }];
    });
    for (const { control } of spans) controls.add(control);
    // A task that nobody has opened is exported too, with any label that was imported with it.
    const isDone = (fields.annotation_id ?? '') !== '' && !/^true$/i.test(String(fields.was_cancelled));
    return isDone && !rejections[position] ? [...spans, ...choices] : [];
  });
  const { place, fields } = entries[0]!;
  const data = without(fields, [...BOOKKEEPING, ...controls]);
  return { place, id: fields.id, data, annotations, rejection: rejections.find(Boolean) };
}

function convertTask(
  { place, id, data, annotations, rejection }: Task,
  controls: string[],
  options: ReadOptions,
): Annotated {
  const { labelled, wholeText, columns } = options;
  const isOverall = ({ start }: Answer): boolean => wholeText === true || start === undefined;
  const marks = annotations.flatMap((answers) => {
    const spans = answers.filter((answer) => !isOverall(answer));
    return [...groupBy(spans, ({ start, end }) => JSON.stringify([start, end])).values()].map(
      (same): Mark => {
        const { entity, start, end } = same[0]!;
        return {
          entity,
          start,
          end,
          ...(labelled && verdictOf([...same, ...answers.filter(isOverall)], controls)),
        };
      },
    );
  });
  // With labels, the id stays out of the fields: beside a text and a label it would pass for a misnamed entity.
  const origin = {
    place: id === undefined ? place : `${place} (task ${quoted(id)})`,
    fields: labelled ? data : { id, ...data },
  };
  if (marks.length > 0 && annotations.flat().some(({ isInHtml }) => isInHtml)) {
    const [column = 'html'] = candidates('text', Object.keys(data), columns ?? {});
    const { text, marks: moved } = withoutMarkup(written(data[column]), mergeMarks(marks));
    const name = column === 'html' && columns?.text === undefined ? 'text' : column;
    return { ...origin, fields: { ...without(origin.fields, [column]), [name]: text }, marks: moved };
  }
  if (marks.length > 0) return { ...origin, marks: mergeMarks(marks) };
  if (!labelled) return origin;
  const verdicts = annotations
    .map((answers) => answers.filter(({ start }) => start === undefined))
    .filter(({ length }) => length > 0)
    .map((answers) => verdictOf(answers, controls));
  const { label, ...notes }: MarkVerdict =
    verdicts.length > 0 ? vote(verdicts) : { setAside: rejection ?? NOT_ANNOTATED };
  // A label that was imported with the task is not the annotators'.
  const fields = without(data, candidates('label', Object.keys(data), {}));
  return { ...origin, fields: { ...fields, [columns?.label ?? 'label']: label ?? null }, ...notes };
}

export function labelStudioShape(
  entries: Entry[],
  options: ReadOptions,
): ((entries: Entry[]) => Annotated[]) | undefined {
  const full = entries.some(isFull);
  if (!full && !entries.some(isMin)) return undefined;
  const named = options.columns?.label;
  const signs: typeof LABEL_SIGNS =
    named === undefined ? LABEL_SIGNS : [({ control }) => control.toLowerCase() === named.toLowerCase()];
  // These hold for the file, not for a task, or a span left without its sentiment would be labelled ORG.
  const controlsBySign = signs.map(() => new Set<string>());
  const choiceNames = new Set<string>();
  let hasSpans = false;
  return (chunk) => {
    if (!full) for (const name of choiceColumns(chunk, named)) choiceNames.add(name);
    const runs = runsOf(chunk, isSameTask);
    const read = runs.map((run) => (full ? fullTask(run[0]!) : minTask(run, choiceNames)));
    for (const answer of read.flatMap(({ annotations }) => annotations.flat())) {
      if (options.wholeText && answer.start !== undefined) continue;
      controlsBySign[signs.findIndex((sign) => sign(answer))]?.add(answer.control);
    }
    const controls = [...(controlsBySign.find(({ size }) => size > 0) ?? [])];
    const tasks = runs.map(([first], position): Annotated =>
      first!.fault === undefined ? convertTask(read[position]!, controls, options) : first!,
    );
    // Among tasks with spans, one without is not about its whole text.
    hasSpans ||= tasks.some(({ marks }) => marks !== undefined);
    return hasSpans ? tasks.map((task) => ({ marks: [], ...task })) : tasks;
  };
}
