import { seededRandom } from '../../base/random.js';
import { bestBy } from '../../stats/summary.js';
import { finishing, type Search, type SearchEnd } from './if2.js';
import { combine, heightOf, type Likelihood } from './likelihood.js';
import type { ModelName, Problem, Values } from './model.js';
import { MODELS } from './models.js';
import type { JobPool } from './pool.js';
import { type Profile, profileOf, type ProfilePoint } from './profile.js';
import type { ParameterPlan, Settings } from './settings.js';
import type { CountSpread } from './simulate.js';

export interface SearchResult extends SearchEnd {
  /** From the starting values, from a random place in the box, or on from one of the best of those. */
  kind: 'local' | 'global' | 'finishing';
  start: Values;
}

export interface ModelFit extends Likelihood {
  model: ModelName;
  /** The estimates, with the parameters that were held. */
  parameters: Values;
  estimated: string[];
  start: Values;
  searches: SearchResult[];
  profiles: Profile[];
  /** Whether the last profile still found a clearly higher likelihood than the search before it. */
  isStillRising: boolean;
  /** For each period of the series, from the model's start and without the counts. */
  simulated: CountSpread[];
  /** For the periods after the series. */
  forecast: CountSpread[];
}

const LOCAL_SEARCHES = 2;
const FINISHED_SEARCHES = 2;
const SIMULATIONS = 1000;
/** A gain in log-likelihood that is no longer put down to Monte Carlo error. */
const CLEAR_GAIN = 0.5;

/** With each half of a profile as one. */
export const searchesIn = ({ free, profiled }: ParameterPlan, { searches }: Settings): number =>
  free.length === 0 ? 0 : LOCAL_SEARCHES + searches + FINISHED_SEARCHES + 2 * profiled.length;

/** The given values, and for the others a place in their ranges, from 0 to 1 on the log scale. */
function guess({ model, counts }: Problem, fix: Values, given: Values, place: () => number): Values {
  const known = [...counts].filter((count) => !Number.isNaN(count));
  const choose = (name: string, low: number, high: number): number =>
    given[name] ?? low * (high / low) ** place();
  return MODELS[model].guess(known, counts.length, choose, fix);
}

/** One model's fit, in stages whose jobs run side by side. */
class Fitting {
  constructor(
    private readonly problem: Problem,
    private readonly plan: ParameterPlan,
    private readonly settings: Settings,
    private readonly pool: JobPool,
  ) {}

  private seedFor(...parts: (string | number)[]): string {
    return [this.settings.seed, this.plan.model, ...parts].join('/');
  }

  private searchFrom(start: Values, ...purpose: (string | number)[]): Search {
    const { searchParticles: particles, iterations, stepSize, cooling } = this.settings;
    return {
      start,
      free: this.plan.free,
      particles,
      iterations,
      stepSize,
      cooling,
      seed: this.seedFor(...purpose),
    };
  }

  async searchAll(start: Values): Promise<SearchResult[]> {
    const { problem, plan, pool } = this;
    const run = (kind: SearchResult['kind'], starts: Values[]): Promise<SearchResult>[] =>
      starts.map(async (from, at) => {
        const search = this.searchFrom(from, kind, at);
        const found = await pool.run('search', problem, kind === 'finishing' ? finishing(search) : search);
        return { kind, start: from, ...found };
      });
    const held = Object.fromEntries(Object.entries(start).filter(([name]) => !plan.free.includes(name)));
    const random = seededRandom(this.seedFor('box'));
    const scattered = Array.from({ length: this.settings.searches }, () =>
      guess(problem, plan.fix, held, random),
    );
    const first = await Promise.all([
      ...run('local', new Array<Values>(LOCAL_SEARCHES).fill(start)),
      ...run('global', scattered),
    ]);
    const ranked = first
      .filter((found) => found.logLikelihood !== null)
      .sort((a, b) => heightOf(b) - heightOf(a));
    const best = ranked.slice(0, FINISHED_SEARCHES).map(({ values }) => values);
    return [...first, ...(await Promise.all(run('finishing', best)))];
  }

  profileAll(best: Omit<ProfilePoint, 'value'>, rivals: SearchEnd[], round: number): Promise<Profile[]> {
    const { values, logLikelihood, se } = best;
    return Promise.all(
      this.plan.profiled.map(async (parameter) => {
        const sides = ([-1, 1] as const).map((direction) => {
          const search = this.searchFrom(values, 'profile', round, parameter, direction);
          return this.pool.run('profileSide', this.problem, {
            parameter,
            direction,
            search,
            rivals,
            summit: heightOf(best),
          });
        });
        const points = [
          { value: values[parameter]!, logLikelihood, se, values },
          ...(await Promise.all(sides)).flat(),
        ];
        return profileOf(parameter, MODELS[this.plan.model].parameters[parameter]!, points);
      }),
    );
  }

  /** With fresh draws: the best of several noisy figures is too high. */
  async judge(values: Values): Promise<Likelihood & Pick<ModelFit, 'simulated' | 'forecast'>> {
    const { problem, pool } = this;
    const { particles, replicates, forecast: ahead } = this.settings;
    const runs = Array.from({ length: replicates }, (_, at) =>
      pool.run('filterOnce', problem, { values, particles, seed: this.seedFor('replicate', at) }),
    );
    const done = await Promise.all(runs);
    const likelihood = combine(done);
    const through = done.findIndex((run) => 'logLikelihood' in run);
    if (through < 0) return { ...likelihood, simulated: [], forecast: [] };
    const [simulated, forecast] = await Promise.all([
      pool.run('simulate', problem, {
        ...{ values, particles: SIMULATIONS, periods: problem.counts.length },
        ...{ isForecast: false, seed: this.seedFor('simulation') },
      }),
      // It repeats a filter that is known to get through.
      pool.run('simulate', problem, {
        ...{ values, particles, periods: ahead },
        ...{ isForecast: true, seed: this.seedFor('replicate', through) },
      }),
    ]);
    return { ...likelihood, simulated, forecast };
  }
}

export async function fitModel(
  problem: Problem,
  plan: ParameterPlan,
  settings: Settings,
  pool: JobPool,
): Promise<ModelFit> {
  const fitting = new Fitting(problem, plan, settings, pool);
  const start = guess(problem, plan.fix, { ...plan.fix, ...plan.start }, () => 0.5);
  const searches = plan.free.length > 0 ? await fitting.searchAll(start) : [];
  const fit = { model: plan.model, estimated: plan.free, start, searches };
  const found = bestBy(searches, heightOf);
  if (found?.logLikelihood === null) {
    const failedAt = Math.max(...searches.map((search) => search.failedAt!));
    const nothing = {
      logLikelihood: null,
      se: null,
      replicates: [],
      profiles: [],
      simulated: [],
      forecast: [],
    };
    return { ...fit, ...nothing, parameters: start, isStillRising: false, failedAt };
  }

  let best: Omit<ProfilePoint, 'value'> | undefined = found;
  let profiles: Profile[] = [];
  let isStillRising = true;
  // A profile can come upon a higher summit, and is then drawn again around that.
  for (let round = 0; round < 2 && isStillRising; round++) {
    profiles = best ? await fitting.profileAll(best, searches, round) : [];
    const rival = bestBy(
      profiles.flatMap(({ points }) => points),
      heightOf,
    );
    isStillRising = rival !== undefined && heightOf(rival) > heightOf(best!) + CLEAR_GAIN;
    if (isStillRising) best = rival;
  }
  const parameters = best?.values ?? start;
  return { ...fit, parameters, profiles, isStillRising, ...(await fitting.judge(parameters)) };
}
