import type { Command } from 'commander';
import { launchedRank } from '../cluster/ranks.js';
import { TrainingError } from '../errors.js';
import { notify, type ProgressEvent } from '../events.js';
import type { TrainResult } from '../train/finish.js';
import type { TrainOptions } from '../train/options.js';
import { formatBehaviour, formatByFile, formatMetrics } from './format.js';
import { collect, type CommonFlags, parseAssignments, withCommonFlags, withRuntimeFlags } from './options.js';
import { finishProgress, showEvent } from './progress.js';

function formatResult(result: TrainResult): string {
  const { run, status, steps, entitiesPerSecond, bestStep, validation } = result;
  const verb = status === 'stoppedEarly' ? 'Stopped early after' : 'Trained for';
  const speed = entitiesPerSecond === null ? '' : ` at ${entitiesPerSecond.toFixed(1)} entities a second`;
  const firstPass = result.modelLabelled?.firstPassMacroF1;
  const parts = [
    validation && formatMetrics(`Validation at step ${bestStep}`, validation),
    formatByFile(result.validationByFile),
    firstPass !== undefined && `From the labelled rows alone, macro-F1 was ${firstPass.toFixed(3)}.`,
    result.behaviour && formatBehaviour(result.behaviour),
    `${verb} ${steps} steps${speed}. The run is in ${run}`,
  ];
  return parts.filter(Boolean).join('\n\n');
}

/** Runs `work` with progress shown. Once there is something to lose, Ctrl-C and SIGTERM save before they stop. */
export async function inTerminal<Result>(
  work: (watched: Pick<TrainOptions, 'signal' | 'onEvent'>) => Promise<Result>,
  { showsProgress = true } = {},
): Promise<Result> {
  const stop = new AbortController();
  const signals = ['SIGINT', 'SIGTERM'] as const;
  // It stays for a second signal: npm passes on the one that the terminal has already sent.
  const onSignal = (): void => {
    if (!stop.signal.aborted && showsProgress) notify(showEvent, 'Saving a checkpoint before stopping');
    stop.abort();
  };
  function onEvent(event: ProgressEvent): void {
    if (event.type === 'progress' && event.task === 'Training') {
      for (const name of signals) if (!process.listeners(name).includes(onSignal)) process.on(name, onSignal);
    }
    if (showsProgress || event.type === 'notice') showEvent(event);
  }
  try {
    const result = await work({ signal: stop.signal, onEvent });
    // After a failure they stay, or the SIGTERM of a launcher that has seen a rank die could cut the message off.
    for (const name of signals) process.off(name, onSignal);
    return result;
  } finally {
    finishProgress();
  }
}

export async function trainInTerminal(options: TrainOptions): Promise<TrainResult> {
  const { train } = await import('../train/train.js');
  return inTerminal((watched) => train({ ...options, ...watched }), {
    showsProgress: launchedRank().index === 0,
  });
}

/** A path as it must be typed in a command. */
export function shellWord(path: string): string {
  return /^[\p{L}\p{N}_./-]+$/u.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}

/** A run never loads code, so a command that goes on from one must name it again. */
export const lossFlags = (loss: TrainOptions['loss'] = []): string =>
  loss.map((module) => (typeof module === 'string' ? ` --loss ${shellWord(module)}` : '')).join('');

export function requireEnded({ status, steps, run }: TrainResult, loss?: TrainOptions['loss']): void {
  if (status !== 'interrupted') return;
  throw new TrainingError(
    `Interrupted and saved at step ${steps}. Go on with: bert-dca train --resume --out ${shellWord(run)}${lossFlags(loss)}`,
  );
}

/** What every command that trains takes. */
export function withModelFlags(command: Command): Command {
  command
    .option('--encoder <name|dir>', 'a Hugging Face name or a folder; by default FacebookAI/roberta-base')
    .option('--lexicon <file>', 'a dictionary in place of the built-in one; repeatable', collect)
    .option('--init <run>', "start from an earlier run's weights")
    .option('--loss <module>', 'a JavaScript module with a loss term of your own; repeatable', collect);
  return withCommonFlags(withRuntimeFlags(command), 'loss.lambda=0.5');
}

/** What `train` and `ablate` both take. */
export function withTrainingFlags(command: Command): Command {
  command
    .argument('[config]', 'a YAML file, or a config that ships: quickstart, best, news, chinese, paper')
    .option('--data <file>', 'labelled rows, or a public set: finentity, sentfin; repeatable', collect)
    .option(
      '--validation <file>',
      'labelled rows that choose the best checkpoint; by default a tenth of --data',
    );
  return withModelFlags(command);
}

export function addTrainCommand(program: Command): void {
  const command = program
    .command('train')
    .description('fine-tune a pretrained encoder on labelled entities')
    .option('--out <dir>', 'the run folder; by default a new one under checkpoints/')
    .option(
      '--unlabelled <file>',
      'rows with no labels, for --teacher or a first pass to label; they then train too; repeatable',
      collect,
    )
    .option('--teacher <model>', 'a run, a bundle or hf:NAME@REVISION, whose probabilities to learn')
    .option('--keep-out <file>', 'test rows, whose texts are kept out of --unlabelled; repeatable', collect)
    .option('--resume', 'go on with the run from its last checkpoint')
    .option('--overwrite', 'replace the run in --out');
  withTrainingFlags(command).action(
    async (config: string | undefined, { set, json, ...flags }: CommonFlags & Omit<TrainOptions, 'set'>) => {
      const result = await trainInTerminal({ ...flags, config, set: await parseAssignments(set) });
      // Not even an interruption is another rank's to report: if it failed, the launcher would cut rank 0 short.
      if (launchedRank().index > 0) return;
      if (json) console.log(JSON.stringify(result));
      requireEnded(result, flags.loss);
      if (!json) console.log(formatResult(result));
    },
  );
}
