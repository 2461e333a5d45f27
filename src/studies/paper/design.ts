import { INDEX_COLUMNS } from '../news/aggregate.js';
import { columnsNeeded } from '../regress/fit.js';
import type { Frame } from '../regress/frame.js';
import { inFormula } from '../regress/syntax.js';
import type { PaperConfig } from './config.js';

/** The user's part of the regressions, each as it stands in a formula. */
export interface Design {
  controls: string[];
  /** The groupings within which the other firms' mean index is an instrument. */
  instruments: string[];
  moderators: string[];
  rating: boolean;
  filter?: string;
  cluster: string[];
}

/** The columns that are taken where the data has them, unless the config lists its own. */
export const USUAL = {
  controls: ['size', 'leverage', 'lev', 'roa'],
  instruments: ['industry', 'sector', 'province'],
  moderators: ['insider_sales', 'kv', 'analyst_coverage', 'institutional_holdings', 'investor_sentiment'],
};

/** A name with spaces needs no backquotes where it stands alone. */
const asTerm = (written: string): string => (/[`(+*/^]/.test(written) ? written : inFormula(written));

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

/** A column that the config names and the data lacks is an error; a usual one is just left out. */
export function designFor(config: PaperConfig, frame: Frame): Design {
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
  };
}
