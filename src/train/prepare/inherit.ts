import { InputError } from '../../errors.js';
import type { Config } from '../../run/config.js';
import type { Run } from '../../run/folder.js';
import { type Layer, resolveConfig, settingOf } from '../../run/resolve-config.js';
import { SHAPING_SETTINGS, storedLayer } from '../../run/stored-config.js';
import { isSame } from './resume.js';

/** What the earlier run's weights fix. */
const FIXED = ['encoder.name', ...SHAPING_SETTINGS.map((name) => `model.${name}`)];

/** The config of a run that starts from `earlier`: its settings are the defaults, but not its data, hardware or own loss terms. */
export function inheritedConfig(earlier: Run, given: Layer): Config {
  const stored = [...storedLayer(earlier)];
  // A run from before there were taggers gains one.
  const isInherited = (key: string): boolean =>
    /^(encoder|model(?!\.tagger)|loss(?!\.terms)|lexicon)\b|^data\.maxLength$/.test(key);
  const inherited = new Map(stored.filter(([key]) => isInherited(key)));
  const [before, config] = [resolveConfig(inherited), resolveConfig(inherited, given)];
  for (const key of FIXED.filter((fixed) => !isSame(fixed, before, config))) {
    throw new InputError(
      `${key} is ${String(settingOf(before, key))} in ${earlier.folder}, and --init cannot change it to ` +
        `${String(settingOf(config, key))}. Leave one of the two out.`,
    );
  }
  return config;
}
