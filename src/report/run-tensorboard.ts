import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type LogLine, readLog } from '../evaluate/run-lines.js';
import type { Listener } from '../events.js';
import { writeAtomically } from '../io/files.js';
import { filesLike } from '../io/own-files.js';
import { runFile } from '../run/folder.js';
import { eventFile, type ScalarEvent, scalarRecord } from './tensorboard.js';

const logFolder = (run: string): string => join(run, 'tensorboard');

/** Those that this program wrote, and no one else's. */
export function eventFilesOf(run: string): string[] {
  return filesLike(logFolder(run), /^events\.out\.tfevents\.\d+\.bert-dca\.[\da-f]{8}(\.partial)?$/);
}

export function eventOf({ type, step, ...values }: LogLine): ScalarEvent {
  const numbers = Object.entries(values).filter(
    (entry): entry is [string, number] => typeof entry[1] === 'number',
  );
  return { step, scalars: Object.fromEntries(numbers.map(([name, value]) => [`${type}/${name}`, value])) };
}

/** Under a new name, since a TensorBoard that is open never reads a file's start again. */
function rewriteEventFile(run: string): string {
  for (const stale of eventFilesOf(run)) rmSync(stale);
  mkdirSync(logFolder(run), { recursive: true });
  const file = join(
    logFolder(run),
    `events.out.tfevents.${Math.floor(Date.now() / 1000)}.bert-dca.${randomUUID().slice(0, 8)}`,
  );
  writeAtomically(file, [eventFile(readLog(run).map(eventOf))]);
  return file;
}

/** Makes tensorboard/ agree with metrics.jsonl. A log that kept up with training stays, for its times. */
export function updateTensorboard(run: string): void {
  const changed = (file: string): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (!eventFilesOf(run).some((file) => changed(file) >= changed(runFile(run, 'metrics'))))
    rewriteEventFile(run);
}

/** Logs a run as it trains. It must hear of each line after that line is in metrics.jsonl. */
export function tensorboardListener(run: string): Listener {
  let file: string | undefined;
  return (event) => {
    if (event.type !== 'train' && event.type !== 'validation') return;
    if (file && existsSync(file)) appendFileSync(file, scalarRecord(eventOf(event)));
    // Starting from metrics.jsonl drops the steps that a resumed run does again.
    else file = rewriteEventFile(run);
  };
}
