import { inspect } from 'node:util';
import { closest } from 'fastest-levenshtein';
import { InputError, withFullDiskWorded } from '../errors.js';
import { settingCalled } from '../run/resolve-config.js';
import { isPlain, type Loosened, type Rule } from './rules.js';

type Callable = (...args: never[]) => unknown;

interface AnyRule {
  expected: string;
  accepts: (value: unknown) => boolean;
  need: string;
}
type Rules = Record<string, AnyRule>;

/** A function's options are its last argument. */
type OptionsOf<Work extends Callable> =
  Required<Parameters<Work>> extends [...unknown[], infer Last] ? NonNullable<Last> : never;

type RulesFor<Options> = {
  [Name in keyof Options]-?: Rule<
    Loosened<NonNullable<Options[Name]>>,
    undefined extends Options[Name] ? 'optional' : 'required'
  >;
};

/** The compiler refuses rules that lack an option, add one, or give one another type. */
type Exactly<Given, Options> = Given & RulesFor<Options> & Record<Exclude<keyof Given, keyof Options>, never>;

export function requireValue(
  caller: string,
  name: string,
  { expected, accepts, need }: AnyRule,
  value: unknown,
): void {
  if (value === undefined && need === 'required')
    throw new InputError(`${caller}: ${name} is missing. Give ${expected}.`);
  if (value === undefined || accepts(value)) return;
  const shown = inspect(value, {
    depth: 1,
    maxArrayLength: 4,
    maxStringLength: 60,
    breakLength: Infinity,
    compact: true,
  });
  throw new InputError(`${caller}: ${name} cannot be ${shown}. Give ${expected}.`);
}

function suggestion(name: string, rules: Rules): string {
  const names = Object.keys(rules);
  const bare = (spelling: string): string => spelling.toLowerCase().replace(/[_-]/g, '');
  const respelt = names.find((known) => bare(known) === bare(name));
  const setting = !respelt && 'set' in rules && settingCalled(name);
  return setting ? `set: { '${setting}': … }` : (respelt ?? closest(name, names));
}

function requireOptions(caller: string, rules: Rules, options: unknown = {}): void {
  requireValue(caller, 'options', { expected: 'an object', accepts: isPlain, need: 'optional' }, options);
  const given = options as Record<string, unknown>;
  const unknown = Object.keys(given).find((name) => !Object.hasOwn(rules, name) && given[name] !== undefined);
  if (unknown !== undefined)
    throw new InputError(
      `${caller}: ${unknown} is not an option. Did you mean ${suggestion(unknown, rules)}?`,
    );
  for (const [name, rule] of Object.entries(rules)) requireValue(caller, name, rule, given[name]);
}

function requireArguments(caller: string, rules: Rules, args: unknown[]): void {
  for (const [place, [name, rule]] of Object.entries(rules).entries())
    requireValue(caller, name, { ...rule, need: 'required' }, args[place]);
}

/** It fails as `work` does: by a rejection if that is `async`, and otherwise at once. */
function guarded<Work extends Callable>(work: Work, check: (args: unknown[]) => void): Work {
  function call(...args: never[]): unknown {
    check(args);
    return work(...args);
  }
  async function callAsync(...args: never[]): Promise<unknown> {
    try {
      return await call(...args);
    } catch (error) {
      throw withFullDiskWorded(error);
    }
  }
  const wrapper = work.constructor === callAsync.constructor ? callAsync : call;
  return Object.defineProperty(wrapper, 'name', { value: work.name }) as Work;
}

/** `work`, for callers that no type checker has checked. `leading` has the arguments before the options, in order. */
export function checked<Work extends Callable, Given extends Rules>(
  work: Work,
  options: Exactly<Given, OptionsOf<Work>>,
  leading: Rules = {},
): Work {
  return guarded(work, (args) => {
    requireArguments(work.name, leading, args);
    requireOptions(work.name, options, args[Object.keys(leading).length]);
  });
}

/** Likewise, for a function without options. */
export function checkedArguments<Work extends Callable>(work: Work, rules: Rules): Work {
  return guarded(work, (args) => requireArguments(work.name, rules, args));
}
