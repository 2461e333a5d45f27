import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** A file that ships with the package, by its path from the package's root. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

export function userCacheFolder(): string {
  return process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
}

/** Where set-up keeps libtorch and the built binding. */
export function cacheFolder(): string {
  return process.env.BERT_DCA_CACHE || join(userCacheFolder(), 'bert-dca');
}
