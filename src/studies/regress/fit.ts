import { InputError } from '../../errors.js';
import { differencesOf, type SampleFit } from '../../stats/difference.js';
import { fitJackknife, type JackknifeFit } from '../../stats/jackknife.js';
import { type Design, influencesOf, type LinearFit, solveLeastSquares } from '../../stats/least-squares.js';
import { gather } from '../../stats/vectors.js';
import { winsorized } from '../../stats/winsorize.js';
import type { VCOVS } from '../choices.js';
import type { Dropped } from '../dropped.js';
import { combinedGroups, Evaluator } from './evaluate.js';
import { type Formula, groupingsOf, parseFormula } from './formula.js';
import type { Frame } from './frame.js';
import { keepHalvable, requireTimeline, type Timeline } from './halves.js';
import { groupingWords, type Labels, wordsOf } from './labels.js';
import { Sample, type Subsample } from './sample.js';
import { columnsIn, type Expression, isExpression, nameOf, parseExpression, within } from './syntax.js';
import { columnsOf, multiplicandsOf } from './terms.js';
import type { Variable } from './variable.js';

export interface ModelOptions {
  /** One or two columns, or groupings such as `industry^year`. */
  cluster?: string | readonly string[];
  /** Without clusters; `iid` by default. */
  vcov?: (typeof VCOVS)[number];
  /** A condition such as `st == 0 & industry != "J"`. Lags, means and scales still see the other rows. */
  filter?: string;
  subsample?: Subsample;
  /**
   * Corrects by the half-panel jackknife for the bias that firm effects give a regressor that reacts to earlier
   * outcomes. The errors are then clustered by firm by default.
   */
  jackknife?: boolean;
  /** The share, such as 0.01, by which each continuous variable is drawn in at each end, over the model's usable rows. */
  winsorize?: number;
  labels?: Labels;
}

export interface Fit extends LinearFit, Partial<Pick<JackknifeFit, 'jackknife'>> {
  formula: string;
  observations: number;
  vcov: 'iid' | 'robust' | 'clustered';
  /** The number of groups in each. */
  clusters: Record<string, number>;
  fixedEffects: Record<string, number>;
  dropped: Dropped;
  /** The condition that its rows meet, such as `size ≤ 21.4`. */
  subsample?: string;
  /** What a lag of one is, such as `1 year`, if the model has any. */
  lagStep?: string;
  winsorize?: number;
  /** The words for its outcome, coefficients, instruments, effects and clusters, by their names. */
  labels: Labels;
  /** On a moderator's high side: each coefficient less the low side's. */
  differences?: LinearFit['coefficients'];
}

interface Model extends Formula {
  source: string;
  clusters: Expression[];
  filter?: Expression;
  moderator?: Expression;
}

const contextOf = (formula: string): string => `in "${formula.trim().replace(/\s+/g, ' ')}"`;

function parseModel(formula: string, options: ModelOptions): Model {
  const { vcov, filter, subsample, jackknife, winsorize = 0 } = options;
  if (!(winsorize >= 0 && winsorize < 0.5))
    throw new InputError(`--winsorize ${winsorize}: give a share under 0.5. 0.01 draws in 1% at each end.`);
  const given = [options.cluster ?? []].flat();
  const cluster = jackknife && given.length === 0 ? ['firm'] : given;
  const parsed = (source?: string): Expression | undefined =>
    source === undefined ? undefined : within(contextOf(source), () => parseExpression(source));
  const column = (source: string): Expression =>
    isExpression(source) ? parsed(source)! : { kind: 'name', text: source.trim() };
  const clusters = cluster.flatMap((source) => groupingsOf(column(source.replace(/^\s*~/, ''))));
  if (clusters.length > 2)
    throw new InputError(`errors are clustered in one or two ways, not ${clusters.length}.`);
  if (jackknife && vcov)
    throw new InputError('with --jackknife the errors are clustered, by firm by default. Leave --vcov out.');
  if (clusters.length > 0 && vcov === 'iid') throw new InputError('give --cluster or --vcov iid, not both.');
  return {
    ...within(contextOf(formula), () => parseFormula(formula)),
    source: formula,
    clusters,
    filter: parsed(filter),
    moderator: subsample && column(subsample.moderator),
  };
}

/** The columns that a model reads, to ask `readFrame` for. Bad syntax is refused here, before any file is read. */
export function columnsNeeded(formula: string, options: ModelOptions = {}): string[] {
  const { outcomes, regressors, endogenous, instruments, effects, clusters, filter, moderator } = parseModel(
    formula,
    options,
  );
  const nodes = [
    outcomes,
    regressors,
    endogenous,
    instruments,
    effects,
    clusters,
    filter ?? [],
    moderator ?? [],
  ];
  return [...new Set(nodes.flat(2).flatMap(columnsIn))];
}

/** A model that is ready to fit. */
export interface PreparedModel {
  design: Design;
  /** The frame's row for each of the design's. */
  rows: Int32Array;
  /** The factors of each way to cluster, over all of the frame's rows. */
  clusters: Variable[][];
  facts: Omit<Fit, keyof LinearFit>;
  /** With the jackknife. */
  timeline?: Timeline;
}

function prepareOutcome(
  frame: Frame,
  model: Model,
  node: Expression,
  options: ModelOptions,
  required: Variable[] = [],
): PreparedModel {
  if (options.jackknife) requireTimeline(frame);
  const evaluator = new Evaluator(frame);
  const { winsorize, labels } = options;
  let outcome = evaluator.numbers(node);
  const hasConstant = model.intercept || model.effects.length > 0;
  const terms = [model.regressors, model.endogenous, model.instruments].map((own) =>
    multiplicandsOf([...new Set([...model.regressors, ...own])], hasConstant, evaluator).slice(
      own === model.regressors ? 0 : model.regressors.length,
    ),
  );
  const [effects, clusters] = [model.effects, model.clusters].map((nodes) =>
    nodes.map((own) => evaluator.crossed(own)),
  );

  const sample = new Sample(frame.length);
  for (const variable of [...required, outcome]) sample.require(variable);
  if (model.filter) {
    const condition = evaluator.numbers(model.filter);
    sample.require(condition);
    sample.drop((row) => condition.values[row] === 0 && 'filtered out');
  }
  for (const variable of [
    ...terms.flat(2).map(({ variable }) => variable),
    ...effects!.flat(),
    ...clusters!.flat(),
  ])
    sample.require(variable);
  if (winsorize) {
    // Before any split, so that both sides have the same limits.
    const drawnIn = (own: Variable): Variable =>
      own.levels
        ? own
        : { ...own, values: winsorized(own.values, winsorize, gather(own.values, sample.rows)) };
    outcome = drawnIn(outcome);
    for (const multiplicand of terms.flat(2)) multiplicand.variable = drawnIn(multiplicand.variable);
  }
  const subsample =
    model.moderator && sample.keepSide(evaluator.numbers(model.moderator), options.subsample!);
  const timeline = options.jackknife ? keepHalvable(frame, sample, effects!) : undefined;
  sample.dropSingletons(effects!);

  const [effectGroups, clusterGroups] = [effects!, clusters!].map((own) =>
    own.map((factors) => sample.groups(factors)),
  );
  const single = model.clusters.find((_, at) => clusterGroups![at]!.count < 2);
  if (single)
    throw new InputError(
      `${nameOf(single)} has a single cluster in the sample. Cluster by another column, or use --vcov robust.`,
    );
  const [regressors = [], endogenous = [], instruments = []] = terms.map((own) =>
    columnsOf(own, sample.rows, labels),
  );
  const names = [nameOf(node), ...[...regressors, ...endogenous].map(({ name }) => name)];
  const repeated = names.find((name, at) => names.indexOf(name) < at);
  if (repeated !== undefined)
    throw new InputError(
      `${repeated} stands twice among the outcome and the regressors. Remove or rename one.`,
    );

  const vcov = model.clusters.length > 0 ? 'clustered' : (options.vcov ?? 'iid');
  const design: Design = {
    outcome: { name: nameOf(node), values: gather(outcome.values, sample.rows) },
    regressors,
    endogenous,
    instruments,
    intercept: model.intercept,
    effects: effectGroups,
    errors: vcov === 'clustered' ? clusterGroups : vcov,
  };
  const sizes = (nodes: Expression[], groups: { count: number }[]): Record<string, number> =>
    Object.fromEntries(nodes.map((own, at) => [nameOf(own), groups[at]!.count]));
  const facts: PreparedModel['facts'] = {
    formula: model.source,
    observations: sample.rows.length,
    vcov,
    clusters: sizes(model.clusters, clusterGroups!),
    fixedEffects: sizes(model.effects, effectGroups!),
    dropped: sample.dropped,
    subsample,
    lagStep: evaluator.step,
    winsorize,
    labels: Object.fromEntries([
      ...[...model.effects, ...model.clusters].map(
        (own) => [nameOf(own), groupingWords(own, labels)] as const,
      ),
      ...[...regressors, ...endogenous, ...instruments].map(({ name, label }) => [name, label] as const),
      [nameOf(node), wordsOf(node, labels)],
    ]),
  };
  return { design, rows: sample.rows, clusters: clusters!, facts, timeline };
}

/** For a study that adds regressors of its own. Rows that lack a `required` variable are dropped first. */
export function prepareFormula(
  frame: Frame,
  formula: string,
  options: ModelOptions,
  required: Variable[],
): PreparedModel[] {
  const model = parseModel(formula, options);
  return model.outcomes.map((outcome) =>
    within(contextOf(formula), () => prepareOutcome(frame, model, outcome, options, required)),
  );
}

interface Estimated extends Omit<SampleFit, 'influences'>, Pick<PreparedModel, 'rows' | 'clusters'> {
  fit: Fit;
  influences: () => SampleFit['influences'];
}

function estimate(frame: Frame, model: Model, outcome: Expression, options: ModelOptions): Estimated {
  const { subsample } = options;
  const context =
    contextOf(model.source) + (subsample ? `, for ${subsample.side} ${subsample.moderator}` : '');
  return within(context, () => {
    const { design, facts, timeline, rows, clusters } = prepareOutcome(frame, model, outcome, options);
    const solved = timeline
      ? fitJackknife(design, timeline.firms, timeline.periods)
      : solveLeastSquares(design);
    const influences = (): SampleFit['influences'] =>
      'influences' in solved ? solved.influences : influencesOf(solved);
    return { fit: { ...solved.fit, ...facts }, effects: design.effects!, rows, clusters, influences };
  });
}

/** A fit for each of the formula's outcomes, each on all the rows that it can use. */
export function fitFormula(frame: Frame, formula: string, options: ModelOptions = {}): Fit[] {
  const model = parseModel(formula, options);
  return model.outcomes.map((outcome) => estimate(frame, model, outcome, options).fit);
}

/** For each outcome, a fit on the moderator's low rows, and then one on its high rows that has the `differences`. */
export function fitSides(
  frame: Frame,
  formula: string,
  split: Omit<Subsample, 'side'>,
  options: ModelOptions,
): Fit[] {
  const optionsOf = (side: Subsample['side']): ModelOptions => ({
    ...options,
    subsample: { ...split, side },
  });
  const model = parseModel(formula, optionsOf('low'));
  return model.outcomes.flatMap((outcome) => {
    const low = estimate(frame, model, outcome, optionsOf('low'));
    const high = estimate(frame, model, outcome, optionsOf('high'));
    const rows = [...low.rows, ...high.rows];
    const clusters = low.clusters.map((factors) =>
      combinedGroups(factors.map(({ values }) => gather(values, rows))),
    );
    const sideOf = (own: Estimated): SampleFit => ({ ...own, influences: own.influences() });
    return [low.fit, { ...high.fit, differences: differencesOf(sideOf(low), sideOf(high), clusters) }];
  });
}
