import { type Command, InvalidArgumentError } from 'commander';
import { ROLES } from '../../studies/choices.js';
import type { RegressOptions } from '../../studies/regress/regress.js';
import { collect } from '../options.js';
import { showEvent } from '../progress.js';
import { anyNumber, listOf, pairs, PluralOption, withErrorFlags, withStudyFlags } from './options.js';
import { type Flags, showResult } from './show.js';

function quantiles(text: string): number[] {
  const shares = listOf(text).map(anyNumber);
  if (shares.length !== 2) throw new InvalidArgumentError('Give two, with a comma between.');
  return shares;
}

async function run(flags: Flags<RegressOptions>): Promise<void> {
  const { studyRegress, regressionTables } = await import('../../studies/regress/regress.js');
  const { cautionsOf } = await import('../../studies/regress/tables.js');
  const result = await studyRegress({ ...flags, onEvent: showEvent });
  await showResult(result, flags, {
    blocks: () => regressionTables(result),
    // The tables have them as notes.
    notes: flags.json ? cautionsOf(result.models) : [],
  });
}

export function addRegressStudy(study: Command): void {
  const command = study
    .command('regress')
    .description('fit linear models with fixed effects, lags, instruments and clustered errors')
    .requiredOption('--data <files...>', 'a table, or several to join on firm and period')
    .requiredOption(
      '--formula <formula>',
      'as in fixest: "y ~ l(x) + size | firm + year"; repeatable',
      collect,
    );
  withErrorFlags(command)
    .option(
      '--filter <condition>',
      'keep the rows that meet it, as in "st == 0 & year >= 2010"; repeatable',
      (text, earlier?: string) => (earlier ? `(${earlier}) & (${text})` : text),
    )
    .option(
      '--jackknife',
      'correct the bias that firm effects give lags and other regressors that react to earlier outcomes',
    )
    .option(
      '--split <moderator>',
      'fit each model on the low and on the high rows of this column, and test the difference',
    )
    .option('--quantiles <low,high>', 'where --split cuts; 0.3,0.7 by default', quantiles)
    .option(
      '--winsorize <share>',
      'draw each continuous variable in by this share at each end, such as 0.01',
      anyNumber,
    )
    .addOption(
      new PluralOption(
        '--label <column=words>',
        'what tables and figures call a column; repeatable',
      ).argParser(pairs),
    );
  withStudyFlags(
    command,
    'a folder for the tables (CSV, Markdown, LaTeX), the plot and a report',
    ROLES.panel,
  ).action(run);
}
