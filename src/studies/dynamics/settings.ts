import { availableParallelism } from 'node:os';
import { quoted } from '../../base/lists.js';
import { InputError } from '../../errors.js';
import { PROCESSES } from '../choices.js';
import { numbersOf } from '../options.js';
import type { ModelName, Parameter, Values } from './model.js';
import { MODELS } from './models.js';
import { MOST_PARTICLES } from './weights.js';

export interface FitOptions {
  /** The hidden process of the one model to fit; both by default. */
  process?: ModelName;
  /** Parameters that keep these values. */
  fix?: Values;
  /** Where the local searches start, in place of values from the data. */
  start?: Values;
  /** No search: the likelihood and the forecast at `fix` and `start`. */
  filterOnly?: boolean;
  /** The parameters to profile, or false for none. By default SIR's mu and Ricker's r. */
  profile?: string[] | false;
  /** Of the reported likelihood and the forecast; 10,000 by default. */
  particles?: number;
  /** 10 by default. */
  replicates?: number;
  /** Global ones, beside two local ones; 8 by default. */
  searches?: number;
  /** 2,000 by default. */
  searchParticles?: number;
  /** 50 by default. */
  iterations?: number;
  /** Of the parameters' random walk, on the log or logit scale; 0.02 by default. */
  stepSize?: number;
  /** The share of the step that is left after 50 iterations; 0.5 by default. */
  cooling?: number;
  /** SIR's, in a period; 2 by default. */
  eulerSteps?: number;
  /** Periods ahead; 6 by default. */
  forecast?: number;
  seed?: number;
  /** By default the cores, up to 8. The result does not depend on it. */
  threads?: number;
}

const RANGES = {
  particles: [10_000, 2, MOST_PARTICLES],
  replicates: [10, 2, 1000],
  searches: [8, 0, 1000],
  searchParticles: [2000, 10, MOST_PARTICLES],
  iterations: [50, 1, 10_000],
  eulerSteps: [2, 1, 1000],
  forecast: [6, 0, 1000],
  seed: [0, 0, Number.MAX_SAFE_INTEGER],
  threads: [Math.min(8, availableParallelism()), 1, 256],
  stepSize: [0.02, 0.0001, 1],
  cooling: [0.5, 0.001, 1],
} as const;

export type Settings = Record<keyof typeof RANGES, number> & { filterOnly: boolean };

/** What the user has said of one model's parameters. */
export interface ParameterPlan {
  model: ModelName;
  fix: Values;
  start: Values;
  free: string[];
  profiled: string[];
}

export function settingsOf(options: FitOptions): Settings {
  return { ...numbersOf(options, RANGES), filterOnly: options.filterOnly ?? false };
}

/** A parameter that moves must start inside its range, which the search never leaves. */
function checkValue(flag: string, name: string, value: number, parameter: Parameter, moves: boolean): void {
  const { isShare, mayBeZero, largest = isShare ? 1 : 1e12 } = parameter;
  const [takesZero, takesLargest] = [mayBeZero && !moves, !(isShare && moves)];
  const range = `${takesZero ? 'from' : 'above'} 0 and ${takesLargest ? 'up to' : 'below'} ${largest}`;
  const fits = (takesZero ? value >= 0 : value > 0) && (takesLargest ? value <= largest : value < largest);
  if (!fits) throw new InputError(`${flag} ${name}=${value}: give a number ${range}.`);
  if (name === 'N' && !Number.isInteger(value))
    throw new InputError(`${flag} N=${value}: give a whole number.`);
}

export function plansOf({
  process: model,
  fix = {},
  start = {},
  profile,
  filterOnly,
}: FitOptions): ParameterPlan[] {
  const models = model ? [model] : PROCESSES;
  const namesOf = (of: ModelName): string[] => Object.keys(MODELS[of].parameters);
  const named = { '--fix': Object.keys(fix), '--start': Object.keys(start), '--profile': profile || [] };
  for (const [flag, names] of Object.entries(named)) {
    const unknown = names.find((name) => !models.flatMap(namesOf).includes(name));
    const known = models.map((of) => `${MODELS[of].title} has ${namesOf(of).join(', ')}.`).join(' ');
    if (unknown !== undefined)
      throw new InputError(`${flag}: there is no parameter ${quoted(unknown)}. ${known}`);
  }
  const twice = Object.keys(start).find((name) => name in fix);
  if (twice) throw new InputError(`${twice} is in both --fix and --start. Give it once.`);

  return models.map((of) => {
    const described = MODELS[of];
    const held = [...Object.keys(fix), ...described.unidentified(fix)];
    const free = filterOnly ? [] : namesOf(of).filter((name) => !held.includes(name));
    function own(flag: string, values: Values): Values {
      const entries = Object.entries(values).filter(([name]) => namesOf(of).includes(name));
      for (const [name, value] of entries)
        checkValue(flag, name, value, described.parameters[name]!, free.includes(name));
      return Object.fromEntries(entries);
    }
    const stuck = named['--profile'].find((name) => namesOf(of).includes(name) && !free.includes(name));
    if (stuck)
      throw new InputError(`--profile ${stuck}: it is not estimated in this run, so it has no profile.`);
    const asked = profile === undefined ? [described.profiled] : named['--profile'];
    const profiled = free.filter((name) => asked.includes(name));
    return { model: of, fix: own('--fix', fix), start: own('--start', start), free, profiled };
  });
}
