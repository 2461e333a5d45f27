import { fstatSync, writeFileSync } from 'node:fs';
import { CommanderError } from 'commander';
import {
  BertDcaError,
  cannotWrite,
  CheckError,
  InputError,
  isDiskFull,
  withFullDiskWorded,
} from '../errors.js';
import { finishProgress } from './progress.js';

export const CHECK_FAILED = 3;

/** Node writes to a file once and drops whatever did not fit. Trying the rest brings out the disk's error. */
function writeWhole(stream: NodeJS.WriteStream & { fd: number }): void {
  stream._write = (bytes: Buffer, _encoding, done) => {
    try {
      writeFileSync(stream.fd, bytes);
    } catch (error) {
      return done(error as Error);
    }
    done();
  };
}

/** Output that is lost fails the command, but only at its end: it must not cost a training run. */
function watchOutput(): void {
  let isLost = false;
  for (const stream of [process.stdout, process.stderr]) {
    if (fstatSync(stream.fd).isFile()) writeWhole(stream);
    stream.on('error', (error: NodeJS.ErrnoException) => {
      // A reader that has seen enough, such as `head`, is no failure.
      if (error.code === 'EPIPE' || isLost) return;
      isLost = true;
      if (stream === process.stderr) return;
      const fix = isDiskFull(error) ? ' Make room, then run it again.' : '';
      console.error(
        `error: ${cannotWrite('standard output', error, `What it holds is cut short.${fix}`).message}`,
      );
    });
  }
  process.on('exit', () => {
    if (isLost) process.exitCode ||= 1;
  });
}

/** Turns a failure into a message and an exit code: 2 for bad input or usage, 3 for a failed check, and 1 for anything else. */
export async function runCommand(command: () => Promise<unknown>): Promise<void> {
  watchOutput();
  try {
    await command();
  } catch (thrown) {
    const error = withFullDiskWorded(thrown);
    finishProgress();
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
    else {
      console.error(error instanceof BertDcaError ? `error: ${error.message}` : error);
      process.exitCode = error instanceof InputError ? 2 : error instanceof CheckError ? CHECK_FAILED : 1;
    }
  }
}
