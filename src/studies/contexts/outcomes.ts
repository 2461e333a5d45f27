import { listed, quoted } from '../../base/lists.js';
import { nameKey, ranks } from '../../data/rows/columns.js';
import { InputError } from '../../errors.js';
import { countDropped } from '../dropped.js';
import { rowFinder } from '../filings/tables.js';
import type { ColumnContext } from '../input/collector.js';
import { type ColumnOptions, readColumns, type TableInput } from '../input/columns.js';
import { asIds } from '../input/ids.js';
import { columnsNeeded, type ModelOptions, type PreparedModel, prepareFormula } from '../regress/fit.js';
import { readFrame } from '../regress/frame.js';
import type { DocumentEntry } from './collect.js';

export interface OutcomeOptions extends ColumnOptions, Pick<ModelOptions, 'cluster' | 'vcov'> {
  /** A row for each document, with its outcome and controls. */
  outcomes?: TableInput;
  /** The outcome, controls and fixed effects, as in `y ~ size | firm + year` or `y ~ 1`. The shares are added. */
  formula?: string;
}

/** The model without sentiment. */
export interface BaseModel extends Pick<PreparedModel, 'design' | 'facts'> {
  /** The document of each of the design's rows. */
  documents: Int32Array;
}

const DOCUMENT_NAMES = ranks('document docid', 'file filename path', 'id');

/** The column that names each row's document. */
interface Names extends Pick<ColumnContext, 'refuse'> {
  file: string;
  example: string;
  rowOf: (document: string) => number | undefined;
}

async function readNames(data: TableInput, options: ColumnOptions): Promise<Names> {
  const { document: chosen, id = 'id' } = options.columns ?? {};
  const idNames = [[nameKey(id)]];
  const roles = {
    document: { type: asIds, names: DOCUMENT_NAMES.concat(idNames), optional: true },
    id: { type: asIds, names: idNames, optional: true },
  } as const;
  const table = await readColumns(data, roles, {
    ...options,
    columns: { document: chosen },
    onEvent: undefined,
  });
  const { file, header, names, values } = table;
  if (!values.document) {
    throw new InputError(
      `${file}: no document column among ${listed(header)}. Add one that names each row's document, ` +
        'or choose it with --column document=NAME.',
    );
  }
  const rowOf = rowFinder(values.document, table);
  // A table of texts names its documents by its id column first. Where both hold numbers, either would join.
  const isRival = chosen === undefined && values.id?.levels.length === table.length;
  const rivalRows = new Map(isRival ? values.id.levels.map((name, row) => [name, row]) : []);
  return {
    file,
    example: values.document.levels[0] ?? '',
    refuse: table.contextOf(names.document!).refuse,
    rowOf(name: string): number | undefined {
      const row = rowOf(name);
      if (row === undefined || row === (rivalRows.get(name) ?? row)) return row;
      throw new InputError(
        `${file}: the document ${quoted(name)} is at ${table.placeOf(row)} by the column ${quoted(names.document)}, but at ` +
          `${table.placeOf(rivalRows.get(name)!)} by ${quoted(names.id)}. ` +
          'Give --column document=NAME for the one that named the texts, which is id by default.',
      );
    },
  };
}

/** Reads the table and tries the formula now, so that a slip in either is found before any embedding. */
export async function openOutcomes(
  data: TableInput,
  formula: string,
  options: OutcomeOptions,
): Promise<(documents: DocumentEntry[]) => BaseModel> {
  const frame = await readFrame({ ...options, data, columns: undefined }, columnsNeeded(formula, options));
  const { file, example, rowOf, refuse } = await readNames(data, options);

  const [first, second] = prepareFormula(frame, formula, options, []);
  const { endogenous = [], intercept, regressors } = first!.design;
  if (second || endogenous.length > 0 || !intercept)
    throw new InputError(
      '--formula: give one outcome, and no instruments or "- 1", as in "y ~ size | firm + year".',
    );
  const clash = regressors.find(({ name }) => /^(negative|positive)(_\d+)?$/.test(name));
  if (clash)
    throw new InputError(
      `--formula: leave out ${clash.name}. The shares are added to the controls that it lists.`,
    );

  return (documents) => {
    const owners = new Float64Array(frame.length).fill(NaN);
    let matched = 0;
    documents.forEach(({ id }, document) => {
      const row = rowOf(id);
      if (row === undefined) return;
      const rival = documents[owners[row]!];
      if (rival) {
        const cause = `it fits two documents, ${quoted(rival.id)} and ${quoted(id)}. Give each a name of its own.`;
        throw refuse(row, cause);
      }
      owners[row] = document;
      matched++;
    });
    if (matched === 0) {
      throw new InputError(
        `${file}: no row is of any document. It has names such as ${quoted(example)}, and the ` +
          `documents such as ${quoted(documents[0]!.id)}. Name the right column with --column document=NAME.`,
      );
    }
    const required = [{ values: owners, whyMissing: () => 'a row of no document' }];
    const { design, rows, facts } = prepareFormula(frame, formula, options, required)[0]!;
    countDropped(facts.dropped, 'a document with no row', documents.length - matched);
    return { design, facts, documents: rows.map((row) => owners[row]!) };
  };
}
