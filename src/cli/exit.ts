import { CommanderError } from 'commander';
import { BertDcaError, CheckError, InputError } from '../errors.js';
import { finishProgress } from './progress.js';

export const CHECK_FAILED = 3;

/** Turns a failure into a message and an exit code: 2 for bad input or usage, 3 for a failed check, and 1 for anything else. */
export async function runCommand(command: () => Promise<unknown>): Promise<void> {
  // A reader that has seen enough, such as `head`, is no failure; nor may it end a training run.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error;
    });
  }
  try {
    await command();
  } catch (error) {
    finishProgress();
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
    else {
      console.error(error instanceof BertDcaError ? `error: ${error.message}` : error);
      process.exitCode = error instanceof InputError ? 2 : error instanceof CheckError ? CHECK_FAILED : 1;
    }
  }
}
