import { setImmediate } from 'node:timers/promises';
import { type Random, seededRandom } from '../../base/random.js';
import type { Observed } from '../../events.js';
import { effectParameters } from '../../stats/covariance.js';
import { type Groups, groupsOf } from '../../stats/groups.js';
import { fitLeastSquares, type NamedColumn } from '../../stats/least-squares.js';
import { SIDES } from '../choices.js';
import type { Fit } from '../regress/fit.js';
import { mergeAtRandom, type MergedEffect } from './merging.js';
import type { BaseModel } from './outcomes.js';
import { type SelectedShares, selectShares, settingOf } from './selection.js';
import type { ContextsSettings } from './settings.js';
import { type Counts, shareLabel, shareName, sharesWithin, type Tallies, totalAt } from './shares.js';

/** What one assignment of the clauses to contexts gives. */
export interface Yield {
  selected: number;
  /** Of those, how many the post-LASSO OLS finds above and below zero at 5%. */
  above: number;
  below: number;
  heldOutR2: number;
}

export interface Effects {
  /** On the document's whole negative and positive shares. */
  documentLevel: Fit;
  lasso: Pick<SelectedShares, 'penalty' | 'coefficients'>;
  /** Each is null if the LASSO selects nothing, or if the documents are too few for so many shares. */
  postLasso: Fit | null;
  doubleLasso: Fit | null;
  /** The first check: the real contexts, and each draw of random ones. */
  assignment: { real: Yield; random: Yield[] };
  /** The second check. */
  merged: MergedEffect[];
}

const LEVEL = 0.05;

/** Each document keeps its clauses and their sentiment, and each clause gets any context with equal chance. */
function reassigned(tallies: Tallies, random: Random): Tallies {
  const empty = (): Int32Array[] => tallies.all.map(({ length }) => new Int32Array(length));
  const drawn: Tallies = { all: empty(), negative: empty(), positive: empty() };
  for (const document of tallies.all[0]!.keys()) {
    const [negative, positive, all] = [tallies.negative, tallies.positive, tallies.all].map((columns) =>
      totalAt(columns, document),
    ) as [number, number, number];
    for (let clause = 0; clause < all; clause++) {
      const context = Math.floor(random() * drawn.all.length);
      drawn.all[context]![document]!++;
      if (clause < negative + positive)
        drawn[clause < negative ? 'negative' : 'positive'][context]![document]!++;
    }
  }
  return drawn;
}

/** A document of no known firm is a group of its own. */
function firmsOf(counts: Counts, documents: Int32Array): Groups {
  const codes = new Map(counts.documents.map(({ firm }, at) => [firm, at]));
  codes.delete(undefined);
  return groupsOf(documents.map((at) => codes.get(counts.documents[at]!.firm) ?? at));
}

export async function estimateEffects(
  counts: Counts,
  { design, facts, documents }: BaseModel,
  { seed, draws }: Pick<ContextsSettings, 'seed' | 'draws'>,
  { onEvent }: Observed = {},
): Promise<Effects> {
  const setting = settingOf(design, seed, firmsOf(counts, documents));
  const inSample = (columns: Int32Array[]): Int32Array[] =>
    columns.map((column) => documents.map((document) => column[document]!));
  const tallies = {
    all: inSample(counts.all),
    negative: inSample(counts.negative),
    positive: inSample(counts.positive),
  };
  const sharesOf = (of: Tallies): NamedColumn[] =>
    SIDES.flatMap((side) =>
      of[side].map((column, context) => ({
        name: shareName(side, context),
        values: sharesWithin(column, of.all[context]!),
      })),
    );
  // The controls come first, so that it is a share that is left out as collinear.
  const fitWith = (columns: NamedColumn[]): Fit => ({
    ...fitLeastSquares({ ...design, regressors: [...design.regressors, ...columns] }),
    ...facts,
    labels: { ...facts.labels, ...Object.fromEntries(columns.map(({ name }) => [name, shareLabel(name)])) },
  });
  const room = documents.length - design.regressors.length - (effectParameters(design.effects ?? []) || 1);
  const refit = (columns: NamedColumn[]): Fit | null =>
    columns.length > 0 && columns.length < room ? fitWith(columns) : null;

  function yieldOf({ selected, heldOutR2 }: SelectedShares, fit = refit(selected)): Yield {
    const found = selected.flatMap(({ name }) => fit?.coefficients[name] ?? []).filter(({ p }) => p < LEVEL);
    const above = found.filter(({ estimate }) => estimate > 0).length;
    return { selected: selected.length, above, below: found.length - above, heldOutR2 };
  }

  const documentLevel = fitWith(
    SIDES.map((side) => ({
      name: side,
      values: Float64Array.from(documents, (at) => totalAt(counts[side], at) / counts.documents[at]!.clauses),
    })),
  );
  const shares = sharesOf(tallies);
  const selection = selectShares(setting, shares);
  const { penalty, coefficients, selected } = selection;
  const postLasso = refit(selected);
  const doubleLasso = refit([...selected, ...selection.confounders()]);

  const random: Yield[] = [];
  while (random.length < draws) {
    await setImmediate();
    const drawn = reassigned(tallies, seededRandom(seed, 'assignment', random.length));
    const done = random.push(yieldOf(selectShares(setting, sharesOf(drawn))));
    onEvent?.({ type: 'progress', task: 'Random contexts', done, total: draws, unit: 'draws' });
  }
  return {
    documentLevel,
    lasso: { penalty, coefficients },
    postLasso,
    doubleLasso,
    assignment: { real: yieldOf(selection, postLasso), random },
    merged: mergeAtRandom(setting, tallies, seed),
  };
}
