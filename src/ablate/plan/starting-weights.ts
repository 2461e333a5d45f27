import { join } from 'node:path';
import { InputError } from '../../errors.js';
import { fileSha256 } from '../../io/files.js';
import { weightFiles } from '../../models/encoders/files.js';
import { checkpointFile } from '../../run/folder.js';
import type { Stored } from '../output-folder.js';
import type { Setup } from './plan.js';

/**
 * The hashes of the weights that the arms take from folders, by folder. An arm is known by the folder's path, so
 * cells that started from other weights there would pass for its own. That is refused.
 */
export async function startingWeights(setups: Setup[], stored?: Stored): Promise<Record<string, string>> {
  const files = new Map<string, string[]>();
  for (const { arm, initial } of setups) {
    const [{ init }, { name, revision }] = [arm.config.train, initial.encoder];
    if (init !== undefined) files.set(init, [checkpointFile(init)]);
    else if (!revision)
      files.set(
        name,
        weightFiles(name).map((file) => join(name, file)),
      );
  }
  const hashes = { ...stored?.record.startingWeights };
  for (const [folder, own] of files) {
    const sha256 = (await Promise.all(own.map((file) => fileSha256(file)))).join();
    if ((hashes[folder] ??= sha256) === sha256) continue;
    throw new InputError(
      `Cannot go on with the sweep in ${stored!.folder}: the weights in ${folder} have changed. ` +
        'Undo the change, choose another --out, or pass --overwrite.',
    );
  }
  return hashes;
}
