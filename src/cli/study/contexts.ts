import type { Command } from 'commander';
import { ROLES } from '../../studies/choices.js';
import type { ContextsOptions } from '../../studies/contexts/contexts.js';
import { wholeNumber } from '../options.js';
import { showEvent } from '../progress.js';
import { keepMemorySteady } from '../steady-memory.js';
import {
  DOCUMENTS_HELP,
  withDocumentFlags,
  withErrorFlags,
  withScorerFlags,
  withStudyFlags,
} from './options.js';
import { type Flags, showResult } from './show.js';

async function run(files: string[], flags: Flags<ContextsOptions>): Promise<void> {
  const { studyContexts } = await import('../../studies/contexts/contexts.js');
  keepMemorySteady();
  const result = await studyContexts({ ...flags, files, onEvent: showEvent });
  await showResult(result, flags, {
    blocks: async () => (await import('../../studies/contexts/report.js')).contextsText(result),
  });
}

export function addContextsStudy(study: Command): void {
  const command = study
    .command('contexts')
    .description('measure sentiment by what each clause is about, and relate it to an outcome')
    .argument('[files...]', DOCUMENTS_HELP);
  withDocumentFlags(command)
    .option('--encoder <name>', 'a sentence encoder; all-MiniLM-L6-v2 by default')
    .option('--k <n>', 'the number of contexts; by default the gap statistic chooses', wholeNumber)
    .option('--min-k <n>', 'the fewest that it may choose; 2 by default', wholeNumber)
    .option('--max-k <n>', 'the most; 150 by default', wholeNumber)
    .option('--references <n>', 'its reference samples; 10 by default', wholeNumber)
    .option('--sample <clauses>', 'the most clauses to fit the contexts on; 20000 by default', wholeNumber)
    .option('--apply <folder>', 'give the documents the contexts of an earlier --out')
    .option('--reuse <folder>', 'take the shares of an earlier --out, in place of documents')
    .option('--outcomes <file>', 'a table with a row for each document')
    .option('--formula <formula>', 'its outcome, controls and fixed effects, as in "y ~ size | firm + year"');
  withErrorFlags(command)
    .option('--draws <n>', 'times to assign the clauses at random, as a check; 20 by default', wholeNumber)
    .option('--seed <n>', '0 by default', wholeNumber);
  withScorerFlags(command, 'to judge the clauses in place of a dictionary');
  const roles = [...ROLES.documents, 'document'];
  withStudyFlags(command, 'a folder for the contexts, the shares and a report', roles).action(run);
}
