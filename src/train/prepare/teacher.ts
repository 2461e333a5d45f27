import { basename } from 'node:path';
import { labelKey } from '../../data/rows/labels.js';
import { InputError } from '../../errors.js';
import { fileSha256 } from '../../io/files.js';
import { checkpointFile, type DataFile, isRun, readRun, type SeenTexts, taughtBy } from '../../run/folder.js';
import { isBundle, readManifest } from '../../run/manifest.js';
import type { Task } from '../../run/reading.js';

/** What is known of the model that `--teacher` names, without loading it. */
export interface Teacher {
  source: DataFile;
  task: Task;
  /** What it learnt from. Those terms hold for its student too. */
  data: DataFile[];
  /** A bundle does not know them. */
  seen?: SeenTexts;
}

export async function readTeacher(folder: string): Promise<Teacher> {
  const name = basename(folder);
  if (isRun(folder)) {
    const { record, seen } = readRun(folder);
    const source = { name, sha256: await fileSha256(checkpointFile(folder)) };
    return { source, task: record, data: taughtBy(record), seen };
  }
  if (!isBundle(folder))
    throw new InputError(
      `--teacher ${folder} is neither a run nor a bundle. Give a folder that train or export made.`,
    );
  const manifest = readManifest(folder);
  const { earlier = [], train, trainParts = [train], unlabelled = [] } = manifest.provenance.data;
  const data = [earlier, trainParts, unlabelled]
    .flat()
    .map(({ sha256 = '', licence, ...source }) => ({ ...source, sha256, licence: licence ?? undefined }));
  return { source: { name, sha256: manifest.digest }, task: manifest, data };
}

export function requireSameTask({ source, task: taught }: Teacher, task: Task): void {
  const keysOf = ({ labels }: Task): string => labels.map(labelKey).sort().join('\n');
  if (keysOf(taught) !== keysOf(task)) {
    throw new InputError(
      `The teacher ${source.name} has the labels ${taught.labels.join(', ')}, but this run has ${task.labels.join(', ')}. ` +
        'Rename them with --labels, or name another teacher.',
    );
  }
  if (taught.wholeText === task.wholeText || taught.alsoWholeTexts) return;
  const subjectOf = ({ wholeText }: Task): string => (wholeText ? 'whole texts' : 'entities');
  throw new InputError(
    `The teacher ${source.name} labels ${subjectOf(taught)}, but this run labels ${subjectOf(task)}. Name another teacher.`,
  );
}
