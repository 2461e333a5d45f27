import { type Command, InvalidArgumentError } from 'commander';
import type { AblateResult } from '../ablate/ablate.js';
import type { AblateOptions } from '../ablate/options.js';
import { VARIANTS } from '../ablate/plan/variants.js';
import { InputError, TrainingError } from '../errors.js';
import { collect, type CommonFlags, parseAssignments, wholeNumber } from './options.js';
import { formatShard, shardOption } from './shard.js';
import { inTerminal, lossFlags, shellWord, withTrainingFlags } from './train.js';

type Flags = CommonFlags & Omit<AblateOptions, 'set' | 'grid'> & { grid?: string[]; resume?: boolean };

function listed(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(',').map((item) => item.trim())].filter(Boolean);
}

function numbers(value: string, earlier: number[] = []): number[] {
  const given = listed(value).map(Number);
  if (given.length === 0 || !given.every((number) => Number.isFinite(number) && number >= 0))
    throw new InvalidArgumentError('Give numbers from 0 with commas between them, as in 0,0.1,1.');
  return [...earlier, ...given];
}

function rowCounts(value: string, earlier: number[] = []): number[] {
  const given = listed(value);
  // 1,000 would be read as two counts.
  if (given.length === 0 || !given.every((count) => /^([1-9]\d*|all)$/i.test(count)))
    throw new InvalidArgumentError('Give whole numbers from 1 with commas between them, as in 100,1000,all.');
  return [...earlier, ...given.map((count) => Number(count) || Infinity)];
}

/** Each value is read as `--set` reads one. Commas inside brackets belong to a value. */
async function parseGrid(assignments: string[] = []): Promise<Record<string, unknown[]>> {
  const grid = new Map<string, unknown[]>();
  for (const assignment of assignments) {
    const [, key, text] = /^\s*([^=\s]+)\s*=(.*)$/s.exec(assignment) ?? [];
    if (key === undefined || text === undefined)
      throw new InputError(`--grid ${assignment}: write it as KEY=a,b.`);
    const values = grid.get(key) ?? [];
    for (const value of text.match(/(?:\[[^\]]*\]|\{[^}]*\}|[^,])+/g) ?? [])
      if (value.trim()) values.push((await parseAssignments([`${key}=${value.trim()}`]))[key]);
    grid.set(key, values);
  }
  return Object.fromEntries(grid);
}

async function formatResult(
  { sweep, winner, analysis, report, shard }: AblateResult,
  loss: Flags['loss'],
): Promise<string> {
  if (shard && shard.status !== 'finished') return formatShard(shard, `the results in ${sweep}`);
  const { analysisText } = await import('../ablate/report/report.js');
  const footer = [
    winner &&
      `"${analysis!.standings.find(({ name }) => name === winner.arm)?.label ?? winner.arm}" is best on validation data. Train it with: bert-dca train ${shellWord(winner.config)}${lossFlags(loss)}`,
    report ? `The report is ${report}` : `The sweep is in ${sweep}`,
  ];
  return `${analysisText(analysis!)}\n\n${footer.filter(Boolean).join('\n')}`;
}

export function addAblateCommand(program: Command): void {
  const command = program
    .command('ablate')
    .description('train λ × variants × seeds on one split, and say what helps')
    .requiredOption('--out <dir>', 'the sweep folder; a sweep that is there is resumed or extended')
    .option(
      '--lambda <values>',
      "weights of the dictionary loss, as in 0,0.1,1; by default the config's; repeatable",
      numbers,
    )
    .option('--seeds <count>', 'how many seeds each arm runs; by default 5', wholeNumber)
    .option('--variants <names...>', `${Object.keys(VARIANTS).join(', ')}; + combines`, listed)
    .option('--grid <key=values>', 'try values of a setting, as in train.epochs=3,5; repeatable', collect)
    .option(
      '--rows <counts>',
      'a learning curve: train on this many rows, drawn anew for each seed, as in 100,1000,all; repeatable',
      rowCounts,
    )
    .option('--no-controls', 'do not add λ = 0, nor no-dictionary with λ = 0')
    .option('--no-baselines', 'do not fit the classical baselines')
    .option(
      '--test <file>',
      'labelled rows to report on, by default a fifth of --data; the first file gives the answers, and every model is scored on each; repeatable',
      collect,
    )
    .option(
      '--unlabelled <file>',
      'rows with no labels, which each cell labels and trains on too; compare with --grid teacher.keep=0,0.65; repeatable',
      collect,
    )
    .option('--hide-test', 'report validation results only')
    .option('--folds <count>', 'rotate the validation texts through this many parts', wholeNumber)
    .option('--resume', 'changes nothing, as a sweep always resumes')
    .option('--overwrite', 'replace the sweep in --out')
    .addOption(shardOption('cells'));
  withTrainingFlags(command).action(
    async (config: string | undefined, { set, grid, json, resume, ...flags }: Flags) => {
      if (resume && flags.overwrite) throw new InputError('Pass either --resume or --overwrite, not both.');
      const options = { ...flags, config, set: await parseAssignments(set), grid: await parseGrid(grid) };
      const { ablate } = await import('../ablate/ablate.js');
      const result = await inTerminal((watched) => ablate({ ...options, ...watched }));
      if (json) console.log(JSON.stringify(result));
      if (result.status === 'interrupted') {
        const { done, total } = result.cells;
        throw new TrainingError(
          `Interrupted with ${done} of ${total} cells done. Run the same command to go on.`,
        );
      }
      if (!json) console.log(await formatResult(result, flags.loss));
    },
  );
}
