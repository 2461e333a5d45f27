import { groupBy } from '../../group-by.js';
import { candidates } from '../columns.js';
import { parseNested } from '../entity-lists.js';
import { type Entry, type Fields, isObject, quoted } from '../entry.js';
import { isSentiment } from '../labels.js';
import { type Annotated, type Mark, mergeMarks, NOT_ANNOTATED, type Verdict, vote } from '../marks.js';
import type { ReadOptions } from '../rows.js';
import { runsOf, without } from './runs.js';

/** What one control of the labelling form says of a span or, without offsets, of the whole task. */
interface Answer extends Pick<Mark, 'entity' | 'start' | 'end'> {
  control: string;
  labels: unknown[];
}

interface Task {
  place: string;
  id: unknown;
  data: Fields;
  /** Each annotator's answers. */
  annotations: Answer[][];
}

/** What JSON-MIN and CSV exports add to a task's data and answers. */
const BOOKKEEPING =
  'id annotator annotation_id created_at updated_at lead_time was_cancelled agreement'.split(' ');

const objectsIn = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isObject) : []);
const isFull = ({ fields }: Entry): boolean =>
  isObject(fields.data) && Array.isArray(fields.annotations ?? fields.completions);
const isMin = ({ fields }: Entry): boolean =>
  'annotation_id' in fields && 'annotator' in fields && 'id' in fields;

/** JSON-MIN has an item for each annotation. */
export function isSameTask(previous: Entry, next: Entry): boolean {
  return isMin(previous) && isMin(next) && previous.fields.id === next.fields.id;
}

function answerOf(control: string, value: Fields): Answer[] {
  const labels = value.labels ?? value.choices ?? (value.rating === undefined ? undefined : [value.rating]);
  if (!Array.isArray(labels)) return [];
  // Label Studio writes a line break in a span's wording as a backslash and an n.
  const entity = typeof value.text === 'string' ? value.text.replaceAll('\\n', '\n') : undefined;
  return [{ control, labels, entity, start: value.start, end: value.end }];
}

function fullTask({ place, fields }: Entry): Task {
  const done = objectsIn(fields.annotations ?? fields.completions).filter(
    (one) => !one.was_cancelled && !one.skipped,
  );
  const truths = done.filter((one) => one.ground_truth);
  const annotations = (truths.length > 0 ? truths : done).map(({ result }) =>
    objectsIn(result).flatMap(({ from_name, value }) =>
      isObject(value) ? answerOf(String(from_name), value) : [],
    ),
  );
  return { place, id: fields.id, data: isObject(fields.data) ? fields.data : {}, annotations };
}

/** JSON-MIN puts a task's data and its answers side by side, so a choice is known only by its name or its value. */
function minTask(entries: Entry[], isChoice: (name: string, value: unknown) => boolean): Task {
  const controls = new Set<string>();
  const annotations = entries.map(({ fields }) => {
    const cells = Object.entries(without(fields, BOOKKEEPING)).map(
      ([name, cell]) => [name, parseNested(cell)] as const,
    );
    const spans = cells.flatMap(([name, cell]) => objectsIn(cell).flatMap((value) => answerOf(name, value)));
    const choices = cells.flatMap(([control, cell]): Answer[] => {
      const labels: unknown[] = Array.isArray(cell) ? cell : [cell];
      if (labels.some(isObject) || !isChoice(control, labels[0])) return [];
      controls.add(control);
      if (cell === '' || cell === null) return [];
      if (spans.length === 0) return [{ control, labels }];
      // Choices made span by span lose their offsets here, and can be matched only if every span has one.
      return labels.length === spans.length
        ? spans.map((span, position) => ({ ...span, control, labels: [labels[position]] }))
        : [{ control, labels: [] }];
    });
    for (const { control } of spans) controls.add(control);
    return /^true$/i.test(String(fields.was_cancelled)) ? [] : [...spans, ...choices];
  });
  const { place, fields } = entries[0]!;
  return { place, id: fields.id, data: without(fields, [...BOOKKEEPING, ...controls]), annotations };
}

/** Of the controls that speak of one target, the one that gives its label: a form may also ask for ORG or PERSON. */
function verdictOf(answers: Answer[], named?: string): Verdict {
  const tests: ((answer: Answer) => boolean)[] = [
    ({ labels, start }) => start !== undefined && labels.some(isSentiment),
    ({ labels }) => labels.some(isSentiment),
    ({ control }) => /sentiment|polarity/i.test(control),
    () => true,
  ];
  const likely =
    named === undefined
      ? (tests.map((test) => answers.filter(test)).find(({ length }) => length > 0) ?? [])
      : answers.filter(({ control }) => control.toLowerCase() === named.toLowerCase());
  const controls = [...new Set(likely.map(({ control }) => quoted(control)))];
  if (controls.length > 1) {
    return {
      setAside: `the label could be ${controls.join(' or ')}: choose with --set data.columns.label=NAME`,
    };
  }
  const given = [...new Set(likely.flatMap(({ labels }) => labels))];
  const labels = given.some(isSentiment) ? given.filter(isSentiment) : given;
  if (labels.length === 1) return { label: labels[0] };
  return {
    setAside:
      labels.length > 1 ? `it has the labels ${quoted(labels)}` : 'the export gives it no label of its own',
  };
}

function convertTask({ place, id, data, annotations }: Task, options: ReadOptions): Annotated {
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
          ...(labelled && verdictOf([...same, ...answers.filter(isOverall)], columns?.label)),
        };
      },
    );
  });
  // With labels, the id stays out of the fields: beside a text and a label it would pass for a misnamed entity.
  const origin = {
    place: id === undefined ? place : `${place} (task ${quoted(id)})`,
    fields: labelled ? data : { id, ...data },
  };
  if (marks.length > 0) return { ...origin, marks: mergeMarks(marks) };
  if (!labelled) return origin;
  const verdicts = annotations
    .map((answers) => answers.filter(({ start }) => start === undefined))
    .filter(({ length }) => length > 0)
    .map((answers) => verdictOf(answers, columns?.label));
  const { label, ...notes }: Verdict = verdicts.length > 0 ? vote(verdicts) : { setAside: NOT_ANNOTATED };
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
  const named = { label: options.columns?.label };
  const isChoice = (name: string, value: unknown): boolean =>
    candidates('label', [name], named).length > 0 || (named.label === undefined && isSentiment(value));
  let hasSpans = false;
  return (chunk) => {
    const tasks = runsOf(chunk, isSameTask).map((run): Annotated => {
      if (run[0]!.fault !== undefined) return run[0]!;
      return convertTask(full ? fullTask(run[0]!) : minTask(run, isChoice), options);
    });
    // Among tasks with spans, one without is not about its whole text.
    hasSpans ||= tasks.some(({ marks }) => marks !== undefined);
    return hasSpans ? tasks.map((task) => ({ marks: [], ...task })) : tasks;
  };
}
