import type { Command } from 'commander';
import { FREQUENCIES } from '../../studies/calendar.js';
import { POOLINGS, ROLES } from '../../studies/choices.js';
import type { ToneOptions } from '../../studies/tone/tone.js';
import { choice, wholeNumber } from '../options.js';
import { showEvent } from '../progress.js';
import {
  DOCUMENTS_HELP,
  priceColumnOption,
  pricesOption,
  withDocumentFlags,
  withMarketFlags,
  withScorerFlags,
  withStudyFlags,
} from './options.js';
import { type Flags, showResult } from './show.js';

async function run(files: string[], flags: Flags<ToneOptions>): Promise<void> {
  const { studyTone } = await import('../../studies/tone/tone.js');
  const result = await studyTone({ ...flags, files, onEvent: showEvent });
  await showResult(result, flags, {
    blocks: async () => [(await import('../../studies/tone/tables.js')).documentsTable(result)],
    dropped: { ...result.dropped, ...result.incomplete },
  });
}

export function addToneStudy(study: Command): void {
  const command = study
    .command('tone')
    .description('measure the tone of filings and other documents')
    .argument('<files...>', DOCUMENTS_HELP);
  withDocumentFlags(command)
    .option('--min-letters <n>', 'drop shorter words unless positive or negative; 3 by default', wholeNumber)
    .option('--lemmatize', 'count words by their base forms')
    .option('--top <n>', 'words to list for each category; 20 by default', wholeNumber)
    .addOption(choice('--period <period>', "of the table's period column; year by default", FREQUENCIES))
    .option('--vader', "add VADER's scores and word counts");
  withScorerFlags(command, 'to add its tone, by chunks')
    .addOption(choice('--pool <how>', "of the model's chunks; mean by default", POOLINGS))
    .addOption(pricesOption(', for abnormal returns over days 0 to +3'))
    .addOption(priceColumnOption());
  withMarketFlags(command);
  withStudyFlags(command, 'a folder for documents.csv and report.html', ROLES.documents).action(run);
}
