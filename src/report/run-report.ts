import { rmSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { meanAccuracies } from '../evaluate/behaviour.js';
import type { Observed } from '../events.js';
import { LOSS_TERMS } from '../losses/losses.js';
import { behaviourTable } from './behaviour.js';
import { learningCurves } from './learning-curves.js';
import { withoutFolder } from './local-paths.js';
import { readRunFacts, type RunFacts } from './run-facts.js';
import { scoresTable, settingsTable, summaryTable } from './run-tables.js';
import { eventFilesOf, updateTensorboard } from './run-tensorboard.js';
import { confusionFigure, reliabilityFigure } from './score-charts.js';
import { confidentErrorsTable, labelScoresTable } from './score-tables.js';
import { formatNumber } from './tables.js';
import { type Block, type Report, removeReport, reportFiles, writeReport } from './write.js';

const SUBJECT = 'validation rows';

/** All that a run's report may write. */
export const FIGURES = [
  ...LOSS_TERMS.map(([, { figure }]) => figure!.name),
  'validation-scores',
  'own-losses',
  'confusion-matrix',
  'reliability',
];
const TABLES = ['scores', 'behaviour', 'labels', 'confident-errors', 'run', 'settings'];
export const RUN_REPORT_FILES = reportFiles(FIGURES, TABLES);

function scoreBlocks({ record, result, validation, rows }: RunFacts): Block[] {
  const model = { name: 'Best checkpoint', macroF1: validation?.macroF1 ?? NaN };
  const checks = result?.behaviour
    ? [behaviourTable([{ ...model, behaviour: meanAccuracies([result.behaviour]) }], 'validation')]
    : [];
  if (!validation) return ['The run has not been validated, so it has no validation scores.', ...checks];
  const blocks = [
    scoresTable(validation, record.labels, rows),
    ...checks,
    labelScoresTable(validation, SUBJECT),
    confusionFigure(validation, SUBJECT),
  ];
  if (rows.length > 0) return [...blocks, reliabilityFigure(rows, SUBJECT)];
  return [...blocks, 'The run kept no validation rows, so slices, reliability and errors are not shown.'];
}

function runReport(name: string, facts: RunFacts): Report {
  const { record, settings, log, validation, rows } = facts;
  const headline = [
    validation && `Validation macro-F1 ${formatNumber(validation.macroF1)}`,
    withoutFolder(record.encoder.name),
    `λ = ${String(settings.get('loss.lambda'))}`,
  ];
  return {
    title: `Run ${name}`,
    subtitle: headline.filter(Boolean).join(' · '),
    sections: [
      { heading: 'Scores', blocks: scoreBlocks(facts) },
      { heading: 'Learning curves', blocks: learningCurves(log) },
      {
        heading: 'Errors',
        blocks: rows.length > 0 ? [confidentErrorsTable(record.labels, rows, SUBJECT)] : [],
      },
      { heading: 'Set-up', blocks: [summaryTable(facts), settingsTable(settings)] },
    ],
  };
}

/** For a run that is being replaced, whose report would describe other weights. */
export function removeRunReport(folder: string): void {
  removeReport(folder, FIGURES, TABLES);
  for (const file of eventFilesOf(folder)) rmSync(file);
}

/** Writes a run's report.html, figures/, tables/ and tensorboard/ from its folder alone. Returns the page's path. */
export async function writeRunReport(folder: string, options: Observed = {}): Promise<string> {
  const report = runReport(basename(resolve(folder)), readRunFacts(folder));
  removeReport(folder, FIGURES, TABLES);
  updateTensorboard(folder);
  return writeReport(folder, report, options);
}
