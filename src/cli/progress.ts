import { clearLine, cursorTo } from 'node:readline';
import type { ProgressEvent } from '../events.js';

type Progress = Extract<ProgressEvent, { type: 'progress' }>;

const BAR_WIDTH = 24;
/** Milliseconds between updates, on a terminal and in a log. */
const REDRAW_INTERVAL = 100;
const LOG_INTERVAL = 10_000;

let current:
  { task: string; startedAt: number; firstDone: number; shownAt: number; line?: string } | undefined;

function clock(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const padded = (part: number): string => String(part).padStart(2, '0');
  return `${hours > 0 ? `${hours}:${padded(minutes)}` : minutes}:${padded(seconds % 60)}`;
}

/** `advanced` is how much of `done` took `elapsed`: less than all of it in a resumed run. A stream's total is Infinity. */
export function progressLine(
  { task, done, total, unit, detail, share }: Progress,
  advanced: number,
  elapsed: number,
): string {
  if (total === Infinity) {
    const rate =
      advanced > 0 && elapsed > 0 ? `${Math.round((1000 * advanced) / elapsed)} a second` : undefined;
    const left =
      share && advanced > 0
        ? `about ${clock(((elapsed * done) / advanced) * (1 / share - 1))} left`
        : undefined;
    return `${task}: ${[`${done} ${unit}`, rate, left, detail].filter(Boolean).join(', ')}`;
  }
  const filled = total > 0 ? Math.min(BAR_WIDTH, Math.floor((BAR_WIDTH * done) / total)) : 0;
  const megabytes = (bytes: number): number => Math.round(bytes / 1e6);
  const amount = unit === 'bytes' ? `${megabytes(done)}/${megabytes(total)} MB` : `${done}/${total} ${unit}`;
  const left = advanced > 0 ? `${clock((elapsed * (total - done)) / advanced)} left` : undefined;
  const facts = [amount, done >= total ? `${clock(elapsed)} in all` : left, detail]
    .filter(Boolean)
    .join(', ');
  return `${task} [${'#'.repeat(filled).padEnd(BAR_WIDTH, '.')}] ${facts}`;
}

function draw(line: string): void {
  cursorTo(process.stderr, 0);
  process.stderr.write(line.slice(0, (process.stderr.columns || Infinity) - 1));
  clearLine(process.stderr, 1);
}

function showProgress(event: Progress): void {
  const now = performance.now();
  if (current?.task !== event.task) {
    finishProgress();
    current = { task: event.task, startedAt: now, firstDone: event.done, shownAt: now };
  }
  const { isTTY } = process.stderr;
  const isOver = event.done >= event.total;
  // A job that ends before its first update was too quick to be worth a line.
  if (
    isOver ? current.line !== undefined : now - current.shownAt >= (isTTY ? REDRAW_INTERVAL : LOG_INTERVAL)
  ) {
    current.line = progressLine(event, event.done - current.firstDone, now - current.startedAt);
    current.shownAt = now;
    if (isTTY) draw(current.line);
    else console.error(current.line);
  }
  if (isOver) finishProgress();
}

/** Leaves the bar as it stands and moves below it. */
export function finishProgress(): void {
  if (process.stderr.isTTY && current?.line) process.stderr.write('\n');
  current = undefined;
}

function showLine(message: string): void {
  const bar = process.stderr.isTTY ? current?.line : undefined;
  if (bar) draw('');
  console.error(message);
  if (bar) draw(bar);
}

/** Draws the library's events on standard error. */
export function showEvent(event: ProgressEvent): void {
  if (event.type === 'progress') showProgress(event);
  else if (event.type === 'notice') showLine(event.message);
  else if (event.type === 'validation') {
    const { epoch, step, macroF1, accuracy, best } = event;
    const scores = `macro-F1 ${macroF1.toFixed(3)}, accuracy ${accuracy.toFixed(3)}`;
    showLine(
      `Epoch ${Number(epoch.toFixed(2))} (step ${step}): validation ${scores}${best ? ', the best so far' : ''}`,
    );
  }
}
