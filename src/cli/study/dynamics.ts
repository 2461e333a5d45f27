import type { Command } from 'commander';
import { FREQUENCIES } from '../../studies/calendar.js';
import { PROCESSES, ROLES, SIDES } from '../../studies/choices.js';
import type { DynamicsOptions } from '../../studies/dynamics/dynamics.js';
import type { Values } from '../../studies/dynamics/model.js';
import { choice, collect, wholeNumber } from '../options.js';
import { showEvent } from '../progress.js';
import { anyNumber, pairs, priceColumnOption, pricesOption, withStudyFlags } from './options.js';
import { type Flags, showResult } from './show.js';

function values(text: string, earlier: Values = {}): Values {
  const [[name, value]] = Object.entries(pairs(text)) as [[string, string]];
  return { ...earlier, [name]: anyNumber(value) };
}

async function run(flags: Flags<DynamicsOptions>): Promise<void> {
  const { studyDynamics } = await import('../../studies/dynamics/dynamics.js');
  const result = await studyDynamics({ ...flags, onEvent: showEvent });
  await showResult(result, flags, {
    blocks: async () => (await import('../../studies/dynamics/tables.js')).mainTables(result),
    notes: result.cautions,
    dropped: result.dropped,
  });
}

export function addDynamicsStudy(study: Command): void {
  const command = study
    .command('dynamics')
    .description("fit SIR and Ricker models to a firm's word counts over time")
    .requiredOption('--data <file>', 'counts by date or period, such as the documents.csv of study tone')
    .option('--firm <name>', 'whose rows, if there are several firms')
    .addOption(choice('--sentiment <name>', 'the counts to fit; negative by default', SIDES))
    .addOption(choice('--period <period>', 'add up the rows of each', FREQUENCIES))
    .option('--no-interpolate', 'fit quarters or years as they are, not made monthly')
    .option(
      '--fit-interpolated',
      "fit the spline's months too, as if observed; intervals are then too narrow",
    )
    .addOption(pricesOption(', to plot with the counts'))
    .addOption(priceColumnOption())
    .addOption(choice('--process <name>', 'fit only the model with this hidden process', PROCESSES))
    .option('--fix <name=value>', 'hold a parameter; repeatable', values)
    .option('--start <name=value>', "a parameter's starting value; repeatable", values)
    .option('--filter-only', 'no search: the likelihood at those values')
    .option(
      '--profile <name>',
      'a parameter to profile, in place of mu and r; repeatable',
      (name, earlier: string[] | false | undefined) => collect(name, earlier || []),
    )
    .option('--no-profile', 'profile none')
    .option('--forecast <n>', 'periods ahead; 6 by default', wholeNumber)
    .option('--particles <n>', 'for the likelihood; 10000 by default', wholeNumber)
    .option('--replicates <n>', 'of that filter; 10 by default', wholeNumber)
    .option('--searches <n>', 'global ones, beside 2 local ones; 8 by default', wholeNumber)
    .option('--search-particles <n>', '2000 by default', wholeNumber)
    .option('--iterations <n>', 'of a search; 50 by default', wholeNumber)
    .option('--step-size <sd>', "of a search's random walk; 0.02 by default", anyNumber)
    .option('--cooling <share>', 'of that step left after 50 iterations; 0.5 by default', anyNumber)
    .option('--euler-steps <n>', "SIR's, in a period; 2 by default", wholeNumber)
    .option('--seed <n>', '0 by default', wholeNumber)
    .option('--threads <n>', 'by default the cores, up to 8', wholeNumber);
  withStudyFlags(command, 'a folder for report.html and series.csv', ROLES.counts).action(run);
}
