import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SetupError } from '../errors.js';
import { notify, type Observed } from '../events.js';
import { writeAtomically } from '../io/files.js';
import { claimFiles, removeOwn } from '../io/own-files.js';
import { type Figure, renderSvg } from './figure.js';
import { tableLatex } from './latex.js';
import { type Markup, markup } from './markup.js';
import { figureHtml, type Page, renderPage } from './page.js';
import { tableCsv, tableHtml, tableMarkdown } from './table-formats.js';
import type { Table } from './tables.js';

/** A string is a paragraph. */
export type Block = string | Table | Figure;
export type Report = Page<Block>;

export const REPORT_FILE = 'report.html';

/** The page, and the files of these figures and tables. */
export function reportFiles(figures: string[], tables: string[]): string[] {
  return [
    REPORT_FILE,
    ...figures.flatMap((name) => ['png', 'svg'].map((suffix) => `figures/${name}.${suffix}`)),
    ...tables.flatMap((name) => ['csv', 'md', 'tex'].map((suffix) => `tables/${name}.${suffix}`)),
  ];
}

function filesOfReport({ sections }: Report): string[] {
  const named = sections.flatMap(({ blocks }) => blocks).filter((block) => typeof block !== 'string');
  const namesOf = (areFigures: boolean): string[] =>
    named.filter((block) => 'spec' in block === areFigures).map(({ name }) => name);
  return reportFiles(namesOf(true), namesOf(false));
}

/** Removes the page, and the figures and tables of these names, if bert-dca wrote them. */
export function removeReport(folder: string, figures: string[], tables: string[]): void {
  removeOwn(folder, reportFiles(figures, tables));
}

/**
 * Writes report.html, figures/NAME.{svg,png} and tables/NAME.{csv,md,tex} in `folder`, in place of earlier
 * ones, and returns the page's path. A PNG that the machine has no font for is left out, with a notice.
 */
export async function writeReport(
  folder: string,
  report: Report,
  { onEvent }: Observed = {},
): Promise<string> {
  claimFiles(folder, filesOfReport(report));
  const lacks = new Set<string>();

  function write(path: string, content: string | Buffer): void {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeAtomically(join(folder, path), [content]);
  }

  function writeTable(table: Table): Markup {
    write(`tables/${table.name}.csv`, tableCsv(table));
    write(`tables/${table.name}.md`, tableMarkdown(table));
    write(`tables/${table.name}.tex`, tableLatex(table));
    return tableHtml(table);
  }

  async function writeFigure({ name, caption, spec }: Figure): Promise<Markup> {
    const [svg, { renderPng }] = await Promise.all([renderSvg(spec), import('./png.js')]);
    write(`figures/${name}.svg`, svg);
    try {
      write(`figures/${name}.png`, await renderPng(svg));
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      lacks.add(error.message);
    }
    return figureHtml(svg, caption);
  }

  const writeBlock = async (block: Block): Promise<Markup> =>
    typeof block === 'string'
      ? markup`<p>${block}</p>\n`
      : 'spec' in block
        ? writeFigure(block)
        : writeTable(block);
  const sections = await Promise.all(
    report.sections.map(async ({ heading, blocks }) => ({
      heading,
      blocks: await Promise.all(blocks.map(writeBlock)),
    })),
  );
  write(REPORT_FILE, renderPage({ ...report, sections }));
  for (const lack of lacks) notify(onEvent, `Some figures in ${folder} are SVG only. ${lack}`);
  return join(folder, REPORT_FILE);
}
