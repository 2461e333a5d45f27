import { finishing, type Search, type SearchEnd, search } from './if2.js';
import { heightOf } from './likelihood.js';
import type { Parameter, Problem, Values } from './model.js';
import { fromScale, MODELS, toScale } from './models.js';

export interface ProfilePoint {
  value: number;
  /** Null where every particle failed. */
  logLikelihood: number | null;
  se: number | null;
  /** The best parameters with that value. */
  values: Values;
}

export interface Profile {
  parameter: string;
  /** In the order of their values. */
  points: ProfilePoint[];
  /** The log-likelihood at the interval's ends. */
  cutoff: number;
  /** The 95% interval. An end is null where the profile is still above the cutoff at its last point. */
  low: number | null;
  high: number | null;
}

interface Side {
  parameter: string;
  direction: -1 | 1;
  /** From the estimate. */
  search: Search;
  /** The estimate's log-likelihood. */
  summit: number;
  /** Where the other searches ended. The walk crosses any valley before one that is as good. */
  rivals: Pick<SearchEnd, 'values' | 'logLikelihood'>[];
}

/** Half of χ²'s 95% point, with one degree of freedom. */
const DROP = 1.9207294103470618;
/** On the scale of the search, out to a factor of 20. */
const DISTANCES = [0.03, 0.1, 0.2, 0.4, 0.7, 1.1, 1.6, 2.2, 3];
const MOST_TRIES = 4;

/** Walks away from the estimate until well below the cutoff. Each point's search starts from the last one's end. */
export function profileSide(problem: Problem, side: Side): ProfilePoint[] {
  const { parameter, direction, search: base, rivals } = side;
  const described = MODELS[problem.model].parameters[parameter]!;
  const centre = toScale(described, base.start[parameter]!);
  const distanceOf = (values: Values): number =>
    direction * (toScale(described, values[parameter]!) - centre);
  const free = base.free.filter((name) => name !== parameter);
  const particles = Math.ceil(base.particles / 2);
  const points: ProfilePoint[] = [];
  let { summit } = side;

  function visit(distance: number, near: Values): ProfilePoint {
    const value = fromScale(described, centre + direction * distance);
    const from = (values: Values, attempt: number): SearchEnd => {
      const [start, seed] = [{ ...values, [parameter]: value }, `${base.seed}/${distance}/${attempt}`];
      return search(problem, finishing({ ...base, free, particles, start, seed }));
    };
    let best = from(near, 0);
    // An unfinished search would close the interval too soon, so a low point is tried until it stops rising.
    for (let attempt = 1, gain = Infinity; attempt < MOST_TRIES && gain > 0.2; attempt++) {
      if (heightOf(best) > summit - DROP / 2) break;
      const next = from(best.values, attempt);
      gain = heightOf(next) - heightOf(best);
      if (gain > 0) best = next;
    }
    summit = Math.max(summit, heightOf(best));
    points.push({ value, logLikelihood: best.logLikelihood, se: best.se, values: best.values });
    return points.at(-1)!;
  }

  const isInside = (found: Side['rivals'][number]): boolean => heightOf(found) >= summit - DROP;
  for (const distance of DISTANCES) {
    const point = visit(distance, points.at(-1)?.values ?? base.start);
    const isLast = !rivals.some((rival) => isInside(rival) && distanceOf(rival.values) > distance);
    if (isLast && heightOf(point) < summit - 2 * DROP) break;
  }
  // The step that crosses the cutoff can be long, so it is halved.
  const last = points.findLastIndex(isInside);
  const [inner, outer] = [points[last], points[last + 1]];
  if (inner && outer) visit((distanceOf(inner.values) + distanceOf(outer.values)) / 2, inner.values);
  return points;
}

/**
 * The interval reaches past the outermost points above the cutoff. Its ends are interpolated in the square root of
 * the drop, as R's `confint` does, which is exact for a quadratic profile.
 */
export function profileOf(parameter: string, described: Parameter, unsorted: ProfilePoint[]): Profile {
  const points = unsorted.toSorted((a, b) => a.value - b.value);
  const summit = Math.max(...points.map(heightOf));
  const isInside = (point: ProfilePoint): boolean => heightOf(point) >= summit - DROP;
  function end(at: number, direction: number): number | null {
    const [inner, outer] = [points[at]!, points[at + direction]];
    if (!outer) return null;
    if (outer.logLikelihood === null) return outer.value;
    const [near, far] = [Math.sqrt(summit - heightOf(inner)), Math.sqrt(summit - outer.logLikelihood)];
    const [from, to] = [toScale(described, inner.value), toScale(described, outer.value)];
    return fromScale(described, from + ((to - from) * (Math.sqrt(DROP) - near)) / (far - near));
  }
  const [low, high] = [end(points.findIndex(isInside), -1), end(points.findLastIndex(isInside), 1)];
  return { parameter, points, cutoff: summit - DROP, low, high };
}
