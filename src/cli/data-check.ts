import type { Command } from 'commander';
import type { CheckDataOptions, DataReport } from '../checks/check-data.js';
import { CheckError } from '../errors.js';
import type { Spread } from '../train/prepare/inspect/findings.js';
import type { FileReport } from '../train/prepare/inspect/inspect.js';
import { table } from './format.js';
import { listByKind, percent } from './listing.js';
import { collect, type CommonFlags, parseAssignments, withCommonFlags } from './options.js';
import { showEvent } from './progress.js';

type CheckFlags = CommonFlags & Omit<CheckDataOptions, 'set'> & { all?: boolean; strict?: boolean };

const lengths = ({ median, p95, max }: Spread): string => `${median} / ${p95} / ${max}`;

function figuresOf({ tokens, ...report }: FileReport): [string, string | number][] {
  const measured = (text: string | number | undefined): string | number => text ?? 'not measured';
  return [
    ['Texts', report.texts],
    ['Entities', report.entities],
    ...Object.entries(report.labels).map(([label, count]): [string, string] => [
      `  ${label}`,
      `${count} (${percent(count / Math.max(1, report.entities))})`,
    ]),
    ['Texts that mix labels', report.mixedTexts],
    ['Rows set aside', report.setAside],
    ['Rows mended', report.mended],
    ['Entities that their text does not name', report.unnamed],
    ['Repeated rows', report.repeats],
    ['  with another label', report.conflicts],
    ['Characters: median / 95% / most', lengths(report.characters)],
    ['Tokens: median / 95% / most', measured(tokens ? lengths(tokens) : undefined)],
    ['Texts read through a window', measured(tokens?.longTexts)],
    ['Unknown tokens', measured(tokens ? percent(tokens.unknownRate) : undefined)],
    ['Unreadable texts', measured(tokens?.unreadableTexts)],
    ['Texts with a dictionary word', measured(tokens ? percent(tokens.coverage) : undefined)],
  ];
}

function formatReport(report: DataReport, all?: boolean): string {
  const { validation, split, findings, warnings, refusals } = report;
  const columns = (validation ? [report, validation] : [report]).map(figuresOf);
  const rows = columns[0]!.map(([name], row) => [
    name,
    ...columns.map((figures) => String(figures[row]![1])),
  ]);
  if (validation) rows.push(['Rows whose text also trains', '', String(validation.shared)]);
  const byLabel = (counts: Record<string, number>): string[] => Object.values(counts).map(String);
  return [
    `${report.file}, read by ${report.encoder} with ${report.lexicons.join(', ') || 'no dictionary'}`,
    table(validation ? [['', 'data', 'validation'], ...rows] : rows),
    table([
      ['Rows for', ...Object.keys(split.training)],
      ['training', ...byLabel(split.training)],
      ['validation', ...byLabel(split.validation)],
    ]),
    ...listByKind(
      findings.map(({ kind, file, place, cause }) => ({ kind, line: `${file}, ${place}: ${cause}` })),
      all,
    ),
    warnings.map((warning) => `Warning: ${warning}`).join('\n'),
    refusals.map((refusal) => `Training would stop: ${refusal}`).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function addCheckCommand(parent: Command): void {
  const command = parent
    .command('check')
    .description('report on a labelled file, with the checks that train runs')
    .argument('<files...>', 'labelled rows, or a public set: finentity, sentfin; several are read as one')
    .option('--validation <file>', 'labelled rows to validate on; by default a tenth of the file')
    .option('--encoder <name|dir>', 'whose tokenizer reads the texts; by default FacebookAI/roberta-base')
    .option('--lexicon <file>', 'a dictionary in place of the built-in one; repeatable', collect)
    .option('--config <file>', 'the config that train will get')
    .option('--all', 'list every finding, not just the first of each kind')
    .option('--strict', 'exit with 3 if train would refuse the data');
  withCommonFlags(command, 'data.maxLength=128').action(
    async (data: string[], { set, json, all, strict, ...flags }: CheckFlags) => {
      const { checkData } = await import('../checks/check-data.js');
      const report = await checkData({
        ...flags,
        data,
        set: await parseAssignments(set),
        onEvent: showEvent,
      });
      console.log(json ? JSON.stringify(report) : formatReport(report, all));
      if (strict && report.refusals[0] !== undefined) throw new CheckError(report.refusals[0]);
    },
  );
}
