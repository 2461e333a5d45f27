import { amount, type AxisEncoding, type Figure } from '../../report/figure.js';
import { formatNumber, type Table, type TableCell } from '../../report/tables.js';
import type { Test } from '../../stats/instruments.js';
import { type Coefficient, INTERCEPT } from '../../stats/least-squares.js';
import type { Fit } from './fit.js';

interface ExhibitOptions {
  /** Of its files. */
  name?: string;
  caption?: string;
  /** For each fit, in place of its outcome and subsample. */
  headers?: string[];
  /** The coefficients to show, in order; all by default. */
  terms?: string[];
  /** Those whose difference between a moderator's sides is shown; all by default. */
  compared?: (term: string) => boolean;
}

const BLANK: TableCell = { value: '', text: '' };
const distinct = (names: string[]): string[] => [...new Set(names)];
const starsOf = (p: number): string => '*'.repeat([0.1, 0.05, 0.01].filter((level) => p < level).length);

/** Under this many, clustered errors tend to be too small (Cameron and Miller, 2015). */
const FEW_CLUSTERS = 30;

function labelIn(fits: Fit[], name: string): string {
  const labels = fits.find(({ labels }) => Object.hasOwn(labels, name))?.labels;
  return labels?.[name] ?? (name === INTERCEPT ? 'Constant' : name);
}

function headersOf(fits: Fit[], { headers }: ExhibitOptions): string[] {
  return fits.map(
    ({ outcome, subsample }, at) =>
      `(${at + 1}) ${headers?.[at] ?? labelIn(fits, outcome) + (subsample ? `, ${subsample}` : '')}`,
  );
}

/** What is instrumented comes first, and the intercept last. */
function termsOf(fits: Fit[]): string[] {
  const endogenous = fits.flatMap(({ iv }) => iv?.firstStages.map(({ outcome }) => outcome) ?? []);
  const names = distinct([...endogenous, ...fits.flatMap(({ coefficients }) => Object.keys(coefficients))]);
  return names.sort((a, b) => Number(a === INTERCEPT) - Number(b === INTERCEPT));
}

const coefficientIn = (coefficients: Fit['coefficients'] = {}, term: string): Coefficient | undefined =>
  Object.hasOwn(coefficients, term) ? coefficients[term] : undefined;

/** Three decimals, or as many as show two digits of the error. */
function estimateCells({ estimate, se, p }: Coefficient): [TableCell, TableCell] {
  const digits = Math.max(3, 1 - Math.floor(Math.log10(se || Math.abs(estimate) || 1)));
  const shown = (value: number): string =>
    digits > 7 && Number.isFinite(value) ? value.toExponential(2) : formatNumber(value, { digits });
  return [
    { value: estimate, text: shown(estimate) + starsOf(p) },
    { value: se, text: `(${shown(se)})` },
  ];
}

/** A row of estimates, and one of their errors. CSV names them as a program knows them, and the other formats in words. */
export function estimateRows(
  name: string,
  label: string,
  coefficients: (Coefficient | undefined)[],
): TableCell[][] {
  const pairs = coefficients.map((own): [TableCell, TableCell] =>
    own ? estimateCells(own) : [BLANK, BLANK],
  );
  return [
    [{ value: name, text: label }, ...pairs.map(([estimate]) => estimate)],
    [{ value: `${name} (se)`, text: '' }, ...pairs.map(([, se]) => se)],
  ];
}

function errorsOf({ vcov, clusters }: Fit): string {
  return vcov === 'clustered' ? `clustered by ${Object.keys(clusters).join(' and ')}` : vcov;
}

/** The numbers of the columns whose fits meet the condition, as in "(1), (3)"; empty if none does. */
const placesOf = (fits: Fit[], holds: (fit: Fit) => boolean | undefined): string =>
  fits.flatMap((fit, at) => (holds(fit) ? `(${at + 1})` : [])).join(', ');

/** What the numbers do not show: how long a lag is, what not to trust, and why a coefficient or an error is absent. */
export function cautionsOf(fits: Fit[]): string[] {
  const steps = distinct(fits.flatMap(({ lagStep }) => lagStep ?? []));
  const listed = (terms: string[]): string => terms.map((term) => labelIn(fits, term)).join(', ');
  const faults = fits.flatMap(({ collinear, coefficients, jackknife }, at) => {
    const negative = Object.keys(coefficients).filter((term) => Number.isNaN(coefficients[term]!.se));
    const unidentified = jackknife?.unidentified ?? [];
    return [
      unidentified.length > 0 &&
        `(${at + 1}) holds fixed, but cannot estimate in both halves of the panel: ${listed(unidentified)}.`,
      collinear.length > 0 && `(${at + 1}) leaves out as collinear: ${listed(collinear)}.`,
      negative.length > 0 &&
        `(${at + 1}) has a negative two-way variance for ${listed(negative)}: cluster one way.`,
    ].filter((note) => note !== false);
  });
  const few = placesOf(fits, ({ clusters }) => Object.values(clusters).some((count) => count < FEW_CLUSTERS));
  const weak = placesOf(fits, ({ iv }) => iv?.strength.isWeak);
  return [
    steps.length === 1 && `A lag is ${steps[0]}.`,
    few && `With under ${FEW_CLUSTERS} clusters, the errors of ${few} may be too small.`,
    weak &&
      `The instruments of ${weak} are weak, as an F is under the critical value. Do not rely on those estimates or their stars.`,
    ...faults,
  ].flatMap((note) => note || []);
}

export function notesOf(fits: Fit[]): string[] {
  const kinds = distinct(fits.map(errorsOf));
  const errors = kinds.length === 1 ? `Standard errors (${kinds[0]})` : 'Standard errors';
  const share = fits[0]?.winsorize;
  const drawnIn = share
    ? ` Continuous variables are winsorised by ${Number((100 * share).toPrecision(6))}% at each end.`
    : '';
  return [`${errors} in brackets. * p < 0.1, ** p < 0.05, *** p < 0.01.${drawnIn}`];
}

/** A column for each fit, as journals print them. */
export function regressionTable(fits: Fit[], options: ExhibitOptions = {}): Table {
  const { terms = termsOf(fits), compared = () => true } = options;
  const estimates = terms.flatMap((term) =>
    estimateRows(
      term,
      labelIn(fits, term),
      fits.map((fit) => coefficientIn(fit.coefficients, term)),
    ),
  );
  const differences = terms.filter(compared).flatMap((term) => {
    const own = fits.map((fit) => coefficientIn(fit.differences, term));
    return own.some(Boolean)
      ? estimateRows(`${term}, high less low`, `High less low: ${labelIn(fits, term)}`, own)
      : [];
  });
  /** A row that no fit has a value for is left out. */
  const row = (label: TableCell, cellOf: (fit: Fit) => TableCell | undefined): TableCell[][] => {
    const cells = fits.map((fit) => cellOf(fit) ?? BLANK);
    return cells.every((cell) => cell === BLANK) ? [] : [[label, ...cells]];
  };
  /** For a row about one of the models' columns. */
  const about = (name: string, phrase: (name: string) => string): TableCell => ({
    value: phrase(name),
    text: phrase(labelIn(fits, name)),
  });
  const decimal = (value: number | null | undefined, digits = 3): TableCell | undefined =>
    typeof value === 'number' ? { value, digits } : undefined;
  const firstStageF = ({ iv }: Fit, name: string): Test | null | undefined =>
    iv?.firstStages.find(({ outcome }) => outcome === name)?.f;

  const design = [
    ...distinct(fits.flatMap(({ fixedEffects }) => Object.keys(fixedEffects))).flatMap((effect) =>
      row(
        about(effect, (name) => `${name} fixed effects`),
        ({ fixedEffects }) => (Object.hasOwn(fixedEffects, effect) ? 'Yes' : 'No'),
      ),
    ),
    ...row('Half-panel jackknife', ({ jackknife }) => jackknife && 'Yes'),
    ...(distinct(fits.map(errorsOf)).length > 1 ? row('Standard errors', errorsOf) : []),
  ];
  const statistics = [
    ...row('N', ({ observations }) => decimal(observations, 0)),
    ...distinct(fits.flatMap(({ clusters }) => Object.keys(clusters))).flatMap((way) =>
      row(
        about(way, (name) => `${name} clusters`),
        ({ clusters }) => decimal(clusters[way], 0),
      ),
    ),
    ...row('R²', ({ r2 }) => decimal(r2)),
    ...row('Within R²', ({ withinR2 }) => decimal(withinR2)),
    ...distinct(fits.flatMap(({ iv }) => iv?.firstStages.map(({ outcome }) => outcome) ?? [])).flatMap(
      (name) =>
        row(
          about(name, (own) => `First-stage F, ${own}`),
          (fit) => decimal(firstStageF(fit, name)?.statistic, 2),
        ),
    ),
    ...row('Cragg-Donald F', ({ iv }) => decimal(iv?.craggDonald, 2)),
    ...row('Critical F', ({ iv }) => decimal(iv?.strength.critical, 2)),
    ...row('Weak instruments', ({ iv }) => iv && (iv.strength.isWeak ? 'Yes' : 'No')),
    ...row('Sargan χ²', ({ iv }) => decimal(iv?.sargan?.statistic)),
    ...row('Sargan p', ({ iv }) => decimal(iv?.sargan?.p)),
  ];
  return {
    name: options.name ?? 'regressions',
    caption: options.caption ?? 'Regressions',
    columns: ['', ...headersOf(fits, options)].map((header) => ({ header })),
    rows: [...estimates, ...differences, ...design, ...statistics],
    groupStarts: [[estimates], [estimates, differences], [estimates, differences, design]].map(
      (above) => above.flat().length,
    ),
    notes: [...notesOf(fits), ...cautionsOf(fits)],
  };
}

/** The first stages of the fits that have instruments; undefined if none has. */
export function firstStageTable(fits: Fit[], name = 'first-stages'): Table | undefined {
  const stages = fits.flatMap((fit, at) =>
    (fit.iv?.firstStages ?? []).map((stage) => ({
      fit: { ...fit, ...stage, iv: undefined, jackknife: undefined, differences: undefined, collinear: [] },
      header: `${labelIn(fits, stage.outcome)}, for (${at + 1})`,
    })),
  );
  if (stages.length === 0) return undefined;
  const own = stages.map(({ fit }) => fit);
  return regressionTable(own, {
    name,
    caption: 'First stages',
    headers: stages.map(({ header }) => header),
    terms: distinct([...fits.flatMap(({ iv }) => iv?.instruments ?? []), ...termsOf(own)]),
  });
}

/** Each estimate with its 95% interval. The intercept is left out, unless `terms` has it. */
export function coefficientFigure(fits: Fit[], options: Pick<ExhibitOptions, 'terms'> = {}): Figure {
  const terms = options.terms ?? termsOf(fits).filter((term, at) => term !== INTERCEPT || at === 0);
  const models = headersOf(fits, options);
  const values = terms.flatMap((term) =>
    fits.flatMap((fit, at) => {
      const own = coefficientIn(fit.coefficients, term);
      return own ? { term: labelIn(fits, term), model: models[at], ...own } : [];
    }),
  );
  const x: AxisEncoding = amount('estimate', 'Estimate and 95% interval');
  // The order is that of the data: a list of users' names would be written into a Vega expression.
  const model = { field: 'model', type: 'nominal', scale: { domain: models } } as const;
  const encoding = {
    y: { field: 'term', type: 'nominal', sort: null, title: null },
    ...(fits.length > 1 && {
      yOffset: model,
      color: { ...model, title: null, legend: { columns: models.some(({ length }) => length > 15) ? 2 : 3 } },
    }),
  } as const;
  return {
    name: 'coefficients',
    caption: 'Coefficients with their 95% intervals',
    spec: {
      height: Math.max(1, terms.length) * (12 + 12 * fits.length),
      layer: [
        { data: { values: [{ estimate: 0 }] }, mark: { type: 'rule', strokeDash: [3, 3] }, encoding: { x } },
        {
          data: { values },
          layer: [
            {
              mark: { type: 'rule', strokeWidth: 1.5 },
              encoding: { ...encoding, x: { ...x, field: 'low' }, x2: { field: 'high' } },
            },
            { mark: 'point', encoding: { ...encoding, x } },
          ],
        },
      ],
    },
  };
}
