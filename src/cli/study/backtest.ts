import { type Command, InvalidArgumentError, Option } from 'commander';
import type { BacktestOptions } from '../../studies/backtest/backtest.js';
import { SIGNALS, SIZINGS } from '../../studies/backtest/settings.js';
import { wholeNumber } from '../options.js';
import { showEvent } from '../progress.js';
import { PRICE_ROLES, PRICES_HELP } from './crash.js';
import { anyNumber, pairs, type StudyFlags, withStudyFlags } from './options.js';

type BacktestFlags = StudyFlags & BacktestOptions & { priceColumn?: Record<string, string> };

function priceColumn(text: string, earlier?: Record<string, string>): Record<string, string> {
  if (PRICE_ROLES.includes(text.split('=')[0]!.trim())) return pairs(text, earlier);
  throw new InvalidArgumentError(`The roles are ${PRICE_ROLES.join(', ')}.`);
}

async function run(flags: BacktestFlags): Promise<void> {
  const { studyBacktest } = await import('../../studies/backtest/backtest.js');
  const { column: columns, priceColumn: priceColumns } = flags;
  const result = await studyBacktest({ ...flags, columns, priceColumns, onEvent: showEvent });
  if (flags.json) return console.log(JSON.stringify(result));
  const [{ performanceTable }, { tableText }, { describeDropped }] = await Promise.all([
    import('../../studies/backtest/report.js'),
    import('../../report/table-formats.js'),
    import('../../studies/dropped.js'),
  ]);
  const where =
    flags.out === undefined
      ? 'For the plots and the positions, add --out FOLDER.'
      : `Wrote report.html, positions.csv and equity.csv in ${flags.out}.`;
  console.log([tableText(performanceTable(result)), describeDropped(result.dropped), where].join('\n'));
}

export function addBacktestStudy(study: Command): void {
  const command = study
    .command('backtest')
    .description('trade on sentiment scores, with costs and no look-ahead')
    .requiredOption('--scores <file>', 'scores by firm and date, time stamp or period, as study index writes')
    .requiredOption('--prices <paths...>', PRICES_HELP)
    .addOption(new Option('--signal <kind>', 'threshold by default').choices(SIGNALS))
    .option('--threshold <x>', 'long above it, short below minus it; 0.2, or 1.5 for zscore', anyNumber)
    .option('--window <n>', "how many of a firm's scores a z-score looks at; 20 by default", wholeNumber)
    .option('--fraction <share>', 'of the ranked firms on each side; 0.2 by default', anyNumber)
    .option(
      '--hold <days>',
      "trading days that a score counts for; by default 1, or a period's length",
      wholeNumber,
    )
    .addOption(new Option('--sizing <kind>', 'equal by default').choices(SIZINGS))
    .option('--max-position <share>', 'of the capital in one firm; 1 by default', anyNumber)
    .option('--cost <share>', 'of the value traded; 0.001 by default', anyNumber)
    .option('--slippage <share>', 'of the value traded; 0.0005 by default', anyNumber)
    .option('--stop-loss <share>', 'close a position that has lost this much, such as 0.05', anyNumber)
    .option('--split <date>', 'the first day out of sample; by default the last 30% of the days are')
    .option('--close-time <hh:mm>', "the exchange's close, so that earlier news can trade that day")
    .option('--timezone <name>', "the exchange's, for time stamps that carry a zone")
    .option(
      '--price-column <role=name>',
      `the prices' column for ${PRICE_ROLES.join(', ')}; repeatable`,
      priceColumn,
    );
  withStudyFlags(command, 'a folder for the report and the positions', ['firm', 'date', 'score']).action(run);
}
