import { type Command, Option } from 'commander';
import type { ContextsOptions } from '../../studies/contexts/contexts.js';
import { collect, wholeNumber, withRuntimeFlags } from '../options.js';
import { finishProgress, showEvent } from '../progress.js';
import { keepMemorySteady } from '../steady-memory.js';
import { type StudyFlags, withStudyFlags } from './options.js';

export function addContextsStudy(study: Command): void {
  const command = study
    .command('contexts')
    .description('measure sentiment by what each clause is about, and relate it to an outcome')
    .argument('[files...]', 'filings, text files, folders of them, or tables with a text column')
    .addOption(
      new Option('--section <name>', "mda keeps only Management's Discussion and Analysis").choices([
        'all',
        'mda',
      ]),
    )
    .option(
      '--encoder <name>',
      'a sentence encoder; all-MiniLM-L6-v2 by default, in fp32 unless --precision says',
    )
    .option('--k <count>', 'the number of contexts; by default the gap statistic chooses', wholeNumber)
    .option('--min-k <count>', 'the fewest that it may choose; 2 by default', wholeNumber)
    .option('--max-k <count>', 'the most; 150 by default', wholeNumber)
    .option('--references <count>', 'its reference samples; 10 by default', wholeNumber)
    .option('--sample <clauses>', 'the most clauses to fit the contexts on; 20000 by default', wholeNumber)
    .option(
      '--lexicon <file>',
      'a dictionary that judges the clauses; repeatable; built-in by default',
      collect,
    )
    .option('--model <folder>', 'a run or a bundle that judges them instead')
    .option('--apply <folder>', 'give the documents the contexts of an earlier --out')
    .option('--reuse <folder>', 'take the shares of an earlier --out, in place of documents')
    .option('--outcomes <file>', 'a table with a row for each document')
    .option('--formula <formula>', 'its outcome, controls and fixed effects, as in "y ~ size | firm + year"')
    .option('--cluster <columns>', 'cluster the errors by one column or two, as in firm,year', (text) =>
      text.split(','),
    )
    .addOption(
      new Option('--vcov <kind>', 'the errors without --cluster; iid by default').choices(['iid', 'robust']),
    )
    .option(
      '--draws <count>',
      'times to assign the clauses at random, as a check; 20 by default',
      wholeNumber,
    )
    .option('--seed <number>', '0 by default', wholeNumber);
  const roles = ['text', 'id', 'firm', 'date', 'document'];
  withStudyFlags(withRuntimeFlags(command), 'a folder for the contexts, the shares and a report', roles);
  command.action(async (files: string[], { column, json, ...flags }: StudyFlags & ContextsOptions) => {
    const [{ studyContexts }, { contextsText }, { tableText }] = await Promise.all([
      import('../../studies/contexts/contexts.js'),
      import('../../studies/contexts/report.js'),
      import('../../report/table-formats.js'),
    ]);
    keepMemorySteady();
    const result = await studyContexts({ ...flags, files, columns: column, onEvent: showEvent });
    finishProgress();
    if (json) return console.log(JSON.stringify(result));
    const blocks = contextsText(result).map((block) =>
      typeof block === 'string' ? block : tableText(block),
    );
    console.log(blocks.join('\n\n'));
    if (result.report) console.error(`Wrote ${result.report}`);
  });
}
