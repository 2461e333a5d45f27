import { type Command, Option } from 'commander';
import { FREQUENCIES } from '../../studies/calendar.js';
import { describeDropped } from '../../studies/dropped.js';
import type { DynamicsOptions } from '../../studies/dynamics/dynamics.js';
import { MODEL_NAMES, SENTIMENTS, type Values } from '../../studies/dynamics/model.js';
import { collect, wholeNumber } from '../options.js';
import { finishProgress, showEvent } from '../progress.js';
import { anyNumber, pairs, type StudyFlags, withStudyFlags } from './options.js';

function values(text: string, earlier: Values = {}): Values {
  const [[name, value]] = Object.entries(pairs(text)) as [[string, string]];
  return { ...earlier, [name]: anyNumber(value) };
}

export function addDynamicsStudy(study: Command): void {
  const command = study
    .command('dynamics')
    .description("fit SIR and Ricker models to a firm's word counts over time")
    .requiredOption('--data <file>', 'counts by date or period, such as the documents.csv of study tone')
    .option('--firm <name>', 'whose rows, if there are several firms')
    .addOption(new Option('--sentiment <name>', 'the counts to fit; negative by default').choices(SENTIMENTS))
    .addOption(new Option('--frequency <period>', 'add up the rows of each').choices(FREQUENCIES))
    .option('--no-interpolate', 'fit quarters or years as they are, not made monthly')
    .option('--prices <path>', 'daily prices, to plot with the counts; repeatable', collect)
    .addOption(new Option('--model <name>', 'both by default').choices(MODEL_NAMES))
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
  const roles = ['date', 'firm', 'negative', 'positive', 'neutral'];
  withStudyFlags(command, 'a folder for report.html and series.csv', roles);
  command.action(async ({ column, json, ...flags }: StudyFlags & DynamicsOptions) => {
    const { studyDynamics } = await import('../../studies/dynamics/dynamics.js');
    const dynamics = await studyDynamics({ ...flags, columns: column, onEvent: showEvent });
    finishProgress();
    if (json) console.log(JSON.stringify(dynamics));
    else {
      const [{ tableText }, { fitsOf, forecastTable, likelihoodTable, parameterTable }] = await Promise.all([
        import('../../report/table-formats.js'),
        import('../../studies/dynamics/tables.js'),
      ]);
      const tables = [
        likelihoodTable(dynamics),
        ...fitsOf(dynamics).map(parameterTable),
        forecastTable(dynamics),
      ];
      console.log(
        tables
          .filter(({ rows }) => rows.length > 0)
          .map(tableText)
          .join('\n\n'),
      );
    }
    for (const caution of dynamics.cautions) console.error(caution);
    if (Object.keys(dynamics.dropped).length > 0) console.error(describeDropped(dynamics.dropped));
    if (flags.out !== undefined) console.error(`Wrote report.html and series.csv in ${flags.out}.`);
  });
}
