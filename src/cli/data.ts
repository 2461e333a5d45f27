import { type Command, InvalidArgumentError } from 'commander';
import type { SplitOptions } from '../data/split.js';
import { addCheckCommand } from './data-check.js';
import { type CommonFlags, settingsFor, wholeNumber, withCommonFlags } from './options.js';
import { showEvent } from './progress.js';

type SplitFlags = CommonFlags & Pick<SplitOptions, 'out' | 'shares' | 'seed' | 'overwrite'>;

function threeShares(value: string): number[] {
  const shares = value.split(/[,/]/).map((share) => (share.trim() === '' ? NaN : Number(share)));
  if (shares.length !== 3 || !shares.every((share) => share >= 0)) {
    throw new InvalidArgumentError('Give three numbers, as in 80,10,10.');
  }
  return shares;
}

export function addDataCommand(program: Command): void {
  const parent = program.command('data').description('work with labelled files');
  addCheckCommand(parent);
  const split = parent
    .command('split')
    .description("write train, validation and test files, keeping each text's rows together")
    .argument('<file>', 'labelled rows')
    .requiredOption('--out <dir>', 'the folder for the three files')
    .option('--shares <a,b,c>', 'of train, validation and test; by default 70,10,20', threeShares)
    .option('--seed <number>', 'decides the split; by default 0', wholeNumber)
    .option('--overwrite', 'replace files that are there');
  withCommonFlags(split, 'data.columns.text=Headline').action(
    async (data: string, { set, json, ...flags }: SplitFlags) => {
      const { splitData } = await import('../data/split.js');
      const settings = await settingsFor(
        'data split',
        ['data.columns', 'data.wholeText', 'data.splitSeed'],
        set,
      );
      const { columns, wholeText, splitSeed } = settings.data;
      const result = await splitData({
        seed: splitSeed,
        ...flags,
        data,
        columns,
        wholeText,
        onEvent: showEvent,
      });
      const parts = (['train', 'validation', 'test'] as const).map(
        (part) => `${result.files[part]}: ${result.counts[part]} rows`,
      );
      console.log(json ? JSON.stringify(result) : parts.join('\n'));
    },
  );
}
