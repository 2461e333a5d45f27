import { existsSync } from 'node:fs';
import { basename, isAbsolute } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readLexicons } from '../data/lexicon.js';
import { InputError } from '../errors.js';
import { type Config, settings } from '../run/config.js';
import { type Run, runFile, type RunRecord } from '../run/folder.js';
import { type Layer, readLayer, resolveConfig, settingOf } from '../run/resolve-config.js';

/** Files may move, so they are compared by content; the others have no bearing on the weights. */
const MAY_CHANGE = /^(runtime\.|data\.train$|data\.validation$|lexicon$|train\.checkpointSeconds$)/;
const FOLDERS = ['encoder.name', 'train.init'];

/** Whether a setting's two values are alike. Where the first is a folder that has gone, it may have moved. */
export function isSame(key: string, ...configs: [Config, Config]): boolean {
  const [a, b] = configs.map((config) => settingOf(config, key));
  const hasGone = FOLDERS.includes(key) && typeof a === 'string' && isAbsolute(a) && !existsSync(a);
  return hasGone && typeof b === 'string' ? basename(a) === basename(b) : isDeepStrictEqual(a, b);
}

/** The run's own config. What the user gives again must agree with it. */
export function resumedConfig(run: Run, given: Layer): Config {
  const storedLayer = readLayer(runFile(run.folder, 'config'));
  const [stored, config] = [resolveConfig(storedLayer), resolveConfig(storedLayer, given)];
  const refuse = (change: string): InputError =>
    new InputError(
      `Cannot resume ${run.folder}: ${change}. Undo the change, or start a new run from this one with --init.`,
    );
  for (const key of settings().keys()) {
    if (MAY_CHANGE.test(key) || isSame(key, stored, config)) continue;
    const [before, now] = [stored, config].map((each) => JSON.stringify(settingOf(each, key)) ?? 'unset');
    throw refuse(`${key} was ${before} and is now ${now}`);
  }
  if (given.has('lexicon') && !isDeepStrictEqual(readLexicons(config.lexicon), run.lexicon)) {
    throw refuse('the dictionary has changed');
  }
  return config;
}

export function requireSameData(run: Run, data: RunRecord['data']): void {
  for (const part of ['train', 'validation'] as const) {
    const [before, now] = [run.record.data[part], data[part]];
    if (before?.sha256 === now?.sha256) continue;
    throw new InputError(
      `Cannot resume ${run.folder}: the ${part} data has changed (${before?.name ?? 'none'} then, ${now?.name ?? 'none'} now, ` +
        'and the SHA-256 differs). Give the original data, or start a new run from this one with --init.',
    );
  }
}
