import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname } from 'node:path';
import { z } from 'zod';
import { InputError, isDiskFull, messageOf } from '../errors.js';

/** Reads a small text file and parses it. Any failure becomes a message that names the file. */
export function readParsed<Value>(file: string, parse: (text: string) => Value): Value {
  try {
    return parse(new TextDecoder('utf-8', { fatal: true }).decode(fs.readFileSync(file)));
  } catch (error) {
    const causes: Record<string, string> = {
      ENOENT: 'there is no such file.',
      EISDIR: 'it is a folder, not a file.',
      ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text. Save it as UTF-8.',
    };
    const cause =
      error instanceof z.ZodError
        ? describeIssues(error)
        : causes[(error as NodeJS.ErrnoException).code ?? ''];
    throw new InputError(`${file}: ${cause ?? messageOf(error)}`);
  }
}

export function readJson<Schema extends z.ZodType>(file: string, schema: Schema): z.output<Schema> {
  return readParsed(file, (text) => schema.parse(JSON.parse(text)));
}

export function describeIssues({ issues }: z.ZodError): string {
  return issues
    .map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message))
    .join('; ');
}

/** Changes when the file is written to, and is quick to get. A copy has another. */
export function fileStamp(file: string): string {
  const { size, mtimeMs } = fs.statSync(file);
  return `${size}-${mtimeMs}`;
}

export async function fileSha256(file: string): Promise<string> {
  const hash = createHash('sha256');
  // A stream's fresh buffer for each piece would add more than half to the time.
  const buffer = Buffer.allocUnsafe(2 ** 20);
  const handle = await open(file);
  try {
    for (;;) {
      const { bytesRead } = await handle.read(buffer);
      if (bytesRead === 0) return hash.digest('hex');
      hash.update(buffer.subarray(0, bytesRead));
    }
  } finally {
    await handle.close();
  }
}

export const PARTIAL_SUFFIX = '.partial';

/** Large content comes in pieces. */
export type Content = string | Iterable<string | NodeJS.ArrayBufferView>;

/** Replaces `file` whole or not at all, and durably. */
export function writeAtomically(file: string, content: Content): void {
  writeTogether([[file, content]]);
}

/** Replaces files that belong together. None changes until all are whole. */
export function writeTogether(files: [file: string, content: Content][]): void {
  const removeDrafts = (): void =>
    files.forEach(([file]) => fs.rmSync(file + PARTIAL_SUFFIX, { force: true }));
  // If an earlier draft's name is a link, writing to it would change another file.
  removeDrafts();
  try {
    for (const [file, content] of files) {
      withDescriptor(file + PARTIAL_SUFFIX, 'wx', (descriptor) => {
        for (const piece of typeof content === 'string' ? [content] : content)
          fs.writeFileSync(descriptor, piece);
      });
    }
    putInPlace(...files.map(([file]) => ({ draft: file + PARTIAL_SUFFIX, target: file })));
  } catch (error) {
    removeDrafts();
    throw error;
  }
}

/** `writeAtomically` for content that takes a while to come. `fill` makes the file `draft`. */
export async function writeThroughDraft<Result>(
  target: string,
  fill: (draft: string) => Promise<Result>,
  draft: string = target + PARTIAL_SUFFIX,
): Promise<Result> {
  fs.rmSync(draft, { force: true });
  try {
    const result = await fill(draft);
    putInPlace({ draft, target });
    return result;
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

/** Gives whole files or folders their names, durably. Of several, no new one ever stands beside an old. */
export function putInPlace(...moves: { draft: string; target: string }[]): void {
  for (const { draft } of moves) if (fs.lstatSync(draft).isFile()) withDescriptor(draft, 'r', fs.fsyncSync);
  for (const { target } of moves.slice(1)) fs.rmSync(target, { force: true });
  for (const { draft, target } of moves) fs.renameSync(draft, target);
  for (const folder of new Set(moves.map(({ target }) => dirname(target))))
    withDescriptor(folder, 'r', fs.fsyncSync);
}

function withDescriptor(path: string, flags: string, use: (descriptor: number) => void): void {
  const descriptor = fs.openSync(path, flags);
  try {
    use(descriptor);
  } catch (error) {
    // A descriptor does not know its file, and the user does not know its draft.
    if (isDiskFull(error)) error.path ??= path.replace(/\.partial$/, '');
    throw error;
  } finally {
    fs.closeSync(descriptor);
  }
}
