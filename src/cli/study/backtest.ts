import type { Command } from 'commander';
import type { BacktestOptions } from '../../studies/backtest/backtest.js';
import { ROLES, SIGNALS, SIZINGS } from '../../studies/choices.js';
import { choice, wholeNumber } from '../options.js';
import { showEvent } from '../progress.js';
import {
  anyNumber,
  priceColumnOption,
  pricesOption,
  timezoneOption,
  withMarketFlags,
  withStudyFlags,
} from './options.js';
import { type Flags, showResult } from './show.js';

async function run(flags: Flags<BacktestOptions>): Promise<void> {
  const { studyBacktest } = await import('../../studies/backtest/backtest.js');
  const result = await studyBacktest({ ...flags, onEvent: showEvent });
  await showResult(result, flags, {
    blocks: async () => [(await import('../../studies/backtest/report.js')).performanceTable(result)],
    dropped: result.dropped,
    hint: 'For the plots and the positions, add --out FOLDER.',
  });
}

export function addBacktestStudy(study: Command): void {
  const command = study
    .command('backtest')
    .description('trade on sentiment scores, with costs and no look-ahead')
    .requiredOption('--scores <file>', 'scores by firm and date, time stamp or period, as study index writes')
    .addOption(pricesOption().makeOptionMandatory())
    .addOption(priceColumnOption())
    .addOption(choice('--signal <kind>', 'threshold by default', SIGNALS))
    .option('--threshold <x>', 'long above it, short below minus it; 0.2, or 1.5 for zscore', anyNumber)
    .option('--window <n>', "how many of a firm's scores a z-score looks at; 20 by default", wholeNumber)
    .option('--fraction <share>', 'of the ranked firms on each side; 0.2 by default', anyNumber)
    .option(
      '--hold <days>',
      "trading days that a score counts for; by default 1, or a period's length",
      wholeNumber,
    )
    .addOption(choice('--sizing <kind>', 'equal by default', SIZINGS))
    .option('--max-position <share>', 'of the capital in one firm; 1 by default', anyNumber)
    .option('--cost <share>', 'of the value traded; 0.001 by default', anyNumber)
    .option('--slippage <share>', 'of the value traded; 0.0005 by default', anyNumber)
    .option('--stop-loss <share>', 'close a position that has lost this much, such as 0.05', anyNumber)
    .option('--out-of-sample <date>', 'its first day or period; by default it is the last 30% of the days')
    .option('--close-time <hh:mm>', "the exchange's close, so that earlier news can trade that day")
    .addOption(timezoneOption());
  withStudyFlags(withMarketFlags(command), 'a folder for the report and the positions', ROLES.scores).action(
    run,
  );
}
