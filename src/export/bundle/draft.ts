import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { InputError, messageOf } from '../../errors.js';
import { PARTIAL_SUFFIX, putInPlace } from '../../io/files.js';
import { tryLock } from '../../io/lock.js';
import { ALL_BUNDLE_FILES, BUNDLE_FILES } from '../../run/manifest.js';

/** Other tools keep a model.onnx beside a manifest.json too. A damaged bundle still counts. */
function hasOwnManifest(folder: string): boolean {
  return /"exportedBy":\s*"bert-dca /.test(readFileSync(join(folder, BUNDLE_FILES.manifest), 'utf8'));
}

function requireReplaceable(folder: string, overwrite: boolean): void {
  if (!existsSync(folder)) return;
  const refuse = (causeAndFix: string): InputError =>
    new InputError(`Cannot export to ${folder}: ${causeAndFix}`);
  if (!statSync(folder).isDirectory()) throw refuse('it is a file. Choose another --out.');
  const names = readdirSync(folder);
  if (names.length === 0) return;
  const isBundle = names.includes(BUNDLE_FILES.manifest) && hasOwnManifest(folder);
  const foreign = isBundle ? names.find((name) => !ALL_BUNDLE_FILES.includes(name)) : names[0];
  if (foreign) throw refuse(`it holds ${foreign}, which would be lost. Choose a new folder for --out.`);
  if (!overwrite) throw refuse('it holds a bundle. Pass --overwrite to replace it, or choose another --out.');
}

/**
 * Has `build` fill a folder beside `out`, which takes its place only if `build` succeeds. The draft is gone as soon
 * as `signal` aborts, so the process may end right then.
 */
export async function throughDraft<Result>(
  { out, overwrite = false, signal }: { out: string; overwrite?: boolean; signal?: AbortSignal },
  build: (draft: string) => Promise<Result>,
): Promise<Result> {
  const folder = existsSync(out) ? realpathSync(out) : resolve(out);
  const release = tryLock(folder);
  if (!release)
    throw new InputError(`Another process is writing to ${folder}. Wait for it, or choose another --out.`);
  // Under the lock, anything here is what a killed export left.
  const scratch = join(dirname(folder), `.${basename(folder)}${PARTIAL_SUFFIX}`);
  const [draft, replaced] = [join(scratch, 'draft'), join(scratch, 'replaced')];
  function clear(): void {
    if (!existsSync(scratch)) return;
    if (existsSync(replaced) && !existsSync(folder)) putInPlace({ draft: replaced, target: folder });
    rmSync(scratch, { recursive: true });
  }
  signal?.addEventListener('abort', clear);
  try {
    clear();
    requireReplaceable(folder, overwrite);
    mkdirSync(draft, { recursive: true });
    const result = await build(draft);
    signal?.throwIfAborted();
    requireReplaceable(folder, overwrite);
    if (existsSync(folder)) putInPlace({ draft: folder, target: replaced });
    putInPlace({ draft, target: folder });
    return result;
  } catch (error) {
    signal?.throwIfAborted();
    if ((error as NodeJS.ErrnoException).syscall === undefined) throw error;
    throw new InputError(
      `Cannot export to ${folder}: ${messageOf(error)}. Make room, or choose another --out.`,
    );
  } finally {
    signal?.removeEventListener('abort', clear);
    clear();
    release();
  }
}
