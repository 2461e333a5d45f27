import { createHash } from 'node:crypto';
import { InputError } from '../errors.js';
import { headerScore, type Role } from './columns.js';
import { type Entry, inputError, quoted } from './entry.js';
import type { Dataset, Example, Row, RowNote, Span } from './example.js';
import { labelProblem, unifyLabels } from './labels.js';
import { type RawRow, type ReadOptions, toRows } from './rows.js';
import { codePointLength, findMentionAt, findMentions, sliceCodePoints } from './spans.js';
import { readTable } from './table.js';

export type { ReadOptions };

/** Past this share of absent entities, the likelier cause is a wrong column than a few slips. */
const MAX_ABSENT_SHARE = 0.05;
/** Short rows can fit the file size limit and still exhaust Node's default heap. */
const MAX_ROWS = 2_000_000;
const NOTES_SHOWN = 3;

export async function readDataset(file: string, options: ReadOptions): Promise<Dataset> {
  const { entries, sha256 } = await readTable(file, (cells) =>
    Math.max(
      headerScore(cells, options.columns ?? {}),
      headerScore(cells, { ...options.trainedColumns, ...options.columns }),
    ),
  );
  return buildDataset(file, sha256, entries, options);
}

export function datasetFromRows(rows: readonly Row[], options: ReadOptions): Dataset {
  const hash = createHash('sha256');
  for (const row of rows) hash.update(`${JSON.stringify(row)}\n`);
  const entries = rows.map((row, position) => ({ place: `row ${position + 1}`, fields: { ...row } }));
  return buildDataset('rows', hash.digest('hex'), entries, options);
}

export function datasetNotices({ file, unusable, repaired }: Dataset): string[] {
  const notice = (verb: string, notes: RowNote[]): string[] =>
    notes.length === 0
      ? []
      : [`${file}: ${verb} ${notes.length} row${notes.length > 1 ? 's' : ''} (${firstNotes(notes)})`];
  return [...notice('set aside', unusable), ...notice('mended', repaired)];
}

function firstNotes(notes: RowNote[]): string {
  const shown = notes.slice(0, NOTES_SHOWN).map(({ place, cause }) => `${place}: ${cause}`);
  return [...shown, ...(notes.length > NOTES_SHOWN ? ['…'] : [])].join('; ');
}

function buildDataset(file: string, sha256: string, entries: Entry[], options: ReadOptions): Dataset {
  if (entries.length === 0) {
    throw new InputError(`${file}: no rows. Give at least one, below a header if the file is CSV or TSV.`);
  }
  if (entries.length > MAX_ROWS) {
    throw new InputError(`${file}: more than the limit of ${MAX_ROWS} rows. Cut it into parts.`);
  }
  const { rows, wholeText } = toRows(file, entries, options);
  const dataset: Dataset = { file, sha256, examples: [], unusable: [], repaired: [] };
  const absent: RowNote[] = [];
  for (const [index, row] of rows.entries()) {
    const origin = { index, place: row.place, fields: row.fields };
    const { example, cause } = checkRow(file, row, options.labelled, wholeText);
    if (example) dataset.examples.push(Object.assign(example, origin));
    if (cause === undefined) continue;
    (example ? dataset.repaired : dataset.unusable).push({ ...origin, cause });
    if (!example && !row.emptyList) absent.push({ ...origin, cause });
  }
  const tooMany = absent.length > Math.max(1, MAX_ABSENT_SHARE * rows.length);
  if (options.labelled && (tooMany || dataset.examples.length === 0)) {
    const notes = tooMany ? absent : dataset.unusable;
    throw new InputError(
      `${file}: ${notes.length} of ${rows.length} rows cannot be used (${firstNotes(notes)}). ` +
        'Write each entity as its text has it, or name the right column with --set data.columns.entity=NAME.',
    );
  }
  unifyLabels(dataset.examples);
  return dataset;
}

/** A cause with an example says how it was mended; without one, why the row is unusable. */
function checkRow(
  file: string,
  row: RawRow,
  labelled: boolean,
  wholeText: boolean,
): { example?: Example; cause?: string } {
  const blank = (role: Role): { cause: string } => {
    if (labelled) throw inputError(file, row.place, `the ${role} is blank. Fill it in or remove the row.`);
    return { cause: `the ${role} is blank` };
  };
  if (row.emptyList) return { cause: 'the list of entities is empty' };
  const text = stringValue(file, row, 'text');
  if (text.trim() === '') return blank('text');
  const label = labelled ? { label: stringValue(file, row, 'label') } : undefined;
  const problem = label && labelProblem(label.label);
  if (problem) throw inputError(file, row.place, problem);
  if (wholeText) return { example: { text, ...label, spans: [{ start: 0, end: codePointLength(text) }] } };

  const offsets = givenOffsets(file, row);
  let entity = stringValue(file, row, 'entity').trim();
  if (entity === '' && offsets) {
    const length = codePointLength(text);
    if (offsets.end > length) {
      const cause = `end ${offsets.end} is past the text's ${length} characters`;
      throw inputError(file, row.place, `${cause}. Count Unicode code points from 0.`);
    }
    entity = sliceCodePoints(text, offsets).trim();
  }
  if (entity === '') return blank('entity');
  const { spans, repair } = offsets ? findMentionAt(text, entity, offsets) : findMentions(text, entity);
  if (spans.length === 0) return { cause: `${quoted(entity)} is not in the text` };
  return { example: { text, entity, ...(offsets && spans[0]), ...label, spans }, cause: repair };
}

function stringValue(file: string, row: RawRow, role: Role): string {
  const value = row.values[role] ?? '';
  if (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean')
    return String(value);
  throw inputError(file, row.place, `the ${role} is ${quoted(value)}. Give a single value.`);
}

function givenOffsets(file: string, row: RawRow): Span | undefined {
  const start = stringValue(file, row, 'start').trim();
  const end = stringValue(file, row, 'end').trim();
  if (start === '' && end === '') return undefined;
  // pandas writes whole numbers as 12.0 once a column has a gap. 1.000 could be a thousand.
  const isOffset = (value: string): boolean =>
    /^\d+(\.00?|(\.\d+)?e\+\d+)?$/i.test(value) && Number.isInteger(Number(value));
  if (isOffset(start) && isOffset(end) && Number(start) <= Number(end)) {
    return { start: Number(start), end: Number(end) };
  }
  const fix =
    'Give two whole numbers from 0, the smaller first, or leave both blank; rename columns that mean something else.';
  throw inputError(file, row.place, `start ${quoted(start)} and end ${quoted(end)} are not offsets. ${fix}`);
}
