import { type Command, InvalidArgumentError, Option } from 'commander';
import type { RegressOptions } from '../../studies/regress/regress.js';
import { collect } from '../options.js';
import { showEvent } from '../progress.js';
import { anyNumber, type StudyFlags, withStudyFlags } from './options.js';

type RegressFlags = StudyFlags & RegressOptions & { panel?: [string, string] };

const listOf = (text: string): string[] => text.split(/[,，]/).map((part) => part.trim());

function pairOf(text: string): [string, string] {
  const [first, second, extra] = listOf(text);
  if (!first || !second || extra !== undefined)
    throw new InvalidArgumentError('Give two, with a comma between.');
  return [first, second];
}

export function addRegressStudy(study: Command): void {
  const command = study
    .command('regress')
    .description('fit linear models with fixed effects, lags, instruments and clustered errors')
    .requiredOption('--data <file>', 'a table; repeat it to join several on firm and period', collect)
    .requiredOption(
      '--formula <formula>',
      'as in fixest: "y ~ l(x) + size | firm + year"; repeatable',
      collect,
    )
    .option(
      '--cluster <columns>',
      'cluster the errors by one column or two, as in firm,year',
      (text, earlier: string[] = []) => [...earlier, ...listOf(text)],
    )
    .addOption(
      new Option('--vcov <kind>', 'the errors without --cluster; iid by default').choices(['iid', 'robust']),
    )
    .option(
      '--panel <firm,period>',
      'the columns for lags and joins, if their names are not usual ones',
      pairOf,
    )
    .option(
      '--filter <condition>',
      'keep the rows that meet it, as in "st == 0 & year >= 2010"; repeatable',
      (text, earlier?: string) => (earlier ? `(${earlier}) & (${text})` : text),
    )
    .option('--split <moderator>', 'fit each model on the low and on the high rows of this column')
    .option('--quantiles <low,high>', 'where --split cuts; 0.3,0.7 by default', (text) =>
      pairOf(text).map(anyNumber),
    );
  withStudyFlags(command, 'a folder for the tables (CSV, Markdown, LaTeX), the plot and a report');
  command.action(async ({ panel, json, ...flags }: RegressFlags) => {
    const { studyRegress, regressionTables } = await import('../../studies/regress/regress.js');
    const result = await studyRegress({
      ...flags,
      columns: panel && { firm: panel[0], period: panel[1] },
      onEvent: showEvent,
    });
    if (json) {
      const { cautionsOf } = await import('../../studies/regress/tables.js');
      for (const message of cautionsOf(result.models)) showEvent({ type: 'notice', message });
      return console.log(JSON.stringify(result));
    }
    const { tableText } = await import('../../report/table-formats.js');
    console.log(regressionTables(result).map(tableText).join('\n\n'));
    if (result.report) console.error(`Wrote ${result.report}`);
  });
}
