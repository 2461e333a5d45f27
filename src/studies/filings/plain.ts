import { awaitsReference, endsSentence, itemHeading } from './headings.js';
import { hasFigures, type Layout, tidy } from './layout.js';

/** Lines of these lengths were probably wrapped. A shorter one is a heading, and a longer one a paragraph. */
const WRAPPED = { from: 45, to: 135 };
const COLUMN_GAP = /\s{3,}|\t|(?:\. ?){3,}/;
const RULE = /^[\s=_*-]*$/;
const SGML_TAG = /<\/?(?:S|C|CAPTION|FN|F\d+|R|TEXT)>/gi;

function continues(previous: string, line: string): boolean {
  if (/^\p{Ll}/u.test(line)) return true;
  if (itemHeading(tidy(line))) {
    if (awaitsReference(previous)) return true;
    if (endsSentence(previous) || !/\b[a-z]+,?$/.test(previous.slice(-30))) return false;
  }
  return previous.length >= WRAPPED.from && previous.length <= WRAPPED.to;
}

/** Joins the lines that were wrapped. No word is lost. */
export function unwrap(lines: string[]): string[] {
  const paragraphs: string[] = [];
  let previous = '';
  for (const written of lines) {
    const line = written.trim();
    if (line && previous && continues(previous, line))
      paragraphs[paragraphs.length - 1] += /\p{L}-$|\p{sc=Han}$/u.test(previous.slice(-2))
        ? line
        : ` ${line}`;
    else if (line) paragraphs.push(line);
    previous = line;
  }
  return paragraphs.map(tidy);
}

export const linesOf = (text: string): string[] => text.split(/\r\n?|\n/);

/** A justified line of prose has gaps too, but narrow ones, and its sentence goes on after them. */
function cellsOf(line: string): string[] {
  const isJustified = /\S {3,4}[a-z]{2}/.test(line) && !/\s{5}|\t|(?:\. ?){3}/.test(line);
  return (isJustified ? [line] : line.split(COLUMN_GAP)).map(tidy).filter(Boolean);
}

/** Lines between blank ones. Two rows of figures make them a table, tagged or not. */
function addBlock(lines: string[], layout: Layout): void {
  const rows = lines.map((line) => cellsOf(line.trim()));
  const isUntagged = !layout.inTable && rows.filter(hasFigures).length >= Math.min(2, lines.length);
  if (isUntagged) layout.openTable();
  let prose: string[] = [];
  const addProse = (): void => {
    for (const paragraph of unwrap(prose)) layout.add([paragraph]);
    prose = [];
  };
  rows.forEach((cells, row) => {
    if (layout.inTable && hasFigures(cells)) {
      addProse();
      layout.add(cells);
    } else prose.push(lines[row]!);
  });
  addProse();
  if (isUntagged) layout.closeTable();
}

/** Reads a filing typed in fixed width, with or without EDGAR's tags for pages and tables. */
export function addTyped(text: string, layout: Layout): void {
  let block: string[] = [];
  const endBlock = (): void => {
    if (block.length > 0) addBlock(block, layout);
    block = [];
  };
  for (const line of linesOf(text.replace(/<PAGE>|<\/?TABLE>|\f/gi, '\n$&\n').replace(SGML_TAG, '   '))) {
    const tag = line.length <= 8 ? line.toUpperCase() : '';
    const isPage = tag === '<PAGE>' || tag === '\f';
    // A page's number may stand right under its last line.
    const isBreak = line.trim() === '' || /^\s{10,}(?:-\s?\d+\s?-|(?:[A-Z]{1,3}-)?\d{1,3})\s*$/.test(line);
    if (isPage || isBreak || tag === '<TABLE>' || tag === '</TABLE>') endBlock();
    else if (!RULE.test(line)) block.push(line);
    if (isPage) layout.breakPage();
    else if (tag === '<TABLE>') layout.openTable();
    else if (tag === '</TABLE>') layout.closeTable();
  }
  endBlock();
}
