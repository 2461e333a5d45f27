import { candidates } from '../../data/rows/columns.js';
import { entityList, parseNested } from '../../data/rows/entity-lists.js';
import type { Row } from '../../data/rows/example.js';
import { InputError, messageOf } from '../../errors.js';
import { isObject } from '../../io/table/entry.js';
import { parseJson } from '../../io/table/json.js';

export const MAX_BODY_BYTES = 2 ** 20;
/** These two bound the work, and the answer, which repeats a row for each of its entities. */
const MAX_ENTITIES = 1000;
const MAX_ROW_CHARACTERS = 20_000;

const EXAMPLE = 'Send a JSON list of rows, such as [{"text": "Acme gains", "entity": "Acme"}].';

export class TooLargeError extends InputError {}

export function requireFewEntities(count: number): void {
  if (count > MAX_ENTITIES)
    throw new TooLargeError(`The request has more than ${MAX_ENTITIES} entities. Send it in parts.`);
}

/** Known before any name is looked for. The reader has the last word. */
function listedEntities(row: unknown): number {
  if (!isObject(row)) return 1;
  const [column = ''] = candidates('entity', Object.keys(row), {});
  return entityList(parseNested(row[column]))?.length || 1;
}

/** Only a list passes: the reader would take a string for a path. */
export function rowsIn(body: Buffer | undefined): Row[] {
  let rows: unknown;
  let sizes: number[] = [];
  try {
    rows = parseJson(new TextDecoder('utf-8', { fatal: true }).decode(body));
    if (Array.isArray(rows)) sizes = rows.map((row) => JSON.stringify(row).length);
  } catch (error) {
    throw new InputError(`The body is not JSON in UTF-8 (${messageOf(error)}). ${EXAMPLE}`);
  }
  // A list of strings would be taken for several paths.
  if (!Array.isArray(rows) || rows.some((row) => typeof row === 'string'))
    throw new InputError(`The body is not a list of rows. ${EXAMPLE}`);
  const long = sizes.findIndex((size) => size > MAX_ROW_CHARACTERS);
  if (long >= 0) {
    throw new TooLargeError(
      `Row ${long + 1} has more than ${MAX_ROW_CHARACTERS} characters. Send its paragraphs as rows, or use bert-dca predict.`,
    );
  }
  requireFewEntities(rows.reduce<number>((total, row) => total + listedEntities(row), 0));
  return rows as Row[];
}
