import { type Command, InvalidArgumentError } from 'commander';
import type { ConvertOptions } from '../data/convert.js';
import type { SplitOptions } from '../data/split.js';
import { addCheckCommand } from './data-check.js';
import { addReviewCommand, addSelectCommand } from './data-labelling.js';
import { choice, type CommonFlags, settingsFor, wholeNumber, withCommonFlags } from './options.js';
import { showEvent } from './progress.js';

type SplitFlags = CommonFlags & Pick<SplitOptions, 'out' | 'shares' | 'seed' | 'overwrite'>;

type ConvertFlags = CommonFlags & Pick<ConvertOptions, 'out' | 'format' | 'overwrite' | 'unlabelled'>;

const DATA_HELP = 'labelled rows, - for standard input, or a public set: finentity, sentfin';

function threeShares(value: string): number[] {
  const shares = value.split(/[,/]/).map((share) => (share.trim() === '' ? NaN : Number(share)));
  if (shares.length !== 3 || !shares.every((share) => share >= 0)) {
    throw new InvalidArgumentError('Give three numbers, as in 80,10,10.');
  }
  return shares;
}

function addSplitCommand(parent: Command): void {
  const split = parent
    .command('split')
    .description("write train, validation and test files, keeping each text's rows together")
    .argument('<file>', DATA_HELP)
    .requiredOption('--out <dir>', 'the folder for the three files')
    .option('--shares <a,b,c>', 'of train, validation and test; by default 70,10,20', threeShares)
    .option('--seed <number>', 'decides the split; by default 0', wholeNumber)
    .option('--overwrite', 'replace files that are there');
  withCommonFlags(split).action(async (data: string, { set, json, ...flags }: SplitFlags) => {
    const { splitData } = await import('../data/split.js');
    const { READING_KEYS, readingOf } = await import('../data/rows/reading-settings.js');
    const { data: settings } = await settingsFor('data split', [...READING_KEYS, 'data.splitSeed'], set);
    const result = await splitData({
      seed: settings.splitSeed,
      ...flags,
      ...readingOf(settings),
      data,
      onEvent: showEvent,
    });
    const parts = (['train', 'validation', 'test'] as const).map(
      (part) => `${result.files[part]}: ${result.counts[part]} rows`,
    );
    console.log(json ? JSON.stringify(result) : parts.join('\n'));
  });
}

function addConvertCommand(parent: Command): void {
  const convert = parent
    .command('convert')
    .description('print the canonical rows of a file in any format')
    .argument('<file>', DATA_HELP)
    .option('--out <file>', 'write them there instead of to standard output')
    .addOption(
      choice('--format <format>', "by default jsonl, or as --out's name ends", ['jsonl', 'csv', 'tsv']),
    )
    .option('--overwrite', 'replace that file')
    .option('--unlabelled', 'read a file that has no labels');
  withCommonFlags(convert).action(async (data: string, { set, json, ...flags }: ConvertFlags) => {
    const { convertData, formatRows } = await import('../data/convert.js');
    const { READING_KEYS, readingOf } = await import('../data/rows/reading-settings.js');
    const { data: settings } = await settingsFor('data convert', READING_KEYS, set);
    const { rows, notes } = await convertData({ ...flags, ...readingOf(settings), data, onEvent: showEvent });
    const { out, format } = flags;
    if (json)
      console.log(JSON.stringify({ count: rows.length, ...(out === undefined ? { rows } : { out }), notes }));
    else if (out !== undefined) console.log(`${out}: ${rows.length} rows`);
    else for (const piece of formatRows(rows, format)) process.stdout.write(piece);
  });
}

export function addDataCommand(program: Command): void {
  const parent = program.command('data').description('check, split, convert, review and select rows');
  for (const add of [addCheckCommand, addSplitCommand, addConvertCommand, addReviewCommand, addSelectCommand])
    add(parent);
}
