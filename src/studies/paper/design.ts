import { INDEX_COLUMNS } from '../news/aggregate.js';
import { Evaluator } from '../regress/evaluate.js';
import { columnsNeeded, fitFormula, type ModelOptions } from '../regress/fit.js';
import type { Frame } from '../regress/frame.js';
import type { Labels } from '../regress/labels.js';
import { inFormula, isExpression, parseExpression } from '../regress/syntax.js';
import type { PaperConfig } from './config.js';

/** The user's part of the regressions, each as it stands in a formula. */
export interface PaperDesign {
  controls: string[];
  /** The groupings within which the other firms' mean index is an instrument. */
  instruments: string[];
  moderators: string[];
  rating: boolean;
  filter?: string;
  cluster: string[];
  winsorize?: number;
  labels?: Labels;
}

/** The columns that are taken where the data has them, unless the config lists its own. */
export const USUAL = {
  controls: ['size', 'leverage', 'lev', 'roa'],
  instruments: ['industry', 'sector', 'province'],
  moderators: ['insider_sales', 'kv', 'analyst_coverage', 'institutional_holdings', 'investor_sentiment'],
};

const asTerm = (written: string): string => (isExpression(written) ? written : inFormula(written));

/** The columns that these parts of a design read. Bad syntax is refused. */
export function columnsOfDesign(
  design: Partial<Pick<PaperConfig, keyof typeof USUAL | 'filter' | 'cluster'>>,
): string[] {
  const { controls = [], instruments = [], moderators = [], filter, cluster } = design;
  const terms = ['index', ...[controls, instruments, moderators].flat().map((term) => `I(${asTerm(term)})`)];
  return columnsNeeded(`index ~ ${terms.join(' + ')}`, { filter, cluster }).filter(
    (name) => name !== 'index',
  );
}

export function modelOptionsOf({ filter, cluster, winsorize }: PaperDesign): ModelOptions {
  return { filter, cluster, winsorize, vcov: cluster.length === 0 ? 'robust' : undefined };
}

/** Uses all of a design that needs no news, so that a bad cell, or firms that match no prices, cost no scoring. */
export function rehearse(design: PaperDesign, frame: Frame): void {
  const isKnown = (term: string): boolean =>
    columnsNeeded(`y ~ I(${term})`).every((name) => !INDEX_COLUMNS.includes(name) || frame.has(name));
  const evaluator = new Evaluator(frame);
  for (const term of design.moderators.filter(isKnown)) evaluator.variable(parseExpression(term), 'either');
  const terms = ['sigma', ...design.controls.filter(isKnown)].map((term) => `l(${term})`);
  const filter = design.filter && isKnown(design.filter) ? design.filter : undefined;
  fitFormula(frame, `ncskew ~ ${terms.join(' + ')} | firm + period`, modelOptionsOf({ ...design, filter }));
}

/** A column that the config names and the data lacks is an error; a usual one is just left out. */
export function designFor(config: PaperConfig, frame: Frame): PaperDesign {
  const absent = columnsOfDesign(config).find((name) => !frame.has(name) && !INDEX_COLUMNS.includes(name));
  if (absent !== undefined) throw frame.noColumn(absent);
  const hasValues = (name: string): boolean =>
    frame.has(name) && frame.variable(name, 'groups').values.some((value) => !Number.isNaN(value));
  const termsOf = (part: keyof typeof USUAL): string[] =>
    (config[part] ?? USUAL[part].filter(hasValues)).map(asTerm);
  return {
    controls: termsOf('controls'),
    instruments: termsOf('instruments'),
    moderators: termsOf('moderators'),
    rating: hasValues('rating'),
    filter: config.filter,
    cluster: config.cluster,
    winsorize: config.winsorize,
    labels: config.labels,
  };
}
