import { mkdirSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { counted } from '../../base/counted.js';
import { computeMetrics } from '../../evaluate/metrics.js';
import type { Observed } from '../../events.js';
import { writeAtomically } from '../../io/files.js';
import { removeOwn } from '../../io/own-files.js';
import { learningCurves } from '../../report/learning-curves.js';
import { withoutFolders } from '../../report/local-paths.js';
import { credited } from '../../report/run-tables.js';
import { eventOf } from '../../report/run-tensorboard.js';
import { confusionFigure, reliabilityFigure } from '../../report/score-charts.js';
import { confidentErrorsTable, labelScoresTable } from '../../report/score-tables.js';
import { tableText } from '../../report/table-formats.js';
import { type Table, type TableCell, tabulate } from '../../report/tables.js';
import { eventFile } from '../../report/tensorboard.js';
import { type Block, writeReport } from '../../report/write.js';
import type { Analysis } from '../analysis/analysis.js';
import { labeller } from '../labels.js';
import type { Arm, Sweep } from '../sweep-folder.js';
import { scoredRows } from '../winner.js';
import { learningCurveTables, testFileTables } from './cross-tables.js';
import { differencesFigure, lambdaFigures, learningCurveFigures } from './figures.js';
import { CELL_LOG, SWEEP_REPORT_FILES } from './files.js';
import {
  baselineSettingsTable,
  behaviourTables,
  comparisonsTable,
  labelsOf,
  resultsTable,
  sliceTables,
} from './tables.js';

/** What limits the analysis, for whoever reads its verdicts. */
function caveats({ part, cells }: Analysis): string[] {
  const unfinished = cells.planned - cells.done - cells.failed;
  return [
    part === 'validation' &&
      'These figures come from the validation rows, which also chose the checkpoints and the winner, so they flatter. Report figures from test rows.',
    unfinished > 0 && `${unfinished} of ${cells.planned} cells have not run yet.`,
    cells.failed > 0 &&
      `${cells.failed} of ${cells.planned} cells failed and are left out, which may flatter their arms.`,
  ].filter((caveat) => caveat !== false);
}

/** The main tables and the verdicts, for a terminal. */
export function analysisText(analysis: Analysis): string {
  const answers = analysis.questions.map(({ question, verdict }) => `${question}\n${verdict}`);
  const tables = [
    resultsTable(analysis),
    ...behaviourTables(analysis),
    ...learningCurveTables(analysis),
    ...testFileTables(analysis),
  ];
  return [...tables.map((table) => tableText(table).trimEnd()), ...answers, ...caveats(analysis)].join(
    '\n\n',
  );
}

/** One model is shown, and it is the first seed's rather than the best. */
function winnerBlocks(sweep: Sweep, analysis: Analysis): Block[] {
  const { winner, part } = analysis;
  const { arms, cells, folds, labels } = sweep;
  const id = arms.find(({ name }) => name === winner)?.id;
  const own = cells.filter((cell) => cell.status === 'done').filter(({ arm }) => arm === id);
  const [first] = own;
  if (!first) return [];
  // Folds share their test rows, but not their validation rows.
  const rows = scoredRows(
    sweep,
    part === 'test' ? [first] : own.filter(({ seed }) => seed === first.seed),
    part,
  ).filter(({ testFile }) => !testFile);
  const [metrics, subject] = [computeMetrics(labels, rows), `${part} rows`];
  const fold = folds.length === 1 ? '' : `, in fold ${first.fold}${part === 'test' ? '' : ' for the curves'}`;
  return [
    `Validation chose "${labelsOf(analysis)(winner!)}". This section shows its run with seed ${first.seed}${fold}.`,
    ...learningCurves(first.curve),
    confusionFigure(metrics, subject),
    reliabilityFigure(rows, subject),
    labelScoresTable(metrics, subject),
    confidentErrorsTable(labels, rows, subject),
  ];
}

function setupTable({ data, testFiles, encoder, lexicons, seeds, folds, testHidden }: Sweep): Table {
  const { train, validation, test } = folds[0]!;
  return {
    name: 'setup',
    caption: 'What all arms share, unless their names say otherwise',
    columns: [{ header: 'Item' }, { header: 'Value', prose: true }],
    rows: Object.entries({
      Data: [data.train, data.validation ?? [], testFiles ?? data.test ?? []].flat().map(credited).join('; '),
      ...(data.unlabelled && { 'Unlabelled data': credited(data.unlabelled) }),
      Rows: `${train.length} training, ${validation.length} validation, ${testHidden ? 'test rows hidden' : `${test.length} test`}`,
      Folds: String(folds.length),
      Seeds: seeds.join(', '),
      Encoder: credited(encoder),
      Dictionary: (lexicons ?? []).map(credited).join('; ') || 'none',
    }),
  };
}

function failureTables({ arms, cells }: Sweep): Table[] {
  const failed = cells.filter((cell) => cell.status === 'failed');
  const labelOf = labeller(arms.map(({ name }) => name));
  const nameCell = ({ name }: Arm): TableCell => ({ value: name, text: labelOf(name) });
  const content = tabulate(failed, [
    ['Arm', ({ arm }) => nameCell(arms.find(({ id }) => id === arm)!)],
    ['Seed', ({ seed }) => seed],
    ['Fold', ({ fold }) => fold],
    [{ header: 'Cause', prose: true }, ({ cause }) => withoutFolders(cause)],
  ]);
  return failed.length > 0 ? [{ name: 'failures', caption: 'Cells that failed', ...content }] : [];
}

/** A TensorBoard run for each cell, named for its arm. */
function writeTensorBoard({ folder, arms, cells }: Sweep): void {
  for (const cell of cells.filter((cell) => cell.status === 'done')) {
    const name = arms
      .find(({ id }) => id === cell.arm)!
      .name.replace(/[^\p{L}\p{N}=+.-]+/gu, '_')
      .slice(0, 60);
    const run = join(folder, 'tensorboard', `${name}_${cell.arm}`, `seed${cell.seed}-fold${cell.fold}`);
    mkdirSync(run, { recursive: true });
    writeAtomically(join(run, CELL_LOG), [eventFile(cell.curve.map(eventOf))]);
  }
}

/** Writes report.html, figures/, tables/ and tensorboard/ in the sweep's folder, and returns the page's path. */
export async function writeSweepReport(
  sweep: Sweep,
  analysis: Analysis,
  observer: Observed = {},
): Promise<string> {
  const { part, rows, texts, questions, standings, cells } = analysis;
  const asked = questions.filter(({ comparisons }) => comparisons.length > 0);
  const answers: Table = {
    name: 'answers',
    caption: `What the ${part} rows say`,
    columns: [{ header: 'Question' }, { header: 'Answer', prose: true }],
    rows: questions.map(({ question, answer, verdict }) => [
      question,
      { value: verdict, marks: [{ start: 0, end: answer.length }] },
    ]),
  };
  const sections = Object.entries<Block[]>({
    Answers: [answers, ...caveats(analysis), ...lambdaFigures(sweep.arms, analysis)],
    Results: [resultsTable(analysis), ...behaviourTables(analysis), ...testFileTables(analysis)],
    'Learning curve': [...learningCurveTables(analysis), ...learningCurveFigures(analysis)],
    Comparisons: asked.flatMap((question) => [
      // A paragraph starts a new line, which keeps a figure from landing beside the next question's table.
      `${question.question} ${question.verdict}`,
      comparisonsTable(question, analysis),
      ...(question.comparisons.length > 1 ? [differencesFigure(question, analysis)] : []),
    ]),
    Slices: sliceTables(analysis),
    Winner: winnerBlocks(sweep, analysis),
    'Set-up': [
      setupTable(sweep),
      ...(standings.some(({ arm }) => arm === null) ? [baselineSettingsTable(analysis)] : []),
      ...failureTables(sweep),
    ],
  }).map(([heading, blocks]) => ({ heading, blocks }));
  removeOwn(sweep.folder, SWEEP_REPORT_FILES);
  writeTensorBoard(sweep);
  const title = `Sweep ${basename(resolve(sweep.folder))}`;
  const subtitle = `${counted(sweep.arms.length, 'arm')}, ${counted(cells.done, 'trained model')}; ${rows} ${part} rows in ${texts} texts`;
  return writeReport(sweep.folder, { title, subtitle, sections }, observer);
}
