#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { BertDcaError, InputError } from '../errors.js';
import { VERSION } from '../version.js';
import { addDataCommand } from './data.js';
import { addEvaluateCommand } from './evaluate.js';
import { addPredictCommand } from './predict.js';
import { finishProgress } from './progress.js';
import { addSetupCommand } from './setup.js';
import { addTrainCommand } from './train.js';

// Each command imports the library only when it runs, so that --help and usage errors are instant.
const program = new Command('bert-dca')
  .description('Train BERT-DCA, a model of entity-level financial sentiment, and score texts with it.')
  .version(VERSION)
  .exitOverride();
for (const add of [addTrainCommand, addEvaluateCommand, addPredictCommand, addDataCommand, addSetupCommand])
  add(program);

// A reader that has seen enough, such as `head`, is no failure; nor may it end a training run.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

try {
  await program.parseAsync();
} catch (error) {
  finishProgress();
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    console.error(error instanceof BertDcaError ? `error: ${error.message}` : error);
    process.exitCode = error instanceof InputError ? 2 : 1;
  }
}
