import { existsSync } from 'node:fs';
import { basename, isAbsolute } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import {
  describeLexicons,
  isBuiltinLexicon,
  type LexiconSource,
  readLexicons,
} from '../../data/lexicon/lexicon.js';
import { InputError } from '../../errors.js';
import { type Config, DATA_SETTINGS, settings } from '../../run/config.js';
import { type Run, runFile, type RunRecord } from '../../run/folder.js';
import { type Layer, resolveConfig, settingOf } from '../../run/resolve-config.js';
import { storedLayer } from '../../run/stored-config.js';
import { readTeacher } from './teacher.js';

/** Files may move, so they are compared by content; the others have no bearing on the weights. */
const MAY_CHANGE = /^(runtime\.|teacher\.model$|lexicon$|train\.(checkpointSeconds|report)$)/;
const FOLDERS = ['encoder.name', 'train.init'];

/** Whether a setting's two values are alike. Where the first is a folder that has gone, it may have moved. */
export function isSame(key: string, ...configs: [Config, Config]): boolean {
  const [a, b] = configs.map((config) => settingOf(config, key));
  const hasGone = FOLDERS.includes(key) && typeof a === 'string' && isAbsolute(a) && !existsSync(a);
  return hasGone && typeof b === 'string' ? basename(a) === basename(b) : isDeepStrictEqual(a, b);
}

/** A built-in dictionary grows between releases. The run goes on with its own copy. */
async function hasSameLexicon({ record, lexicon }: Run, files: string[], stored: string[]): Promise<boolean> {
  if (isDeepStrictEqual(await readLexicons(files), lexicon)) return true;
  if (!files.some(isBuiltinLexicon)) return false;
  const identities = (sources: LexiconSource[]): string[] =>
    sources.map(({ name, sha256 }) => sha256 ?? name);
  return record.lexicons
    ? isDeepStrictEqual(identities(await describeLexicons(files)), identities(record.lexicons))
    : isDeepStrictEqual(files, stored);
}

/** The run's own config. What the user gives again must agree with it. */
export async function resumedConfig(run: Run, given: Layer): Promise<Config> {
  const layer = storedLayer(run);
  const [stored, config] = [resolveConfig(layer), resolveConfig(layer, given)];
  const refuse = (change: string): InputError =>
    new InputError(
      `Cannot resume ${run.folder}: ${change}. Undo the change, or start a new run from this one with --init.`,
    );
  for (const key of settings().keys()) {
    if (MAY_CHANGE.test(key) || DATA_SETTINGS.includes(key) || isSame(key, stored, config)) continue;
    const [before, now] = [stored, config].map((each) => JSON.stringify(settingOf(each, key)) ?? 'unset');
    throw refuse(`${key} was ${before} and is now ${now}`);
  }
  const { model } = config.teacher;
  // Once it has labelled the rows, it is not needed.
  if (model !== stored.teacher.model || (model && !existsSync(runFile(run.folder, 'modelLabels')))) {
    const teacher = model === undefined ? undefined : await readTeacher(model);
    if (teacher?.source.sha256 !== run.record.teacher?.sha256) throw refuse('the teacher has changed');
  }
  if (given.has('lexicon') && !(await hasSameLexicon(run, config.lexicon, stored.lexicon))) {
    throw refuse('the dictionary has changed');
  }
  return config;
}

export function requireSameData(run: Run, data: RunRecord['data']): void {
  for (const part of ['train', 'validation', 'unlabelled', 'keptOut'] as const) {
    const [before, now] = [run.record.data[part], data[part]];
    if (before?.sha256 === now?.sha256) continue;
    throw new InputError(
      `Cannot resume ${run.folder}: the ${part} data has changed (${before?.name ?? 'none'} then, ${now?.name ?? 'none'} now, ` +
        'and the SHA-256 differs). Give the original data, or start a new run from this one with --init.',
    );
  }
}
