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
}

const BLANK: TableCell = { value: '', text: '' };
const distinct = (names: string[]): string[] => [...new Set(names)];
const starsOf = (p: number): string => '*'.repeat([0.1, 0.05, 0.01].filter((level) => p < level).length);

function headersOf(fits: Fit[], { headers }: ExhibitOptions): string[] {
  return fits.map(
    ({ outcome, subsample }, at) =>
      `(${at + 1}) ${headers?.[at] ?? outcome + (subsample ? `, ${subsample}` : '')}`,
  );
}

/** What is instrumented comes first, and the intercept last. */
function termsOf(fits: Fit[]): string[] {
  const endogenous = fits.flatMap(({ iv }) => iv?.firstStages.map(({ outcome }) => outcome) ?? []);
  const names = distinct([...endogenous, ...fits.flatMap(({ coefficients }) => Object.keys(coefficients))]);
  return names.sort((a, b) => Number(a === INTERCEPT) - Number(b === INTERCEPT));
}

const coefficientIn = ({ coefficients }: Fit, term: string): Coefficient | undefined =>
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

function errorsOf({ vcov, clusters }: Fit): string {
  return vcov === 'clustered' ? `clustered by ${Object.keys(clusters).join(' and ')}` : vcov;
}

/** What the numbers do not show: how long a lag is, and why a coefficient or an error is absent. */
export function cautionsOf(fits: Fit[]): string[] {
  const steps = distinct(fits.flatMap(({ lagStep }) => lagStep ?? []));
  const faults = fits.flatMap(({ collinear, coefficients, jackknife }, at) => {
    const negative = Object.keys(coefficients).filter((term) => Number.isNaN(coefficients[term]!.se));
    const unidentified = jackknife?.unidentified ?? [];
    return [
      unidentified.length > 0 &&
        `(${at + 1}) holds fixed, but cannot estimate in both halves of the panel: ${unidentified.join(', ')}.`,
      collinear.length > 0 && `(${at + 1}) leaves out as collinear: ${collinear.join(', ')}.`,
      negative.length > 0 &&
        `(${at + 1}) has a negative two-way variance for ${negative.join(', ')}: cluster one way.`,
    ].filter((note) => note !== false);
  });
  return [...(steps.length === 1 ? [`A lag is ${steps[0]}.`] : []), ...faults];
}

function notesOf(fits: Fit[]): string[] {
  const kinds = distinct(fits.map(errorsOf));
  const errors = kinds.length === 1 ? `Standard errors (${kinds[0]})` : 'Standard errors';
  return [`${errors} in brackets. * p < 0.1, ** p < 0.05, *** p < 0.01.`, ...cautionsOf(fits)];
}

/** A column for each fit, as journals print them. */
export function regressionTable(fits: Fit[], options: ExhibitOptions = {}): Table {
  const estimates = (options.terms ?? termsOf(fits)).flatMap((term): TableCell[][] => {
    const pairs = fits
      .map((fit) => coefficientIn(fit, term))
      .map((own): [TableCell, TableCell] => (own ? estimateCells(own) : [BLANK, BLANK]));
    return [
      [term, ...pairs.map(([estimate]) => estimate)],
      [{ value: `${term} (se)`, text: '' }, ...pairs.map(([, se]) => se)],
    ];
  });
  /** A row that no fit has a value for is left out. */
  const row = (label: string, cellOf: (fit: Fit) => TableCell | undefined): TableCell[][] => {
    const cells = fits.map((fit) => cellOf(fit) ?? BLANK);
    return cells.every((cell) => cell === BLANK) ? [] : [[label, ...cells]];
  };
  const decimal = (value: number | null | undefined, digits = 3): TableCell | undefined =>
    typeof value === 'number' ? { value, digits } : undefined;
  const firstStageF = ({ iv }: Fit, name: string): Test | null | undefined =>
    iv?.firstStages.find(({ outcome }) => outcome === name)?.f;

  const design = [
    ...distinct(fits.flatMap(({ fixedEffects }) => Object.keys(fixedEffects))).flatMap((effect) =>
      row(`${effect} fixed effects`, ({ fixedEffects }) =>
        Object.hasOwn(fixedEffects, effect) ? 'Yes' : 'No',
      ),
    ),
    ...row('Half-panel jackknife', ({ jackknife }) => jackknife && 'Yes'),
    ...(distinct(fits.map(errorsOf)).length > 1 ? row('Standard errors', errorsOf) : []),
  ];
  const statistics = [
    ...row('N', ({ observations }) => decimal(observations, 0)),
    ...row('R²', ({ r2 }) => decimal(r2)),
    ...row('Within R²', ({ withinR2 }) => decimal(withinR2)),
    ...distinct(fits.flatMap(({ iv }) => iv?.firstStages.map(({ outcome }) => outcome) ?? [])).flatMap(
      (name) => row(`First-stage F, ${name}`, (fit) => decimal(firstStageF(fit, name)?.statistic, 2)),
    ),
    ...row('Cragg-Donald F', ({ iv }) => decimal(iv?.craggDonald, 2)),
    ...row('Sargan χ²', ({ iv }) => decimal(iv?.sargan?.statistic)),
    ...row('Sargan p', ({ iv }) => decimal(iv?.sargan?.p)),
  ];
  return {
    name: options.name ?? 'regressions',
    caption: options.caption ?? 'Regressions',
    columns: ['', ...headersOf(fits, options)].map((header) => ({ header })),
    rows: [...estimates, ...design, ...statistics],
    groupStarts: [estimates.length, estimates.length + design.length],
    notes: notesOf(fits),
  };
}

/** The first stages of the fits that have instruments; undefined if none has. */
export function firstStageTable(fits: Fit[]): Table | undefined {
  const stages = fits.flatMap((fit, at) =>
    (fit.iv?.firstStages ?? []).map((stage) => ({
      fit: { ...fit, ...stage, iv: undefined, jackknife: undefined, collinear: [] },
      header: `${stage.outcome}, for (${at + 1})`,
    })),
  );
  if (stages.length === 0) return undefined;
  const own = stages.map(({ fit }) => fit);
  return regressionTable(own, {
    name: 'first-stages',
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
      const own = coefficientIn(fit, term);
      return own ? { term, model: models[at], ...own } : [];
    }),
  );
  const x: AxisEncoding = amount('estimate', 'Estimate and 95% interval');
  // The order is that of the data: a list of users' names would be written into a Vega expression.
  const model = { field: 'model', type: 'nominal', scale: { domain: models } } as const;
  const encoding = {
    y: { field: 'term', type: 'nominal', sort: null, title: null },
    ...(fits.length > 1 && { yOffset: model, color: { ...model, title: null, legend: { columns: 2 } } }),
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
