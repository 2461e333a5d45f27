import type { Command } from 'commander';
import type { ServeOptions } from '../infer/serve/serve.js';
import {
  checkpointOption,
  jsonOption,
  MODEL_HELP,
  type ScoringFlags,
  wholeNumber,
  withRuntimeFlags,
} from './options.js';
import { showEvent } from './progress.js';

type ServeFlags = Omit<ScoringFlags, 'set'> &
  Pick<ServeOptions, 'port' | 'host' | 'maxQueue' | 'aliases' | 'findEntities'>;

const STOP_SIGNALS = ['SIGINT', 'SIGTERM'] as const;

/** Resolves at the first signal. A second one ends the process at once. */
function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    function stop(): void {
      for (const signal of STOP_SIGNALS) process.off(signal, stop);
      resolve();
    }
    for (const signal of STOP_SIGNALS) process.on(signal, stop);
  });
}

export function addServeCommand(program: Command): void {
  const command = program
    .command('serve')
    .description(
      'score rows over HTTP: POST /predict takes a JSON list of them, and GET /health shows that it is up',
    )
    .argument('<model>', MODEL_HELP)
    .option('--port <number>', '8000 by default; 0 takes any free one', wholeNumber)
    .option('--host <address>', '127.0.0.1 by default, which only this machine can reach')
    .option(
      '--max-queue <count>',
      'the most requests in hand at once, 256 by default; more get HTTP 503',
      wholeNumber,
    )
    .option('--aliases <file>', 'a list of entities and their other names, to find in rows that name none')
    .option('--find-entities', 'let the model find the entities; --aliases then gives their canonical names')
    .addOption(checkpointOption())
    .addOption(jsonOption());
  withRuntimeFlags(command).action(async (model: string, { json, ...flags }: ServeFlags) => {
    const { serve } = await import('../infer/serve/serve.js');
    const service = await serve({ ...flags, model, onEvent: showEvent });
    const stopped = stopSignal();
    console.log(json ? JSON.stringify({ url: service.url }) : `Listening on ${service.url}`);
    await stopped;
    console.error('Finishing the requests in hand');
    await service.close();
  });
}
