import { basename } from 'node:path';
import type { Dataset } from '../../data/rows/example.js';
import { labelKey } from '../../data/rows/labels.js';
import { InputError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import { fileSha256 } from '../../io/files.js';
import { checkpointFile, type DataFile, isRun, readRun, type SeenTexts } from '../../run/folder.js';
import { isHubBundle, modelFolder } from '../../run/hub-bundle.js';
import { isBundle, readManifest } from '../../run/manifest.js';
import type { Task } from '../../run/reading.js';
import { handedDown, restricting } from './terms.js';

/** What is known of the model that `--teacher` names, without loading it. */
export interface Teacher {
  source: DataFile;
  task: Task;
  /** What it learnt from. Those terms hold for its student too. */
  data: DataFile[];
  /** A bundle does not know them. */
  seen?: SeenTexts;
}

export async function readTeacher(model: string, observer: Observed = {}): Promise<Teacher> {
  const folder = await modelFolder(model, observer);
  const name = isHubBundle(model) ? model : basename(folder);
  if (isRun(folder)) {
    const { record, seen } = readRun(folder);
    const source = { name, sha256: await fileSha256(checkpointFile(folder)) };
    return { source, task: record, data: handedDown(record), seen };
  }
  if (!isBundle(folder))
    throw new InputError(
      `--teacher ${folder} is neither a run nor a bundle. Give a folder that train or export made.`,
    );
  const manifest = readManifest(folder);
  const { encoder, dictionaries } = manifest.provenance;
  const { earlier = [], train, trainParts = [train], unlabelled = [] } = manifest.provenance.data;
  const data = [earlier, trainParts, unlabelled]
    .flat()
    .map(({ sha256 = '', licence, ...source }) => ({ ...source, sha256, licence: licence ?? undefined }));
  return {
    source: { name, sha256: manifest.digest },
    task: manifest,
    data: [...data, ...restricting([encoder, ...dictionaries])],
  };
}

/** A run's texts are simply kept from validating. A bundle knows only whole files. */
export function checkUnseen(
  { source, data, seen }: Teacher,
  validation: Dataset | undefined,
  { onEvent }: Observed,
): void {
  if (seen) return;
  if (validation && data.some(({ sha256 }) => sha256 === validation.sha256))
    throw new InputError(
      `${validation.file}: the teacher ${source.name} trained on this very data. Validate on other texts.`,
    );
  notify(
    onEvent,
    'A bundle cannot tell which texts it has seen, so check that the teacher trained on no validation or test text',
  );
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
