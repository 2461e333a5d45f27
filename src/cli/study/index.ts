import { type Command, Option } from 'commander';
import { counted } from '../../counted.js';
import { FREQUENCIES } from '../../studies/calendar.js';
import { describeDropped } from '../../studies/dropped.js';
import type { NewsIndex, NewsIndexOptions } from '../../studies/news/news-index.js';
import { checkpointOption, collect, withRuntimeFlags } from '../options.js';
import { finishProgress, showEvent } from '../progress.js';
import { keepMemorySteady } from '../steady-memory.js';
import { beforeStopping } from '../stop.js';
import { type StudyFlags, withStudyFlags } from './options.js';

type IndexFlags = StudyFlags & Omit<NewsIndexOptions, 'news'> & { dropType?: string[] };

const ROLES = ['date', 'headline', 'lead', 'text', 'firm', 'type', 'source'];

function summary({ read, scored, resumed, mentions, firms, rows, dropped }: NewsIndex): string {
  const earlier = resumed > 0 ? ` (${resumed} by an earlier job)` : '';
  return (
    `Scored ${scored} of ${counted(read, 'item')}${earlier}: ${counted(mentions, 'mention')} of ` +
    `${counted(firms, 'firm')} in ${counted(rows.length, 'firm-period')}.\n${describeDropped(dropped)}`
  );
}

export function addIndexStudy(study: Command): void {
  const choice = (flags: string, description: string, choices: readonly string[]): Option =>
    new Option(flags, description).choices(choices);
  const command = study
    .command('index')
    .description("clean and score dated news, and give each firm's sentiment by period")
    .argument('<news>', 'a table with a date, one or more texts, and perhaps a firm')
    .option('--aliases <file>', "the firms' names, to find in the texts")
    .addOption(
      choice('--link <by>', 'how an item gets its firms; all that is given by default', [
        'aliases',
        'column',
        'both',
      ]),
    )
    .option('--model <folder>', 'a run or a bundle; without it, a dictionary scores')
    .option('--lexicon <file>', 'a dictionary in place of the built-in ones; repeatable', collect)
    .addOption(
      choice('--score <kind>', '+1, 0 or -1, or P(positive) - P(negative)', ['label', 'probability']).default(
        'label',
      ),
    )
    .addOption(choice('--period <period>', 'of the index', FREQUENCIES).default('year'))
    .addOption(
      choice('--repeats <within>', 'when the same text is a repeat', ['day', 'ever', 'keep']).default('day'),
    )
    .option('--drop-announcements', "leave out the firms' own announcements")
    .option('--drop-type <value>', 'leave out the items of this type or source; repeatable', collect)
    .option('--timezone <zone>', "the exchange's, such as America/New_York, for times that carry a zone")
    .option('--header <names>', 'the columns of a file with no header, as in firm,date,headline', (names) =>
      names.split(/[,，]/).map((name) => name.trim()),
    )
    .option('--mentions <file>', "also write each firm's score in each item, with its time")
    .addOption(checkpointOption());
  withStudyFlags(
    withRuntimeFlags(command),
    'write the index there; a stopped job goes on when run again',
    ROLES,
  );
  command.action(async (news: string, { column, dropType, json, ...flags }: IndexFlags) => {
    const { studyIndex } = await import('../../studies/news/news-index.js');
    if (flags.model !== undefined) keepMemorySteady();
    if (flags.out !== undefined)
      beforeStopping(() => console.error(`Stopped. Run the same command to go on with ${flags.out}.`));
    const result = await studyIndex({
      ...flags,
      news,
      columns: column,
      dropTypes: dropType,
      onEvent: showEvent,
    });
    finishProgress();
    if (json) return console.log(JSON.stringify(result));
    if (flags.out !== undefined) return console.log(summary(result));
    const { csvLines } = await import('../../table/write.js');
    for (const piece of csvLines(result.rows)) process.stdout.write(piece);
    console.error(summary(result));
  });
}
