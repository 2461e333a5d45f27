import { groupBy } from '../base/group-by.js';
import { quoted } from '../base/lists.js';
import { written } from '../data/rows/check-row.js';
import { candidates, nameKey } from '../data/rows/columns.js';
import type { Dataset, Example, Origin } from '../data/rows/example.js';
import { spellingKey } from '../data/text/same-text.js';
import { InputError } from '../errors.js';
import { notify, type Observed } from '../events.js';
import { inputError } from '../io/table/entry.js';
import type { ExternalRow, ExternalPredictions } from './external-predictions.js';

type Labelled = Example & Origin;

/** Tools trim and re-space what they repeat. */
const unspaced = (text: string): string => text.normalize('NFC').replace(/\s+/g, '');

/** Without texts, the order is all there is. Any id or entity that both files have must bear it out. */
function byOrder(gold: Dataset, { file, rows }: ExternalPredictions): Map<Labelled, ExternalRow> {
  const count = gold.examples.length + gold.unusable.length;
  if (rows.length !== count) {
    throw new InputError(
      `${file}: ${rows.length} predictions for the ${count} rows of ${gold.file}. ` +
        'Give one for each row, in order, or give each its text and entity.',
    );
  }
  const names = Object.keys(rows[0]!.fields);
  const [entity] = candidates('entity', names, {});
  const ids = names.filter((name) => /^(row|text|doc)?(id|index)$/.test(nameKey(name)));
  return new Map(
    gold.examples.map((example) => {
      const row = rows[example.index]!;
      const expected = ids.map((name): [string, unknown] => [name, example.fields[name]]);
      if (entity !== undefined) expected.push([entity, example.entity]);
      for (const [name, value] of expected) {
        if (value === undefined || spellingKey(written(value)) === spellingKey(written(row.fields[name])))
          continue;
        const cause = `${name} is ${quoted(row.fields[name])}, but ${quoted(value)} in ${gold.file}, ${example.place}`;
        throw inputError(
          file,
          row.place,
          `${cause}. Keep the rows' order, or give each its text and entity.`,
        );
      }
      return [example, row];
    }),
  );
}

function byText(
  gold: Dataset,
  { file, rows }: ExternalPredictions,
  { onEvent }: Observed,
): Map<Labelled, ExternalRow> {
  const located = rows.filter(({ example }) => example);
  const hasEntities = located.some(({ example }) => example!.entity !== undefined);
  const keyOf = ({ text, entity }: Example): string =>
    `${unspaced(text)} ${hasEntities ? spellingKey(entity!) : ''}`;
  // Reversed, so that taking rows in their order is taking from the end.
  const waiting = groupBy(located.toReversed(), ({ example }) => keyOf(example!));
  const isOneEachText = !hasEntities && waiting.size === located.length;
  const pairs = new Map<Labelled, ExternalRow>();
  for (const example of gold.examples) {
    const group = waiting.get(keyOf(example)) ?? [];
    const at = group.findLastIndex(
      ({ example: other }) =>
        [other!.start, example.start].includes(undefined) || other!.start === example.start,
    );
    if (at >= 0) pairs.set(example, isOneEachText ? group[at]! : group.splice(at, 1)[0]!);
  }
  const used = new Set(pairs.values());
  if (used.size < pairs.size) {
    notify(onEvent, `${file}: each text's one prediction counts for all its entities`);
  }

  // A tool cannot know which rows are unusable here, so it may have predictions for those.
  const excused = new Set(gold.unusable.flatMap(({ fields }) => Object.values(fields)));
  const left = rows.filter((row) => !used.has(row));
  const surplus =
    left.find(({ example }) => example && !excused.has(example.text)) ?? left[gold.unusable.length];
  if (surplus) {
    throw inputError(
      file,
      surplus.place,
      `${gold.file} has no row for this prediction, or fewer than here. Give the predictions for that file alone.`,
    );
  }
  return pairs;
}

/** The prediction for each of the `wanted` rows of `gold`. A missing or a surplus one is an error. */
export function joinPredictions(
  gold: Dataset,
  wanted: Labelled[],
  external: ExternalPredictions,
  observer: Observed,
): ExternalRow[] {
  const pairs = external.hasTexts ? byText(gold, external, observer) : byOrder(gold, external);
  const missing = wanted.filter((example) => !pairs.has(example));
  if (missing.length === 0) return wanted.map((example) => pairs.get(example)!);
  throw inputError(
    gold.file,
    missing[0]!.place,
    `${external.file} has no prediction for this row (${missing.length} of ${wanted.length} rows lack one). ` +
      'Give one for each row, with its text and entity as they are here.',
  );
}
