import { groupBy } from '../base/group-by.js';
import { computeMetrics } from '../evaluate/metrics.js';
import { filesOf } from '../run/folder.js';
import type { Layer } from '../run/resolve-config.js';
import { withoutFolder } from './local-paths.js';
import type { RunFacts, StoredMetrics } from './run-facts.js';
import type { ScoredRow } from './score-tables.js';
import { formatNumber, type Table, type TableCell } from './tables.js';

export function credited(source: { name: string; licence?: string; credit?: string }): string {
  return [withoutFolder(source.name), source.licence, source.credit].filter(Boolean).join(', ');
}

export function scoresTable(validation: StoredMetrics, labels: string[], rows: ScoredRow[]): Table {
  const line = (name: string, metrics: StoredMetrics): TableCell[] => {
    const { count, macroF1, accuracy, crossEntropy = null, calibrationError = null, auc = null } = metrics;
    return [
      name,
      count,
      ...[macroF1, accuracy, crossEntropy, calibrationError, auc].map((score) => (count > 0 ? score : null)),
    ];
  };
  const texts = [...groupBy(rows, ({ text }) => text).values()];
  const slice = (mixed: boolean): StoredMetrics =>
    computeMetrics(
      labels,
      texts.filter((text) => text.some(({ truth }) => truth !== text[0]!.truth) === mixed).flat(),
    );
  const slices = rows.some(({ entity }) => entity !== undefined)
    ? [line('Entities differ in label', slice(true)), line('Other texts', slice(false))]
    : [];
  const byFile = [...groupBy(rows, ({ file }) => file)].flatMap(([file, own]) =>
    file === undefined ? [] : [line(file, computeMetrics(labels, own))],
  );
  const scores = ['Macro-F1', 'Accuracy', 'Cross-entropy', 'Calibration error', 'AUC'];
  return {
    name: 'scores',
    caption: 'Validation scores of the best checkpoint',
    columns: [{ header: 'Texts' }, { header: 'Rows' }, ...scores.map((header) => ({ header, digits: 3 }))],
    rows: [line('All', validation), ...slices, ...byFile],
    notes: [
      'These rows chose the checkpoint, so the scores flatter it. Report those of a test file, from bert-dca evaluate.',
    ],
  };
}

const ENDINGS: Record<string, string> = { completed: 'Completed', stoppedEarly: 'Stopped early' };

export function summaryTable({ record, result, log, bestStep, temperature }: RunFacts): Table {
  const { encoder, data, teacher, earlierData = [], lexicons = [] } = record;
  const { rows, kept, firstPassMacroF1 } = result?.modelLabelled ?? {};
  const facts: [string, string | false | undefined | null][] = [
    ['Status', result ? (ENDINGS[result.status] ?? result.status) : 'No result recorded'],
    ['Steps', String(result?.steps ?? log.at(-1)?.step ?? 0)],
    ['Best step', bestStep?.toString()],
    ['Temperature', temperature !== undefined && formatNumber(temperature)],
    ['Encoder', credited(encoder)],
    ['Revision', encoder.revision?.slice(0, 12)],
    ['Dictionaries', lexicons.map(credited).join('; ')],
    ['Training data', filesOf(data.train).map(credited).join('; ')],
    ['Its SHA-256', data.train.sha256 && `${data.train.sha256.slice(0, 12)}…`],
    ['Validation data', data.validation && credited(data.validation)],
    ['Earlier training data', earlierData.map(credited).join('; ')],
    ['Teacher', teacher && `${teacher.name}, SHA-256 ${teacher.sha256.slice(0, 12)}…`],
    ['Unlabelled data', filesOf(data.unlabelled).map(credited).join('; ')],
    [
      'Rows that a model labelled',
      data.unlabelled && rows !== undefined && `${kept} kept of ${rows}; none validates`,
    ],
    ['Macro-F1 of the first pass', firstPassMacroF1 !== undefined && formatNumber(firstPassMacroF1)],
    ['Ran on', result && `${result.backend}, ${result.device}, ${result.precision}`],
    ['Entities a second', result?.entitiesPerSecond?.toFixed(1)],
    ['Trained by', record.createdBy],
  ];
  return {
    name: 'run',
    caption: 'The run',
    columns: [{ header: 'Item' }, { header: 'Value', prose: true }],
    rows: facts.flatMap(([name, value]) => (value ? [[name, value]] : [])),
  };
}

function settingText(value: unknown): string {
  if (Array.isArray(value)) return value.map(settingText).join(', ');
  return typeof value === 'string' ? withoutFolder(value) : JSON.stringify(value);
}

export function settingsTable(settings: Layer): Table {
  const sections = groupBy(
    [...settings].sort(([a], [b]) => a.localeCompare(b, 'en')),
    ([key]) => key.split('.')[0],
  );
  const entries = [...sections.values()].flat();
  return {
    name: 'settings',
    caption: 'Its settings',
    columns: [{ header: 'Setting' }, { header: 'Value', prose: true }],
    rows: entries.map(([key, value]) => [key, settingText(value)]),
    groupStarts: [...sections.values()].map(([first]) => entries.indexOf(first!)),
  };
}
