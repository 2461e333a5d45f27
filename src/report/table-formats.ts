import { csvLines } from '../io/table/write.js';
import { type Markup, markup } from './markup.js';
import { cellValue, joinPieces, type ShownCell, shownCells, type Table } from './tables.js';
import { padColumns, printable, terminalWidth } from './text.js';

/** For a terminal. Highlighted text is in brackets. */
export function tableText(table: Table): string {
  const { header, body } = shownCells(table);
  const texts = [header, ...body].map((row) =>
    row.map((cell) => joinPieces(cell, String, (text) => `[${text}]`)),
  );
  const padded = padColumns(texts, (column) => header[column]!.numeric);
  const [head, ...lines] = padded.map((row) => row.join('  ').trimEnd());
  const rule = padded[0]!.map((text) => '-'.repeat(terminalWidth(text))).join('  ');
  const grouped = lines.flatMap((line, row) =>
    row > 0 && table.groupStarts?.includes(row) ? ['', line] : line,
  );
  const notes = table.notes?.length ? ['', ...table.notes.map(printable)] : [];
  return [printable(table.caption), '', head, rule, ...grouped, ...notes].join('\n');
}

/** The header and the unrounded values alone, for a program or a spreadsheet. */
export function tableCsv({ columns, rows }: Table): string {
  const values = rows.map((row) =>
    row.map(cellValue).map((value) => (typeof value === 'number' && !Number.isFinite(value) ? null : value)),
  );
  // Columns go by their places, as two may have the same header.
  const options = { columns: Object.keys(columns), header: false };
  return [...csvLines([columns.map(({ header }) => header), ...values], options)].join('');
}

const escapeMarkdown = (text: string): string => text.replace(/[\\`*_[\]<>|&~$]/g, '\\$&');

/** Text at the start of a line could also open a heading or a list. */
function markdownParagraph(text: string): string {
  return escapeMarkdown(printable(text).trim()).replace(/^(\d*)([#+=-]|[.)](?= |$))/, '$1\\$2');
}

/** GitHub's flavour. */
export function tableMarkdown(table: Table): string {
  const { header, body } = shownCells(table);
  // Asterisks would not open or close between Chinese characters and punctuation.
  const bold = (text: string): string => `<b>${text}</b>`;
  const cellText = (cell: ShownCell): string =>
    (cell.strong ? bold : String)(joinPieces(cell, escapeMarkdown, bold));
  const lines = [
    header.map(cellText),
    header.map(({ numeric }) => (numeric ? '---:' : '---')),
    ...body.map((row) => row.map(cellText)),
  ];
  const grid = lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
  return `${[markdownParagraph(table.caption), grid, ...(table.notes ?? []).map(markdownParagraph)].join('\n\n')}\n`;
}

/** A label up to this long stays on one line, or a date would break at its hyphens. It fits a range of two. */
const SHORT_LABEL = 24;

export function tableHtml(table: Table): Markup {
  const { header, body } = shownCells(table);
  const kind = ({ numeric, prose, pieces }: ShownCell): string =>
    numeric ? 'number' : prose ? 'prose' : terminalWidth(pieces.join('')) <= SHORT_LABEL ? 'short' : 'label';
  const content = ({ pieces, strong }: ShownCell): Markup => {
    const text = markup`${pieces.map((piece, index) => (index % 2 === 1 ? markup`<mark>${piece}</mark>` : piece))}`;
    return strong ? markup`<b>${text}</b>` : text;
  };
  const rows = body.map((row, index) => {
    const cells = row.map((cell) => markup`<td class="${kind(cell)}">${content(cell)}</td>`);
    return markup`<tr${table.groupStarts?.includes(index) && markup` class="group"`}>${cells}</tr>\n`;
  });
  return markup`<figure class="table"><figcaption>${table.caption}</figcaption>
<div class="scroll"><table>
<thead><tr>${header.map((cell) => markup`<th scope="col" class="${kind(cell)}">${content(cell)}</th>`)}</tr></thead>
<tbody>${rows}</tbody>
</table></div>
${table.notes?.map((note) => markup`<p class="note">${note}</p>`)}</figure>\n`;
}
