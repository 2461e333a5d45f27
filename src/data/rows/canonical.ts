import { clearOf, type Fields } from '../../io/table/entry.js';
import { columnsOf } from '../../io/table/write.js';
import { Locator } from '../entities/locator.js';
import { candidates, ROLES, takesRole } from './columns.js';
import { type Dataset, type Example, isUnnamed, type Row } from './example.js';
import { mentionsIn } from './mentions.js';
import { sliceCodePoints } from '../text/spans.js';

const byName = new Locator();

/** The row that gives this example when it is read again, with no aliases or settings. */
export function canonicalRow(example: Example): Row {
  const { text, entity, start, end, label, spans } = example;
  const row = { text, entity, start, end, label };
  if (entity === undefined) return row;
  if (isUnnamed(example)) return { ...row, unnamed: true };
  const isPlain =
    start === undefined
      ? JSON.stringify(byName.find(text, entity).spans) === JSON.stringify(spans)
      : spans.length === 1 && sliceCodePoints(text, spans[0]!).toLowerCase() === entity.toLowerCase();
  return isPlain ? row : { ...row, mentions: spans };
}

/** Writes a file's rows as canonical ones, followed by its other columns. One that would pass for a role is renamed. */
export function rowWriter({
  examples,
  roleColumns = [],
}: Dataset): (example: Dataset['examples'][number]) => Row {
  const names = columnsOf(examples.map(({ fields }) => fields));
  const labels = examples[0]?.label === undefined ? candidates('label', names, {}) : [];
  const used = new Set([...roleColumns, ...labels]);
  const hasOthers = names.some((name) => !used.has(name));
  const reserved = [...ROLES, ...names.filter((name) => !used.has(name) && takesRole(name))];
  const hasOtherMentions = examples.some(
    ({ fields: { mentions } }) =>
      mentions && !mentionsIn(mentions) && JSON.stringify(mentions).replace(/["[\]]/g, ''),
  );
  if (!hasOtherMentions) used.add('mentions');
  else if (examples.some((example) => canonicalRow(example).mentions)) reserved.push('mentions');
  used.add('unnamed').add('wholeText');
  return (example) => {
    const others: Fields = {};
    for (const name in example.fields) if (!used.has(name)) others[name] = example.fields[name];
    // Beside a text and a label, any other column would be refused as a misnamed entity's.
    const mark = example.entity === undefined && hasOthers && { wholeText: true };
    return { ...canonicalRow(example), ...mark, ...clearOf(reserved, others) };
  };
}
