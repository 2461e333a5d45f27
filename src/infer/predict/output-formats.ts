import { extname } from 'node:path';
import { InputError } from '../../errors.js';
import { clearOf, type Fields } from '../../io/table/entry.js';
import { csvLines } from '../../io/table/write.js';
import type { Prediction } from './prediction.js';

/** `json` is one object, `{"predictions": [...]}`. */
export type OutputFormat = 'jsonl' | 'json' | 'csv' | 'tsv';

/** Names under which no program would look for JSON Lines. */
const OTHER_FORMATS = /^(xls[xmb]?|ods|parquet|feather|arrow|dta|sav|rds|pkl|sqlite|db|zip|gz|bz2|xz|zst)$/;

export function formatOf(out: string, json = false): OutputFormat {
  const extension = extname(out).slice(1).toLowerCase();
  if (OTHER_FORMATS.test(extension)) {
    throw new InputError(
      `${out}: predictions cannot be written as .${extension}. Name a .jsonl, .csv or .tsv file.`,
    );
  }
  if (extension !== 'csv' && extension !== 'tsv') return json ? 'json' : 'jsonl';
  if (json)
    throw new InputError(`${out}: the name asks for a table, and --json for JSON. Change one of them.`);
  return extension;
}

/** Pieces of whole JSON Lines as one object. Nothing comes before the first row, in case the input is refused. */
export async function* asJsonObject(pieces: AsyncIterable<string | Buffer>): AsyncGenerator<string> {
  const opening = '{"predictions":[';
  let lead = opening;
  for await (const piece of pieces) {
    if (piece.length === 0) continue;
    yield lead + piece.toString().slice(0, -1).replaceAll('\n', ',');
    lead = ',';
  }
  yield `${lead === opening ? opening : ''}]}\n`;
}

/** Pieces of whole JSON Lines as a table. They are read twice, as the last row may bring a new column. */
export async function* asTable(
  pieces: () => AsyncIterable<Buffer>,
  labels: string[],
  delimiter: string,
): AsyncGenerator<string> {
  const byLabel = labels.map((label) => `probability_${label}`);
  const rowsOf = (piece: Buffer): Fields[] =>
    piece
      .toString()
      .split('\n')
      .slice(0, -1)
      .map((line) => {
        const { probabilities, ...fields } = JSON.parse(line) as Prediction;
        const row = clearOf(byLabel, fields);
        labels.forEach((label, at) => (row[byLabel[at]!] = probabilities?.[label]));
        return row;
      });
  const results = ['prediction', ...byLabel, 'score', 'error'];
  const names = new Set<string>();
  for await (const piece of pieces())
    for (const row of rowsOf(piece)) for (const name in row) names.add(name);
  const columns = [...[...names].filter((name) => !results.includes(name)), ...results];

  yield* csvLines([], { columns, delimiter });
  for await (const piece of pieces()) yield* csvLines(rowsOf(piece), { columns, delimiter, header: false });
}
