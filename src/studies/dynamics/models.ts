import { mapValues } from '../../base/map-values.js';
import type { CountModel, ModelName, Parameter, Swarm, Values } from './model.js';
import { RICKER } from './ricker.js';
import { SIR } from './sir.js';

export const MODELS: Record<ModelName, CountModel> = { sir: SIR, ricker: RICKER };

export const swarmOf = (values: Values, particles: number): Swarm =>
  mapValues(values, (value) => new Float64Array(particles).fill(value));

/** To and from the scale on which a parameter is searched. */
export const toScale = ({ isShare }: Parameter, value: number): number =>
  Math.log(isShare ? value / (1 - value) : value);
export const fromScale = ({ isShare, largest = Infinity }: Parameter, place: number): number =>
  isShare ? 1 / (1 + Math.exp(-place)) : Math.min(largest, Math.exp(place));
