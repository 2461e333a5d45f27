import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { closest } from 'fastest-levenshtein';
import { parse } from 'yaml';
import { z } from 'zod';
import { packageFile } from '../base/paths.js';
import { resolveLexicon } from '../data/lexicon/lexicon.js';
import { namedSet } from '../data/rows/public-sets.js';
import { InputError } from '../errors.js';
import { readParsed } from '../io/files.js';
import { isObject } from '../io/table/entry.js';
import { STANDARD_INPUT } from '../io/table/source.js';
import { type Config, configSchema, DATA_SETTINGS, isTermWord, settings } from './config.js';
import { isHubBundle } from './hub-bundle.js';

/** Checked values by dotted key, with paths made absolute. Later layers override earlier ones. */
export type Layer = Map<string, unknown>;

const SETTINGS = settings();

/** The setting with the same last name, however that is spelt. */
export function settingCalled(key: string): string | undefined {
  const lastPart = (dotted: string): string => dotted.split('.').at(-1)!.toLowerCase().replace(/[_-]/g, '');
  const wanted = lastPart(key) === 'lr' ? 'learningrate' : lastPart(key);
  return [...SETTINGS.keys()].find((known) => lastPart(known) === wanted);
}

function nearestKey(key: string): string {
  const keys = [...SETTINGS.keys()];
  return settingCalled(key) ?? keys.find((known) => key.startsWith(`${known}.`)) ?? closest(key, keys);
}

function withAbsolutePaths(key: string, value: unknown, folder: string): unknown {
  if (key === 'lexicon') return (value as string[]).map((name) => resolveLexicon(name, folder));
  const isData = DATA_SETTINGS.includes(key);
  if (isData && Array.isArray(value)) {
    const files = value.map((file) => withAbsolutePaths(key, file, folder));
    return files.length === 1 ? files[0] : files;
  }
  if (typeof value !== 'string') return value;
  if (isData && (value === STANDARD_INPUT || namedSet(value, resolve(folder, value)))) return value;
  if (key === 'teacher.model' && isHubBundle(value)) return value;
  const isFolder = key === 'encoder.name' && (value.startsWith('.') || existsSync(resolve(folder, value)));
  return isFolder || isData || ['train.init', 'teacher.model', 'data.aliases'].includes(key)
    ? resolve(folder, value)
    : value;
}

/** Each setting of a user's loss term is a key of its own, so that layers can override them one by one. */
function schemaOf(key: string, value: unknown): z.ZodType | undefined {
  if (key === 'loss.terms' && isObject(value)) return undefined;
  const [, name, setting] = /^loss\.terms\.(\w+)\.(\w+)$/.exec(key) ?? [];
  if (!name || !setting || ![name, setting].every(isTermWord)) return SETTINGS.get(key);
  return setting === 'code' ? z.string() : z.number();
}

/** Checks settings, nested or dotted, from one `source`. Relative paths start at `folder`. */
export function toLayer(values: unknown, source: string, folder = '.'): Layer {
  const layer: Layer = new Map();
  function add(key: string, value: unknown): void {
    if (value === undefined) return;
    const schema = schemaOf(key, value);
    if (schema) {
      // An empty value puts a setting back to its default.
      const checked = schema.safeParse(value ?? undefined);
      if (!checked.success) {
        throw new InputError(
          `${source}: ${key} cannot be ${JSON.stringify(value)}. ${checked.error.issues[0]!.message}.`,
        );
      }
      layer.set(key, withAbsolutePaths(key, checked.data, folder));
    } else if (isObject(value) && Object.keys(value).length > 0) {
      for (const [name, inner] of Object.entries(value)) add(`${key}.${name}`, inner);
    } else if (/^loss\.terms\b/.test(key)) {
      if (!isObject(value))
        throw new InputError(
          `${source}: ${key} is not a setting. Write loss.terms.NAME.SETTING, with both in camel case.`,
        );
    } else {
      const inSection = [...SETTINGS.keys()].find((known) => known.startsWith(`${key}.`));
      if (inSection && (value === null || isObject(value))) return;
      const advice = inSection
        ? ` It is a section: put its settings below it, each as "name: value" with a plain space.`
        : '';
      throw new InputError(
        `${source}: ${key} is not a setting. Did you mean ${inSection ?? nearestKey(key)}?${advice}`,
      );
    }
  }
  if (!isObject(values))
    throw new InputError(`${source}: a config is a YAML mapping of settings, as in configs/paper.yaml.`);
  for (const [key, value] of Object.entries(values)) add(key, value);
  return layer;
}

/** Reads a YAML file, or a config that ships with the package by its bare name, such as `quickstart`. */
export function readLayer(fileOrName: string): Layer {
  const shipped = packageFile(`configs/${fileOrName}.yaml`);
  const file = /^[\w-]+$/.test(fileOrName) && existsSync(shipped) ? shipped : fileOrName;
  return toLayer(readParsed(file, (text): unknown => parse(text)) ?? {}, file, dirname(file));
}

export function resolveConfig(...layers: Layer[]): Config {
  const nested: Record<string, unknown> = {};
  for (const [key, value] of layers.flatMap((layer) => [...layer])) {
    const names = key.split('.');
    const section = names.slice(0, -1).reduce((outer, name) => (outer[name] ??= {}) as typeof nested, nested);
    section[names.at(-1)!] = value;
  }
  return configSchema.parse(nested);
}

export function settingOf(config: Config, key: string): unknown {
  return key
    .split('.')
    .reduce<unknown>((section, name) => (section as Record<string, unknown>)[name], config);
}
