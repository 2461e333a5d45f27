import { groupBy } from '../../base/group-by.js';
import { quoted } from '../../base/lists.js';
import { inputError } from '../../io/table/entry.js';
import type { GridRow } from '../../io/table/grid.js';
import { categoryKey, type Contents, namesCategory, numberIn } from './listing.js';

const NO_CATEGORY = { kind: 'no category', cause: 'it is in no category' } as const;

/** Above 0 for a member. Loughran and McDonald write the year that a word came in, negated once it is removed. */
function markIn(cell = ''): number | undefined {
  if (cell === '0' || /^(|no?|false)$/i.test(cell)) return 0;
  return /^(x|y|yes|true)$/i.test(cell) ? 1 : numberIn(cell);
}

/** Older editions of the Master Dictionary have one column for these, numbered from 1. */
const MODALS = ['strong_modal', 'moderate_modal', 'weak_modal'];

/** A row for each word, and a column of marks for each category. */
export function readMarks(file: string, header: string[], wordColumn: number, rows: GridRow[]): Contents {
  // A column of another name counts if it holds only ticks. The Master Dictionary's others hold statistics.
  const isMaster = header.some((name) => /^word.count$/i.test(name));
  const holdsTicks = (column: number): boolean =>
    rows.every(({ cells }) => [0, 1].includes(markIn(cells[column])!));
  const columns = header
    .map((name, column) => ({ name, column, category: categoryKey(name) }))
    .filter(({ name, column }) => name !== '' && column !== wordColumn)
    .filter(
      ({ category, column }) =>
        namesCategory(category) || category === 'modal' || (!isMaster && holdsTicks(column)),
    );

  const { listings, notes }: Contents = { listings: [], notes: [] };
  for (const { place, cells } of rows) {
    const entry = cells[wordColumn]!;
    const before = listings.length + notes.length;
    for (const { name, column, category } of columns) {
      const mark = markIn(cells[column]);
      if (mark === undefined) {
        const fix = 'Give 0 or a blank for no, and a number above 0 for yes.';
        throw inputError(file, place, `${quoted(cells[column])} under ${name} is not a mark. ${fix}`);
      }
      if (mark > 0)
        listings.push({
          place,
          entry,
          category: (category === 'modal' && isMaster && MODALS[mark - 1]) || category,
        });
      if (mark < 0)
        notes.push({ kind: 'removed', place, entry, cause: `its ${name} is ${mark}, which means removed` });
    }
    if (listings.length + notes.length === before) notes.push({ ...NO_CATEGORY, place, entry });
  }
  return { listings, notes };
}

export function isInquirerHeader(header: string[]): boolean {
  return ['entry', 'positiv', 'negativ'].every((name) => header.some((cell) => cell.toLowerCase() === name));
}

/** The General Inquirer has a row for each sense of a word (`FINE#6`), and says how common each is ("| 56% adj"). */
export function readInquirer(header: string[], rows: GridRow[]): Contents {
  const names = header.map((name) => name.toLowerCase());
  const [wordColumn, definition] = [names.indexOf('entry'), names.indexOf('defined')];
  // Its names are kept as they are: POS is its tag for position.
  const columns = names
    .map((name, column) => ({ column, category: /^(posi|nega)tiv$/.test(name) ? `${name}e` : name }))
    .filter(({ category }) => !['', 'entry', 'source', 'othtags', 'defined'].includes(category));
  const shareOf = ({ cells }: GridRow): number =>
    Number(/^\|\s*(\d+)%/.exec(cells[definition] ?? '')?.[1] ?? 0);

  const { listings, notes }: Contents = { listings: [], notes: [] };
  for (const [entry, senses] of groupBy(rows, ({ cells }) => cells[wordColumn]!.replace(/#.*/, ''))) {
    const commonest = senses.reduce((best, sense) => (shareOf(sense) > shareOf(best) ? sense : best));
    for (const sense of senses) {
      const { place, cells } = sense;
      const tags = columns.filter(({ column }) => cells[column]);
      for (const { category } of tags)
        listings.push({ place, entry, category, rareSense: sense !== commonest });
      if (tags.length === 0) notes.push({ ...NO_CATEGORY, place, entry });
    }
  }
  return { listings, notes };
}
