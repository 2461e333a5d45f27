import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { counted } from '../../base/counted.js';
import type { Lexicon } from '../../data/lexicon/lexicon.js';
import { InputError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import { fileSha256 } from '../../io/files.js';
import { weightFiles } from '../../models/encoders/files.js';
import { checkpointFile } from '../../run/folder.js';
import { type Layer, settingOf } from '../../run/resolve-config.js';
import { EARLIER_BEHAVIOUR } from '../../run/stored-config.js';
import type { InitialWeights } from '../../train/prepare/initial-weights.js';
import type { Inputs } from '../../train/prepare/prepare.js';
import {
  type Arm,
  readStoredRows,
  readSweepLexicon,
  type StoredRows,
  type SweepRecord,
} from '../sweep-folder.js';

/** A sweep to go on with. */
export interface Stored {
  folder: string;
  record: SweepRecord;
}

export function changed({ folder }: Stored, what: string): InputError {
  return new InputError(
    `Cannot go on with the sweep in ${folder}: ${what}. Undo the change, choose another --out, or pass --overwrite.`,
  );
}

/** Those whose defaults are not what they were for sweeps of format 1. */
const RESETTLED = ['encoder.name', 'encoder.freeze', 'loss.lambda', 'loss.target', 'train.epochs'];

/** The command that began a sweep goes on with it, whatever the defaults have become. */
export function keepDefaults({ record }: Stored, given: Layer): void {
  const kept =
    record.format === 1 ? [...RESETTLED, ...EARLIER_BEHAVIOUR.keys()] : ['data.exactNames', 'model.tagger'];
  for (const key of kept) if (!given.has(key)) given.set(key, settingOf(record.config, key));
}

/** A built-in dictionary grows between releases. The sweep goes on with its own copy. */
export function keptLexicon(stored: Stored, { lexicon, lexicons }: Inputs, { onEvent }: Observed): Lexicon {
  const kept = readSweepLexicon(stored.folder);
  if (isDeepStrictEqual(kept, lexicon)) return lexicon;
  const identities = (sources: Inputs['lexicons']): unknown =>
    sources?.map(({ name, sha256 }) => sha256 ?? name);
  if (!isDeepStrictEqual(identities(lexicons), identities(stored.record.lexicons)))
    throw changed(stored, 'the dictionary has changed (to compare dictionaries, use --grid lexicon=a,b)');
  notify(onEvent, 'The built-in dictionary has changed; the sweep keeps its own copy');
  return kept;
}

/** By content, so the files may move or be saved in another format. */
export function requireSameRows(stored: Stored, now: StoredRows, labels: string[]): void {
  const before = readStoredRows(stored.folder);
  if (before.folds.length !== now.folds.length)
    throw changed(stored, `--folds was ${before.folds.length} and is now ${now.folds.length}`);
  const testFiles = ({ rows }: StoredRows): number => new Set(rows.map(({ testFile }) => testFile)).size;
  if (testFiles(before) !== testFiles(now)) {
    const counts = `it has ${counted(testFiles(before), 'test file')} and is now given ${testFiles(now)}`;
    throw changed(stored, `${counts}, but its cells keep no weights to score others with`);
  }
  for (const part of ['train', 'validation', 'test'] as const) {
    const contentOf = ({ rows, folds }: StoredRows): unknown =>
      folds.map((fold) =>
        fold[part].map((index) => {
          const { text, entity, spans, label } = rows[index]!;
          return [text, entity, spans, label];
        }),
      );
    if (!isDeepStrictEqual(contentOf(before), contentOf(now)))
      throw changed(stored, `its ${part} rows have changed, through the data or the way it is split`);
  }
  if (!isDeepStrictEqual(stored.record.labels, labels)) throw changed(stored, 'the labels have changed');
}

/**
 * The hashes of the weights that the arms take from folders, by folder. An arm is known by the folder's path, so
 * cells that started from other weights there would pass for its own. That is refused.
 */
export async function startingWeights(
  setups: { arm: Arm; initial: InitialWeights }[],
  stored?: Stored,
): Promise<Record<string, string>> {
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
    if ((hashes[folder] ??= sha256) !== sha256)
      throw changed(stored!, `the weights in ${folder} have changed`);
  }
  return hashes;
}
