/** A failure that the product foresaw: its message is the whole story, so no stack trace is shown. */
export class BertDcaError extends Error {
  override name = this.constructor.name;
}

/** Bad input or usage. The message names the place, the cause and the fix. */
export class InputError extends BertDcaError {}

/** The machine lacks something, or a download or build failed. The message says what to install or retry. */
export class SetupError extends BertDcaError {}

/** Training could not go on. The last checkpoint is intact. */
export class TrainingError extends BertDcaError {}

/** A verification or a quality gate failed, and nothing was published. */
export class CheckError extends BertDcaError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Undefined if `work` throws. */
export function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Also over a quota, or over the limit on a file's size. */
export function isDiskFull(error: unknown): error is NodeJS.ErrnoException {
  return ['ENOSPC', 'EDQUOT', 'EFBIG'].includes((error as NodeJS.ErrnoException | undefined)?.code ?? '');
}

export function cannotWrite(
  place: string,
  cause: unknown,
  advice = `${isDiskFull(cause) ? 'Make room, or choose' : 'Choose'} another --out.`,
  Kind: typeof BertDcaError = InputError,
): BertDcaError {
  return new Kind(`Cannot write to ${place}: ${messageOf(cause)}. ${advice}`);
}

/** `cannotWrite` for a refusal of the file system's. Other errors stay as they are. */
export function withWriteFailureWorded(...[place, error, ...rest]: Parameters<typeof cannotWrite>): unknown {
  return (error as NodeJS.ErrnoException | undefined)?.syscall ? cannotWrite(place, error, ...rest) : error;
}

/** Any write can meet a full disk, so that is worded where errors leave the product. Others stay as they are. */
export function withFullDiskWorded(error: unknown): unknown {
  if (!isDiskFull(error)) return error;
  return cannotWrite(error.path ?? 'the disk', error, 'Make room, then run it again.', SetupError);
}

/** As libtorch and TensorFlow word it. */
export function isOutOfMemory(error: unknown): boolean {
  return /out of memory|OOM when allocating|ALLOC_FAILED/i.test(messageOf(error));
}

export function outOfMemory(when: string): TrainingError {
  return new TrainingError(
    `Out of memory ${when}. Free the device, freeze layers with encoder.freeze, lower data.maxLength, ` +
      'or choose a smaller --encoder.',
  );
}

/** Words a backend's own out-of-memory error, and leaves any other as it is. */
export function withOutOfMemoryWorded(error: unknown, when: string): unknown {
  return isOutOfMemory(error) && !(error instanceof BertDcaError) ? outOfMemory(when) : error;
}
