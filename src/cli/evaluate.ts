import { type Command, Option } from 'commander';
import { InputError } from '../errors.js';
import type { PredictionsEvaluation } from '../evaluate/evaluate-predictions.js';
import { formatEvaluation } from './format.js';
import { collect, type ScoringFlags, scoringOptions, withScoringFlags } from './options.js';
import { showEvent } from './progress.js';
import { keepMemorySteady } from './steady-memory.js';

interface EvaluateFlags extends ScoringFlags {
  data: string[];
  includeSeen?: boolean;
  findEntities?: boolean;
  predictions?: string;
  predictionColumn?: string;
}

async function evaluationOf(model: string | undefined, flags: EvaluateFlags): Promise<PredictionsEvaluation> {
  const { data, includeSeen, predictions, predictionColumn } = flags;
  const options = { ...(await scoringOptions('evaluate', flags)), data, includeSeen, onEvent: showEvent };
  if (predictions !== undefined) {
    if (data.length > 1) throw new InputError('--predictions is scored against one file. Give --data once.');
    const { evaluatePredictions } = await import('../evaluate/evaluate-predictions.js');
    return evaluatePredictions({ ...options, data: data[0]!, model, predictions, predictionColumn });
  }
  if (model === undefined)
    throw new InputError("Give a MODEL, or another tool's output with --predictions FILE.");
  if (predictionColumn !== undefined) throw new InputError('--prediction-column needs --predictions FILE.');
  const { evaluate } = await import('../evaluate/evaluate.js');
  keepMemorySteady();
  return evaluate({ ...options, model, findEntities: flags.findEntities });
}

export function addEvaluateCommand(program: Command): void {
  const command = program
    .command('evaluate')
    .description('score a model on labelled rows whose texts it has not seen')
    .requiredOption(
      '--data <file>',
      'labelled rows; - for standard input; each file also gets its own scores; repeatable',
      collect,
    )
    .option('--include-seen', 'also score the texts that the model trained or validated on')
    .addOption(
      new Option(
        '--find-entities',
        'also score the model on finding the entities, with span and label both right',
      ).conflicts('predictions'),
    )
    .option('--predictions <file>', "score another tool's output; a model then only chooses the rows")
    .option('--prediction-column <name>', "that file's predicted label, if its name is not a usual one");
  withScoringFlags(command).registeredArguments[0]!.argOptional();
  command.action(async (model: string | undefined, flags: EvaluateFlags) => {
    const result = await evaluationOf(model, flags);
    console.log(flags.json ? JSON.stringify(result) : formatEvaluation(result));
  });
}
