import { counted } from '../../base/counted.js';
import { groupBy } from '../../base/group-by.js';
import { seededRandom } from '../../base/random.js';
import { InputError } from '../../errors.js';
import type { Observed } from '../../events.js';
import type { Embedder } from '../../infer/embed.js';
import { type Points, rowOf } from '../../stats/points.js';
import { bestBy } from '../../stats/summary.js';
import { CLAUSES_AT_ONCE, type Corpus } from './collect.js';
import { type Multiplier, pointsAt } from './numerics/distances.js';
import { type Gap, gapStatistic } from './numerics/gap.js';
import { kMeansOn } from './numerics/kmeans.js';
import type { FitSettings } from './settings.js';

/** A context, from 0, and the squared distance from its centre. */
export type Placement = [context: number, distance: number];

interface Centres {
  /** The largest context first. */
  centres: Points;
  gap: Gap | null;
  sampled: number;
  /** Of the sample's masked clauses, which need not be embedded again. */
  placements: Map<string, Placement>;
}

export interface Tools extends Observed {
  multiplier: Multiplier;
  embedder: Embedder;
  mask: (clause: string) => string;
}

/** Each clause has the same chance, so one that is repeated weighs more. */
export async function sampleOf({ clauses, count }: Corpus, size: number, seed: number): Promise<string[]> {
  const random = seededRandom(seed, 'sample');
  const sample: string[] = [];
  let left = count;
  for await (const batch of clauses.batches())
    for (const [, , text] of batch) if (random() * left-- < size - sample.length) sample.push(text);
  return sample;
}

async function embedSample(
  sample: string[],
  distinct: string[],
  { embedder, onEvent }: Tools,
): Promise<Points> {
  const { width } = embedder;
  const values = new Float32Array(sample.length * width);
  const rows = groupBy(sample.keys(), (row) => sample[row]!);
  for (let first = 0; first < distinct.length; first += CLAUSES_AT_ONCE) {
    const texts = distinct.slice(first, first + CLAUSES_AT_ONCE);
    const embedded = await embedder.embed(texts);
    texts.forEach((text, at) =>
      rows.get(text)!.forEach((row) => values.set(rowOf(embedded, at), row * width)),
    );
    const progress = { done: first + texts.length, total: distinct.length, unit: 'clauses' };
    onEvent?.({ type: 'progress', task: 'Embedding the sample', ...progress });
  }
  return { values, width };
}

async function searchK(points: Points, distinct: number, settings: FitSettings, tools: Tools): Promise<Gap> {
  const { minK: lowest, maxK, references, seed } = settings;
  // Nearer to a context for each clause, the inertia falls to nothing and the gap means nothing.
  const highest = Math.max(lowest, Math.min(maxK, Math.floor(distinct / 4)));
  const report = (done: number, total = highest + 2): void =>
    tools.onEvent?.({ type: 'progress', task: 'Gap statistic', done, total, unit: 'contexts' });
  const gap = await gapStatistic(tools.multiplier, points, {
    lowest,
    highest,
    references,
    seed,
    onProgress: report,
  });
  const last = gap.curve.at(-1)!.k;
  if (last < highest + 2) report(last, last);
  return gap;
}

/** Where none qualifies, the k of the largest gap among those that were asked for. */
const kOf = ({ k, curve }: Gap): number => k ?? bestBy(curve.slice(0, -2), ({ gap }) => gap)!.k;

export async function fitCentres(corpus: Corpus, settings: FitSettings, tools: Tools): Promise<Centres> {
  const sample = (await sampleOf(corpus, settings.sample, settings.seed)).map(tools.mask);
  const distinct = [...new Set(sample)];
  const needed = settings.k ?? 4 * settings.minK;
  if (distinct.length < needed) {
    const [aim, fix] = settings.k
      ? [`${settings.k} contexts`, 'a smaller --k']
      : ['the gap statistic', '--k'];
    throw new InputError(
      `The sample has ${counted(distinct.length, 'different clause')} after masking, too few for ${aim}. Give more text or ${fix}.`,
    );
  }
  const points = await embedSample(sample, distinct, tools);
  const gap = settings.k ? null : await searchK(points, distinct.length, settings, tools);
  const { centres, labels, distances } = kMeansOn(
    tools.multiplier,
    points,
    settings.seed,
  )(settings.k ?? kOf(gap!));

  // A centre that no clause is nearest to is no context.
  const bySize = [...groupBy(labels, (label) => label)].sort(([, a], [, b]) => b.length - a.length);
  const order = bySize.map(([label]) => label);
  const placements = new Map<string, Placement>(
    sample.map((text, row) => [text, [order.indexOf(labels[row]!), distances[row]!]]),
  );
  return { centres: pointsAt(centres, order), gap, sampled: sample.length, placements };
}
