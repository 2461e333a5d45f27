import type { Command } from 'commander';
import { CRASH_PERIODS, ROLES } from '../../studies/choices.js';
import type { CrashOptions } from '../../studies/crash/crash.js';
import { choice, wholeNumber } from '../options.js';
import { showEvent } from '../progress.js';
import { pricesOption, withMarketFlags, withStudyFlags } from './options.js';
import { type Flags, showResult } from './show.js';

async function run(flags: Flags<CrashOptions>): Promise<void> {
  const { studyCrash } = await import('../../studies/crash/crash.js');
  const result = await studyCrash({ ...flags, onEvent: showEvent });
  await showResult(result, flags, {
    blocks: async () => [(await import('../../studies/crash/tables.js')).crashSummaryTable(result)],
    dropped: result.dropped,
    hint: 'For the rows, add --out crash.csv.',
  });
}

export function addCrashStudy(study: Command): void {
  const command = study
    .command('crash')
    .description('measure crash risk for each firm and year or quarter, from daily prices')
    .addOption(pricesOption().makeOptionMandatory());
  withMarketFlags(command)
    .addOption(
      choice(
        '--period <period>',
        'years, the default, use weekly returns, and quarters daily ones',
        CRASH_PERIODS,
      ),
    )
    .option(
      '--min-returns <n>',
      'the fewest weeks in a year, or days in a quarter; 15 by default',
      wholeNumber,
    );
  withStudyFlags(command, 'the firm-period table: .csv, .tsv or .jsonl', ROLES.prices).action(run);
}
