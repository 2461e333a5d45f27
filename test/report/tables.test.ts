import { spawnSync } from 'node:child_process';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { table as plainTable } from '../../src/cli/format.js';
import { tableLatex } from '../../src/report/latex.js';
import { confidentErrorsTable } from '../../src/report/score-tables.js';
import { tableCsv, tableHtml, tableMarkdown, tableText } from '../../src/report/table-formats.js';
import { formatNumber, type Table } from '../../src/report/tables.js';
import { scratchFolder, writeFiles } from '../support/machine.js';

const TABLE: Table = {
  name: 'effects',
  caption: 'Effects at λ = 0.1',
  columns: [{ header: 'Firm' }, { header: 'Rows' }, { header: 'Change', signed: true, digits: 2 }],
  rows: [
    ['茅台', 12345, -0.126],
    [
      { value: 'S&P 500', marks: [{ start: 0, end: 3 }] },
      null,
      { value: 0.031, text: '0.03**', strong: true },
    ],
  ],
  groupStarts: [1],
  notes: ['** p < 0.05'],
};

test('text aligns numbers right, and gives a Chinese character two columns', () => {
  expect(tableText(TABLE).split('\n')).toEqual([
    'Effects at λ = 0.1',
    '',
    'Firm         Rows  Change',
    '---------  ------  ------',
    '茅台       12,345   -0.13',
    '',
    '[S&P] 500       –  0.03**',
    '',
    '** p < 0.05',
  ]);
});

test('CSV holds unrounded values, and no formula', () => {
  const rows = [...TABLE.rows, ['=1+1', NaN, 0]];
  expect(parse(tableCsv({ ...TABLE, rows }))).toEqual([
    ['Firm', 'Rows', 'Change'],
    ['茅台', '12345', '-0.126'],
    ['S&P 500', '', '0.031'],
    ["'=1+1", '', '0'],
  ]);
});

test('LaTeX has booktabs rules, real minus signs and Greek that pdfLaTeX reads', () => {
  const latex = tableLatex(TABLE);
  expect(latex).toContain('\\caption{Effects at $\\lambda$ = 0.1}');
  expect(latex).toContain(String.raw`\begin{tabular}[b]{lrr}
\toprule
Firm & Rows & Change \\
\midrule
茅台 & 12,345 & $-$0.13 \\
\midrule
\textbf{S\&P} 500 & – & \textbf{0.03{*}{*}} \\
\bottomrule`);
});

test('running text in LaTeX has paired quotes, and no minus that a line could break after', () => {
  const rows = [['"a" changes by -3.5 ("COVID-19")']];
  expect(tableLatex({ name: 't', caption: '', columns: [{ header: 'A', prose: true }], rows })).toContain(
    '“a” changes by $-$3.5 (“COVID-19”)',
  );
});

const hasLatex = spawnSync('kpsewhich', ['booktabs.sty']).status === 0;

test.skipIf(!hasLatex)('a wide or long table fits the page, and compiles without graphicx too', () => {
  const sized = (rows: number, columns: number) =>
    tableLatex({
      name: `rows-${rows}`,
      caption: '"λ" ± R²',
      columns: Array.from({ length: columns }, () => ({ header: 'Validation F1' })),
      rows: Array.from({ length: rows }, () => Array<number>(columns).fill(-0.5)),
      notes: ['* p < 0.1'],
    });
  const [plain, fitted] = ['booktabs', 'booktabs,graphicx'].map((packages) => {
    const folder = scratchFolder();
    const paper = `\\documentclass{article}\\usepackage{${packages}}\\begin{document}\n${sized(3, 12)}${sized(70, 2)}${sized(1600, 1)}\\end{document}`;
    writeFiles(folder, { 'paper.tex': paper });
    return spawnSync('pdflatex', ['-draftmode', '-halt-on-error', 'paper.tex'], {
      cwd: folder,
      encoding: 'utf8',
    });
  });
  expect([plain!.status, fitted!.status]).toEqual([0, 0]);
  expect(plain!.stdout).toMatch(/Overfull[^]*Float too large/);
  expect(fitted!.stdout).not.toMatch(/Overfull|Float too large/);
});

test('HTML keeps a date on one line, and lets a long label wrap', () => {
  const rows = [['2016-03-01'], ['TF-IDF + dictionary, logistic regression']];
  const { source } = tableHtml({ name: 't', caption: '', columns: [{ header: 'A' }], rows });
  expect(source.match(/(?<=<td class=")\w+/g)).toEqual(['short', 'label']);
});

test("a command's plain table aligns Chinese labels, and obeys no control character", () => {
  const rows = [
    ['正面', '1'],
    ['a\x1b', '20'],
  ];
  expect(plainTable(rows)).toBe('正面   1\na\ufffd    20');
});

test('Markdown aligns numbers, and a note opens no list', () => {
  const markdown = tableMarkdown({ ...TABLE, notes: ['1. First', '- dash', '0.5 stays'] });
  expect(markdown).toContain(
    '| --- | ---: | ---: |\n| 茅台 | 12,345 | -0.13 |\n| <b>S\\&P</b> 500 | – | <b>0.03\\*\\*</b> |',
  );
  expect(markdown).toContain('\n\n1\\. First\n\n\\- dash\n\n0.5 stays\n');
});

test('a number that rounds to zero has no sign', () => {
  expect([
    formatNumber(-0.0001),
    formatNumber(0.0001, { signed: true }),
    formatNumber(0.125, { percent: true }),
  ]).toEqual(['0.000', '0.000', '12.5%']);
});

test('any text stays text in every format', () => {
  const hostile = fc.constantFrom(...'\\{}$&#^_%~<>|"\'`*[]!\n\r\x1b\u202e中a ', '<script>', '\\input');
  const holding = (text: string): Table => ({
    name: 't',
    caption: text,
    columns: [{ header: text }],
    rows: [[text]],
    notes: [text],
  });
  // What is left of a format once its escapes and plain text are taken out is its structure.
  const structures = (text: string) => [
    tableHtml(holding(text))
      .source.replaceAll('"short"', '"label"')
      .match(/<[^>]*>/g),
    tableMarkdown(holding(text))
      .replace(/\\[^a-z\s]/g, '')
      .match(/[\\`*_[\]<>|&~$\n]/g),
    tableLatex(holding(text))
      .replace(/\\text[a-z]+\{\}|\\[#$%&_{}]|\{[[*]\}/g, '')
      .match(/\\[a-z]*|[#$%&_{}^~[\n]/g),
    tableText(holding(text)).match(/[\p{Cc}\p{Cf}]/gu),
  ];
  fc.assert(
    fc.property(fc.string({ unit: hostile }), (text) => {
      expect(structures(`${text}a`)).toEqual(structures('a'));
      expect(parse(tableCsv(holding(`a${text}`)))[1]).toEqual([`a${text}`]);
    }),
    { seed: 1 },
  );
});

test('errors come most confident first, with the entity marked in an excerpt of a long text', () => {
  const long = `${'🚀 '.repeat(400)}Acme fell${' on'.repeat(400)}`;
  const row = (text: string, start: number, truth: number, first: number) => ({
    text,
    entity: 'Acme',
    spans: [{ start, end: start + 4 }],
    truth,
    probabilities: [first, 1 - first],
  });
  const table = confidentErrorsTable(
    ['down', 'up'],
    [row('Acme rose', 0, 1, 0.6), row('Acme sank', 0, 0, 0.99), row(long, 800, 0, 0.1)],
    'rows',
  );
  expect(parse(tableCsv(table), { from: 2 })).toEqual([
    [long, 'Acme', 'down', 'up', '0.9'],
    ['Acme rose', 'Acme', 'up', 'down', '0.6'],
  ]);
  expect(tableText(table)).toMatch(/^…(🚀 ){70}\[Acme\] fell( on){43}.{0,3}… /mu);
});
