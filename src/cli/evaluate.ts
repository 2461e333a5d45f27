import type { Command } from 'commander';
import { formatEvaluation } from './format.js';
import { type ScoringFlags, scoringOptions, withScoringFlags } from './options.js';
import { showEvent } from './progress.js';

export function addEvaluateCommand(program: Command): void {
  const command = program
    .command('evaluate')
    .description('score a model on labelled rows whose texts it has not seen')
    .requiredOption('--data <file>', 'labelled rows')
    .option('--include-seen', 'also score the texts that the run trained or validated on');
  withScoringFlags(command).action(
    async (model: string, flags: ScoringFlags & { data: string; includeSeen?: boolean }) => {
      const { evaluate } = await import('../infer/evaluate.js');
      const { data, includeSeen } = flags;
      const result = await evaluate({
        ...(await scoringOptions('evaluate', flags)),
        model,
        data,
        includeSeen,
        onEvent: showEvent,
      });
      console.log(flags.json ? JSON.stringify(result) : formatEvaluation(result));
    },
  );
}
