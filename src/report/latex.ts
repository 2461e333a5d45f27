import { joinPieces, type ShownCell, shownCells, type Table } from './tables.js';
import { printable } from './text.js';

/** TeX's own characters, then those of statistics that pdfLaTeX would refuse. */
const REPLACEMENTS: Record<string, string> = {
  ...Object.fromEntries([...'#$%&_{}'].map((character) => [character, `\\${character}`])),
  '\\': '\\textbackslash{}',
  '^': '\\textasciicircum{}',
  '~': '\\textasciitilde{}',
  '<': '\\textless{}',
  '>': '\\textgreater{}',
  '|': '\\textbar{}',
  '`': '\\textasciigrave{}',
  // First in a row, these would be read as arguments of the \\ before.
  '[': '{[}',
  '*': '{*}',
  '\ufffd': '?',
  α: '$\\alpha$',
  β: '$\\beta$',
  λ: '$\\lambda$',
  σ: '$\\sigma$',
  χ: '$\\chi$',
  Δ: '$\\Delta$',
  '−': '$-$',
  '≤': '$\\leq$',
  '≥': '$\\geq$',
};

function escapeLatex(text: string): string {
  return (
    printable(text)
      .replace(/./gu, (character) => REPLACEMENTS[character] ?? character)
      // Two hyphens would join into a dash.
      .replace(/-(?=-)/g, '-{}')
      // A straight quote would always close, and babel makes it a command in some languages.
      .replace(/(?<=^|[\s(])"(?=\S)/g, '“')
      .replaceAll('"', '”')
  );
}

function cellLatex(cell: ShownCell): string {
  const bold = (text: string): string => `\\textbf{${text}}`;
  const escaped = joinPieces(cell, escapeLatex, bold);
  // In running text a line could break after a hyphen, and leave the number looking positive.
  const minus = cell.numeric ? /(?<![\w$])-(?=\d)/g : /(?<= )-(?=\d)/g;
  const text = escaped.replace(minus, () => '$-$');
  return cell.strong ? bold(text) : text;
}

/** Shrinks a table that would run off the page. Without graphicx it keeps its size, and still compiles. */
const FIT_TO_PAGE = String.raw`\providecommand{\resizebox}[3]{#3}%
\resizebox{!}{\ifdim\height>0.85\textheight0.85\textheight\else\height\fi}{%
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%`;

/** A longer table would shrink past reading, and at last past what TeX can measure. */
const PAGE_LINES = 80;
/** About as many characters fit the half of a line that running text gets. */
const PROSE_WIDTH = 45;

/** The places of the rows on each page. */
function pagesOf(body: ShownCell[][]): number[][] {
  const pages: number[][] = [[]];
  let used = 0;
  body.forEach((row, at) => {
    const lengths = row.filter(({ prose }) => prose).map(({ pieces }) => pieces.join('').length);
    const lines = Math.ceil((Math.max(0, ...lengths) * lengths.length) / PROSE_WIDTH) || 1;
    if (used > 0 && used + lines > PAGE_LINES) {
      pages.push([]);
      used = 0;
    }
    pages.at(-1)!.push(at);
    used += lines;
  });
  return pages;
}

/** A float to `\input`. It needs booktabs, graphicx if it is large, and for Chinese text XeLaTeX with ctex. */
export function tableLatex(table: Table): string {
  const shown = shownCells(table);
  const printed = (row: ShownCell[]): ShownCell[] =>
    row.filter((_, column) => !table.columns[column]!.notInLatex);
  const [header, body] = [printed(shown.header), shown.body.map(printed)];
  const line = (row: ShownCell[]): string => `${row.map(cellLatex).join(' & ')} \\\\`;
  const proseShare = (0.5 / header.filter(({ prose }) => prose).length).toFixed(2);
  const alignment = header.map(({ numeric, prose }) =>
    numeric ? 'r' : prose ? `p{${proseShare}\\linewidth}` : 'l',
  );
  const notes = (table.notes ?? []).map(escapeLatex).join(' ');
  const pages = pagesOf(body);
  const floatOf = (rows: number[], page: number): string[] => [
    ...(page > 0 ? ['\\clearpage\\addtocounter{table}{-1}'] : []),
    '\\begin{table}[htbp]',
    '\\centering\\small\\setlength{\\tabcolsep}{4pt}',
    `\\caption{${escapeLatex(table.caption)}${page > 0 ? ' (continued)' : ''}}`,
    `${page > 0 ? '' : `\\label{tab:${table.name}}`}\\smallskip`,
    FIT_TO_PAGE,
    `\\begin{tabular}[b]{${alignment.join('')}}`,
    '\\toprule',
    line(header),
    '\\midrule',
    ...rows.flatMap((row, at) => [
      ...(at > 0 && table.groupStarts?.includes(row) ? ['\\midrule'] : []),
      line(body[row]!),
    ]),
    '\\bottomrule',
    '\\end{tabular}}}',
    ...(notes && page === pages.length - 1
      ? [`\\par\\smallskip\\parbox{\\linewidth}{\\footnotesize ${notes}}`]
      : []),
    '\\end{table}\n',
  ];
  return pages.flatMap(floatOf).join('\n');
}
