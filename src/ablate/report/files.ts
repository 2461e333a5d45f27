import { existsSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { FIGURES as RUN_FIGURES } from '../../report/run-report.js';
import { reportFiles } from '../../report/write.js';
import { QUESTIONS } from '../analysis/analysis.js';

const byQuestion = (prefix: string): string[] => Object.keys(QUESTIONS).map((name) => `${prefix}-${name}`);
/** All that a sweep's report may write. One left by an earlier command would describe other arms or rows. */
const FIGURES = [
  ...RUN_FIGURES,
  'f1-by-lambda',
  'attention-by-lambda',
  'learning-curve',
  ...byQuestion('differences'),
];
const TABLES = [
  ...['answers', 'results', ...byQuestion('comparisons'), 'slices', 'slice-differences'],
  ...['behaviour', 'learning-curve', 'test-files'],
  ...['labels', 'confident-errors', 'setup', 'baseline-settings', 'failures'],
];
export const SWEEP_REPORT_FILES = reportFiles(FIGURES, TABLES);

/** In tensorboard/ARM/CELL/. */
export const CELL_LOG = 'events.out.tfevents.bert-dca';

/** With the folders that held nothing else, which TensorBoard would list as runs. */
export function removeCellLogs(folder: string): void {
  const logs = join(folder, 'tensorboard');
  if (!existsSync(logs)) return;
  for (const path of readdirSync(logs, { recursive: true, encoding: 'utf8' })) {
    const [, cell, name, ...deeper] = path.split('/');
    if (name !== CELL_LOG || deeper.length > 0 || !/^seed\d+-fold\d+$/.test(cell!)) continue;
    const file = join(logs, path);
    rmSync(file);
    for (const made of [dirname(file), dirname(dirname(file))])
      if (readdirSync(made).length === 0) rmdirSync(made);
  }
}
