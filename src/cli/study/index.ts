import type { Command } from 'commander';
import { counted } from '../../base/counted.js';
import { FREQUENCIES } from '../../studies/calendar.js';
import { LINKS, REPEATS, ROLES, SCORE_KINDS } from '../../studies/choices.js';
import type { IndexResult, IndexOptions } from '../../studies/news/news-index.js';
import { choice, collect } from '../options.js';
import { showEvent } from '../progress.js';
import { keepMemorySteady } from '../steady-memory.js';
import { offerToResume } from '../stop.js';
import { listOf, PluralOption, timezoneOption, withScorerFlags, withStudyFlags } from './options.js';
import { type Flags, showResult } from './show.js';

function summary({ read, scored, resumed, mentions, firms, rows }: IndexResult): string {
  const earlier = resumed > 0 ? ` (${resumed} by an earlier job)` : '';
  return (
    `Scored ${scored} of ${counted(read, 'item')}${earlier}: ${counted(mentions, 'mention')} of ` +
    `${counted(firms, 'firm')} in ${counted(rows.length, 'firm-period')}.`
  );
}

async function run(news: string, flags: Flags<IndexOptions>): Promise<void> {
  const { studyIndex } = await import('../../studies/news/news-index.js');
  if (flags.model !== undefined) keepMemorySteady();
  if (flags.out !== undefined) offerToResume(flags.out);
  const result = await studyIndex({ ...flags, news, onEvent: showEvent });
  async function blocks(): Promise<string[]> {
    if (flags.out !== undefined) return [];
    const { csvLines } = await import('../../io/table/write.js');
    return [[...csvLines(result.rows)].join('').trimEnd()];
  }
  await showResult(result, flags, { blocks, notes: [summary(result)], dropped: result.dropped });
}

export function addIndexStudy(study: Command): void {
  const command = study
    .command('index')
    .description("clean and score dated news, and give each firm's sentiment by period")
    .argument('<news>', 'a table with a date, one or more texts, and perhaps a firm')
    .option('--header <names>', 'the columns of a file with no header, as in firm,date,headline', listOf)
    .option('--aliases <file>', "the firms' names, to find in the texts")
    .addOption(choice('--link <by>', 'how an item gets its firms; all that is given by default', LINKS))
    .addOption(
      choice('--score <kind>', '+1, 0 or -1, the default, or P(positive) - P(negative)', SCORE_KINDS),
    )
    .addOption(choice('--period <period>', 'of the index; year by default', FREQUENCIES))
    .addOption(choice('--repeats <within>', 'when the same text is a repeat; day by default', REPEATS))
    .option('--drop-announcements', "leave out the firms' own announcements")
    .addOption(
      new PluralOption(
        '--drop-type <value>',
        'leave out the items of this type or source; repeatable',
      ).argParser(collect),
    )
    .addOption(timezoneOption())
    .option('--mentions <file>', "also write each firm's score in each item, with its time");
  withScorerFlags(command, 'to score in place of a dictionary');
  withStudyFlags(
    command,
    'the index: .csv, .tsv or .jsonl; a stopped job goes on when run again',
    ROLES.news,
  ).action(run);
}
