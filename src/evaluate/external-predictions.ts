import { quoted } from '../base/lists.js';
import { DatasetBuilder } from '../data/rows/builder.js';
import { written } from '../data/rows/check-row.js';
import { candidates, headerScore, nameKey } from '../data/rows/columns.js';
import type { Dataset, Example } from '../data/rows/example.js';
import { labelKey, labelMapper, labelReader } from '../data/rows/labels.js';
import type { Reading } from '../data/rows/reading-settings.js';
import { InputError } from '../errors.js';
import type { Observed } from '../events.js';
import { likeliest } from '../infer/engines/engine.js';
import { type Entry, type Fields, inputError, isObject } from '../io/table/entry.js';
import { entryOf } from '../io/table/json.js';
import { collect } from '../io/table/peek.js';
import { MAX_FILE_BYTES, sourceName } from '../io/table/source.js';
import { readTable } from '../io/table/table.js';
import { columnsOf } from '../io/table/write.js';

export interface ExternalOptions extends Reading, Observed {
  /** Another tool's output: a file, or its rows. */
  predictions: string | readonly object[];
  /** The column of the predicted label, if its name is not a usual one. */
  predictionColumn?: string;
}

/** A row of another tool's output. It has an `example` if it says what it is about. */
export interface ExternalRow extends Pick<Entry, 'place' | 'fields'> {
  example?: Example;
}

export interface ExternalPredictions {
  file: string;
  rows: ExternalRow[];
  hasTexts: boolean;
  /** The column of the predicted label. Without one, the likeliest label counts. */
  column?: string;
  /** Whether that column's name could as well be that of the true labels. */
  mayBeTruth: boolean;
  /** The index of a row's label, and its probabilities if it has them. */
  read(row: ExternalRow): { predicted: number; probabilities?: number[] };
}

const PREDICTION =
  /^(y|model)?pred(icted|ictions?|s)?(label|sentiment|class|polarity)?$|^(label|sentiment)pred(icted)?$|^预测/;
const PROBABILITIES = /^(probabilities|probs|probas?|scores)$/;
const PROBABILITY_AFFIX =
  /^(probabilit(y|ies)|probs?|proba|scores?|p)[\s_.-]+|[\s_.-]+(probability|prob|score)$/i;
/** Tools round what they print. */
const SUM_TOLERANCE = 0.02;

type LabelIndex = (spelling: string) => number | undefined;

async function entriesOf(options: ExternalOptions, indexOf: LabelIndex): Promise<Entry[]> {
  const { predictions, predictionColumn, onEvent } = options;
  if (typeof predictions !== 'string') return predictions.map((row, at) => entryOf(`row ${at + 1}`, row));
  const isOurs = (cell: string): boolean => cell === predictionColumn || PREDICTION.test(nameKey(cell));
  const batches = readTable(predictions, {
    maxBytes: MAX_FILE_BYTES,
    onEvent,
    headerScore: (cells) => headerScore(cells, {}) + cells.filter(isOurs).length,
    headerless: ([first]) =>
      first!.length === 1 && (indexOf(first![0]!) !== undefined || /^-?\d+$/.test(first![0]!))
        ? ['prediction']
        : undefined,
  });
  return (await collect(batches)).flat();
}

/** Rows with a text are read as data is, so that lists unfold and offsets are mended in the same way. */
function withExamples(
  file: string,
  entries: Entry[],
  gold: Dataset,
  { columns = {} }: Reading,
): ExternalRow[] | undefined {
  const names = columnsOf(entries.map(({ fields }) => fields));
  const has = (role: 'text' | 'entity' | 'start'): boolean =>
    [columns, {}].some((chosen) => candidates(role, names, chosen).length > 0);
  if (!has('text')) return undefined;
  const wholeText = gold.examples[0]!.entity === undefined || !(has('entity') || has('start'));
  const builder = new DatasetBuilder(file, { labelled: false, wholeText, trainedColumns: columns });
  const { examples, unusable } = builder.add(entries);
  const rows: ExternalRow[] = new Array<ExternalRow>(examples.length + unusable.length);
  for (const example of examples)
    rows[example.index] = { place: example.place, fields: example.fields, example };
  for (const note of unusable) rows[note.index] = note;
  return rows;
}

/** Finds probabilities in an object by label, or in columns such as `positive` and `prob_positive`. */
function probabilityCells(
  names: string[],
  indexOf: LabelIndex,
): ((fields: Fields) => [number, unknown][]) | undefined {
  const nested = names.find((name) => PROBABILITIES.test(nameKey(name)));
  const flat = names.flatMap((name) => {
    const label = indexOf(name.replace(PROBABILITY_AFFIX, ''));
    return label === undefined || /^\d+$/.test(name) ? [] : [[label, name] as const];
  });
  if (flat.length > 1) return (fields) => flat.map(([label, name]) => [label, fields[name]]);
  if (nested === undefined) return undefined;
  return ({ [nested]: cell }) =>
    // A bare list does not say in which order its labels are.
    isObject(cell) ? Object.entries(cell).map(([label, value]) => [indexOf(label) ?? -1, value]) : [];
}

/** A file that repeats its input has the true labels too, so a plain `label` is the last resort. */
function labelColumn(
  file: string,
  rows: ExternalRow[],
  names: string[],
  indexOf: LabelIndex,
  chosen?: string,
): string[] {
  if (chosen !== undefined) {
    if (names.includes(chosen)) return [chosen];
    throw new InputError(`${file}: no column ${quoted(chosen)} among ${names.map(quoted).join(', ')}.`);
  }
  const usual = names.filter((name) => PREDICTION.test(nameKey(name)));
  if (usual.length > 0) return usual;
  const holdsLabels = (name: string): boolean =>
    rows.filter(
      ({ fields: { [name]: cell } }) =>
        typeof cell === 'string' &&
        /\p{L}/u.test(cell.slice(0, 9)) &&
        cell.length < 40 &&
        indexOf(cell) !== undefined,
    ).length >
    rows.length / 2;
  return [...new Set([...candidates('label', names, {}), ...names.filter(holdsLabels)])];
}

export async function readExternalPredictions(
  gold: Dataset,
  labels: string[],
  options: ExternalOptions,
): Promise<ExternalPredictions> {
  const file = typeof options.predictions === 'string' ? sourceName(options.predictions) : 'predictions';
  const [mapLabel, readLabel] = [labelMapper(options.labels), labelReader({ labels: options.labels })];
  const indices = new Map(labels.map((label, index) => [labelKey(label), index]));
  const indexOf: LabelIndex = (spelling) => indices.get(labelKey(mapLabel(spelling) ?? spelling));

  const entries = await entriesOf(options, indexOf);
  const faulty = entries.find(({ fault }) => fault !== undefined);
  if (faulty) throw inputError(file, faulty.place, faulty.fault!);
  if (entries.length === 0)
    throw new InputError(`${file}: no predictions. Give one for each row of ${gold.file}.`);
  const withTexts = withExamples(file, entries, gold, options);
  const rows = withTexts ?? entries;
  const names = columnsOf(rows.map(({ fields }) => fields));
  const cellsOf = probabilityCells(names, indexOf);
  const columns = labelColumn(file, rows, names, indexOf, options.predictionColumn);
  const [column] = columns;
  if (columns.length > 1 || (column === undefined && !cellsOf)) {
    const choices = (columns.length > 1 ? columns : names).map(quoted).join(', ');
    throw new InputError(
      `${file}: which of ${choices} is the prediction? Name it with --prediction-column NAME.`,
    );
  }

  function probabilitiesOf({ place, fields }: ExternalRow): number[] | undefined {
    const cells = cellsOf?.(fields) ?? [];
    if (cells.length === 0) return undefined;
    const probabilities = labels.map(() => 0);
    for (const [label, cell] of cells) probabilities[label] = Number(written(cell).replace(',', '.') || NaN);
    const sum = probabilities.reduce((total, value) => total + value);
    if (Math.abs(sum - 1) <= SUM_TOLERANCE && probabilities.every((value) => value >= 0))
      return probabilities;
    const cause = `the probabilities of ${labels.join(', ')} are ${probabilities.join(', ')}`;
    throw inputError(file, place, `${cause}. Give numbers from 0 that sum to 1, or leave them out.`);
  }

  function read(row: ExternalRow): ReturnType<ExternalPredictions['read']> {
    const cell = column === undefined ? '' : written(row.fields[column]).trim();
    const probabilities = column !== undefined && cell === '' ? undefined : probabilitiesOf(row);
    if (column === undefined && probabilities) return { predicted: likeliest(probabilities), probabilities };
    if (cell === '')
      throw inputError(file, row.place, 'no prediction. Leaving a row out would flatter the tool.');
    const label = readLabel(cell);
    if (typeof label !== 'string') throw inputError(file, row.place, label.fault);
    const predicted = indices.get(labelKey(label));
    if (predicted !== undefined) return { predicted, probabilities };
    const fix = `Say what it means, as in --labels ${quoted(`${cell}=${labels[0]}`)}.`;
    throw inputError(
      file,
      row.place,
      `the prediction ${quoted(cell)} is not among ${labels.join(', ')}. ${fix}`,
    );
  }

  const goldNames = new Set([
    ...columnsOf(gold.examples.map(({ fields }) => fields)),
    'start',
    'end',
    'score',
  ]);
  const mayBeTruth =
    options.predictionColumn === undefined &&
    column !== undefined &&
    !PREDICTION.test(nameKey(column)) &&
    names.some((name) => name !== column && !goldNames.has(name));
  return { file, rows, hasTexts: withTexts !== undefined, column, mayBeTruth, read };
}
