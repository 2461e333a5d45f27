import { type Command, Option } from 'commander';
import { FREQUENCIES } from '../../studies/calendar.js';
import { describeDropped } from '../../studies/dropped.js';
import type { ToneOptions } from '../../studies/tone/tone.js';
import { checkpointOption, collect, wholeNumber, withRuntimeFlags } from '../options.js';
import { finishProgress, showEvent } from '../progress.js';
import { type StudyFlags, withStudyFlags } from './options.js';

type ToneFlags = StudyFlags & Omit<ToneOptions, 'files'>;

const PRINTED_DOCUMENTS = 20;

export function addToneStudy(study: Command): void {
  const command = study
    .command('tone')
    .description('measure the tone of filings and other documents')
    .argument('<files...>', 'filings, text files, folders of them, or tables with a text in each row')
    .option('--lexicon <file>', 'a dictionary in place of the built-in ones; repeatable', collect)
    .addOption(
      new Option('--section <name>', "mda keeps only Management's Discussion and Analysis").choices([
        'all',
        'mda',
      ]),
    )
    .option('--metadata <file>', "a table of each file's firm, date or sector")
    .option('--min-letters <n>', 'drop shorter words unless positive or negative; 3 by default', wholeNumber)
    .option('--lemmatize', 'count words by their base forms')
    .option('--vader', "add VADER's scores and word counts")
    .option('--model <folder>', "add a run's or a bundle's tone, by chunks")
    .addOption(new Option('--pool <how>', 'of the chunks; mean by default').choices(['mean', 'max']))
    .option('--prices <path>', 'daily prices, for abnormal returns over days 0 to +3; repeatable', collect)
    .option('--market <file>', "an index's daily prices")
    .option('--market-id <name>', 'which index, if that file holds several')
    .option('--top <n>', 'words to list for each category; 20 by default', wholeNumber)
    .addOption(
      new Option('--period <period>', "of the table's period column; year by default").choices(FREQUENCIES),
    )
    .addOption(checkpointOption());
  const roles = ['text', 'id', 'firm', 'date', 'sector'];
  withStudyFlags(withRuntimeFlags(command), 'a folder for documents.csv and report.html', roles);
  command.action(async (files: string[], { column, json, ...flags }: ToneFlags) => {
    const { studyTone } = await import('../../studies/tone/tone.js');
    const tone = await studyTone({ ...flags, files, columns: column, onEvent: showEvent });
    finishProgress();
    const lacking = { ...tone.dropped, ...tone.incomplete };
    if (json) console.log(JSON.stringify(tone));
    else {
      const [{ tableText }, { documentsTable }] = await Promise.all([
        import('../../report/table-formats.js'),
        import('../../studies/tone/tables.js'),
      ]);
      console.log(tableText(documentsTable(tone, PRINTED_DOCUMENTS)).trimEnd());
    }
    if (Object.keys(lacking).length > 0) console.error(describeDropped(lacking));
    if (flags.out !== undefined) console.error(`Wrote documents.csv and report.html in ${flags.out}.`);
  });
}
