import { type Command, Option } from 'commander';
import type { CrashOptions } from '../../studies/crash/crash.js';
import { wholeNumber } from '../options.js';
import { showEvent } from '../progress.js';
import { type StudyFlags, withStudyFlags } from './options.js';

export const PRICE_ROLES = ['firm', 'date', 'return', 'adjusted', 'close', 'factor', 'volume'];
export const PRICES_HELP = 'daily prices: a folder with a file for each firm, or long files';

export function addCrashStudy(study: Command): void {
  const command = study
    .command('crash')
    .description('measure crash risk for each firm and year or quarter, from daily prices')
    .requiredOption('--prices <paths...>', PRICES_HELP)
    .option(
      '--market <paths...>',
      "an index's daily prices or returns; by default CRSP's vwretd or sprtrn column",
    )
    .option('--market-id <code>', 'which index, if --market holds several')
    .addOption(
      new Option('--period <period>', 'years use weekly returns, and quarters daily ones')
        .choices(['year', 'quarter'])
        .default('year'),
    )
    .option(
      '--min-returns <n>',
      'the fewest weeks in a year, or days in a quarter; 15 by default',
      wholeNumber,
    );
  withStudyFlags(command, 'the firm-period table: .csv, .tsv or .jsonl', PRICE_ROLES).action(
    async (flags: StudyFlags & CrashOptions) => {
      const { studyCrash } = await import('../../studies/crash/crash.js');
      const result = await studyCrash({ ...flags, columns: flags.column, onEvent: showEvent });
      if (flags.json) return console.log(JSON.stringify(result));
      const [{ crashSummaryTable }, { tableText }, { describeDropped }] = await Promise.all([
        import('../../studies/crash/tables.js'),
        import('../../report/table-formats.js'),
        import('../../studies/dropped.js'),
      ]);
      const where = flags.out === undefined ? 'For the rows, add --out crash.csv.' : `Wrote ${flags.out}.`;
      console.log([tableText(crashSummaryTable(result)), describeDropped(result.dropped), where].join('\n'));
    },
  );
}
