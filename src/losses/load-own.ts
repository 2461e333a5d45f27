// Code is loaded here alone, and only from the caller's `loss` option. A config holds a term's numbers and the digest of
// its code, never a path, so nothing that is stored can make code run.
import { hash } from 'node:crypto';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { quoted } from '../base/lists.js';
import { InputError, messageOf } from '../errors.js';
import { readParsed } from '../io/files.js';
import { isObject } from '../io/table/entry.js';
import { type Config, isTermWord } from '../run/config.js';
import { type Layer, resolveConfig, toLayer } from '../run/resolve-config.js';
import { LOSS_TERMS } from './losses.js';
import type { OwnLoss } from './own-loss.js';

interface LoadedLoss {
  term: OwnLoss;
  /** A digest, by which a resumed run, a rank or a sweep's arm knows that the code is the same. */
  code: string;
  defaults: Record<string, number>;
}

/** By name. */
export type LoadedLosses = ReadonlyMap<string, LoadedLoss>;

const digest = (source: string): string => hash('sha256', source.replaceAll('\r\n', '\n')).slice(0, 12);

async function importTerms(file: string): Promise<{ terms: unknown[]; code: string }> {
  const code = readParsed(file, digest);
  try {
    // Node keeps a module by its URL, and would not see an edit.
    const module = (await import(`${pathToFileURL(resolve(file)).href}?${code}`)) as { default?: unknown };
    return { terms: [module.default].flat(), code };
  } catch (error) {
    const advice = file.endsWith('.mjs') ? '' : ' Every Node loads JavaScript from a file that ends in .mjs.';
    throw new InputError(`${file} cannot be loaded: ${messageOf(error).replace(/\.?$/, '.')}${advice}`);
  }
}

function requireTerm(term: unknown, source: string): asserts term is OwnLoss {
  const refuse = (cause: string): InputError => new InputError(`${source}: ${cause}. See docs/losses.md.`);
  if (!isObject(term) || typeof term.value !== 'function')
    throw refuse("a loss term is an object with a name and a function value, and a module's default export");
  const { name, settings = {}, constants } = term;
  if (typeof name !== 'string' || !isTermWord(name))
    throw refuse(`its name is ${quoted(name)}, but must be in camel case, as in labelSmoothing`);
  if (LOSS_TERMS.some(([builtIn]) => builtIn === `${name}Loss`))
    throw refuse(`a built-in term is called ${name}, so choose another name`);
  if (!isObject(settings) || !Object.values(settings).every(Number.isFinite) || 'code' in settings)
    throw refuse('its settings must be numbers by name, as in { weight: 0.1 }, and none may be called code');
  if (constants !== undefined && typeof constants !== 'function')
    throw refuse("its constants must be a function of the labels' names");
}

/** Each of `given` is a term, or the path of a module whose default export is a term or a list of them. */
export async function loadLosses(given: readonly (string | OwnLoss)[] = []): Promise<LoadedLosses> {
  const losses = new Map<string, LoadedLoss>();
  for (const each of given) {
    const isFile = typeof each === 'string';
    const source = isFile ? each : 'loss';
    const { terms, code } = isFile ? await importTerms(each) : { terms: [each], code: undefined };
    for (const term of terms) {
      requireTerm(term, source);
      if (losses.has(term.name)) throw new InputError(`${source}: two loss terms are called ${term.name}.`);
      const defaults = { weight: 1, ...term.settings };
      toLayer({ loss: { terms: { [term.name]: defaults } } }, source);
      const functions = `${term.value.toString()}${term.constants?.toString()}`;
      losses.set(term.name, { term, defaults, code: code ?? digest(functions) });
    }
  }
  return losses;
}

/** `given` and the terms' digests; and, unless a stored run has them, the defaults of their settings. */
export function withLosses(given: Layer, losses: LoadedLosses, isResumed = false): Layer {
  const { terms } = resolveConfig(given).loss;
  const layer = new Map(given);
  for (const [name, { code, defaults }] of losses) {
    for (const [setting, value] of Object.entries({ ...(!isResumed && defaults), ...terms?.[name], code })) {
      // Last, so that an earlier `loss.terms: null` does not clear it.
      layer.delete(`loss.terms.${name}.${setting}`);
      layer.set(`loss.terms.${name}.${setting}`, value);
    }
  }
  return layer;
}

/** Refuses settings that no loaded term has. */
export function requireLoaded({ loss: { terms = {} } }: Config, losses: LoadedLosses): void {
  for (const [name, settings] of Object.entries(terms)) {
    const known = losses.get(name)?.defaults;
    if (!known) {
      const loaded = losses.size > 0 ? ` It gave only ${[...losses.keys()].join(', ')}.` : '';
      throw new InputError(
        `The settings have the loss term ${name}, but code is never loaded from a run or a config. ` +
          `Name its module with --loss.${loaded}`,
      );
    }
    const unknown = Object.keys(settings).find((key) => key !== 'code' && !Object.hasOwn(known, key));
    if (unknown !== undefined)
      throw new InputError(
        `loss.terms.${name}.${unknown} is not a setting. That term has ${Object.keys(known).join(', ')}.`,
      );
  }
}
