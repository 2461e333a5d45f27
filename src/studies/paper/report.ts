import { groupBy } from '../../base/group-by.js';
import type { Observed } from '../../events.js';
import type { Figure } from '../../report/figure.js';
import type { StyledCell, Table } from '../../report/tables.js';
import type { Block } from '../../report/write.js';
import { correlation } from '../../stats/correlation.js';
import { winsorized } from '../../stats/winsorize.js';
import { describeDropped } from '../dropped.js';
import { writeStudyReport } from '../output.js';
import { Evaluator } from '../regress/evaluate.js';
import type { Fit } from '../regress/fit.js';
import type { Frame } from '../regress/frame.js';
import { joinedTable } from '../regress/regress.js';
import { parseExpression } from '../regress/syntax.js';
import { coefficientFigure, firstStageTable, regressionTable } from '../regress/tables.js';
import { summaryTable } from '../summary-table.js';
import { MAX_MODERATORS } from './config.js';
import type { PaperDesign } from './design.js';
import { findingsTable, isSentiment, mainModels } from './findings.js';
import { paperWords } from './labels.js';
import type { PaperResult, PaperTable } from './results.js';
import { channelName, equalName, INDICES, MEASURES } from './sequence.js';
import { DIRECTION, isOf, signsTable } from './signs.js';

type Variables = [name: StyledCell, values: Float64Array][];

/** Over the firm-years that have a crash measure and pass the filter. */
function variablesOf(frame: Frame, design: PaperDesign): Variables {
  const { controls, moderators, rating, filter, winsorize } = design;
  const evaluator = new Evaluator(frame);
  const read = (term: string): ReturnType<Evaluator['variable']> =>
    evaluator.variable(parseExpression(term), 'either');
  const conditions = ['!is.na(crash)', filter ?? []].flat().map((condition) => read(condition).values);
  const terms = [
    ...MEASURES,
    'index',
    'equal',
    'positive',
    'negative',
    'count',
    'ret',
    'sigma',
    ...controls,
    ...moderators,
    ...(rating ? ['rating'] : []),
  ];
  return [...new Set(terms)]
    .filter((term) => read(term).levels === undefined)
    .map((term) => {
      const values = read(term).values.filter((_, row) => conditions.every((holds) => holds[row]));
      return [
        { value: term, text: paperWords(term, design) },
        winsorize ? winsorized(values, winsorize) : values,
      ];
    });
}

function correlationTable(variables: Variables): Table {
  function between(left: Float64Array, right: Float64Array): number | null {
    const hasBoth = (_: number, row: number): boolean => !Number.isNaN(left[row]! + right[row]!);
    return correlation(left.filter(hasBoth), right.filter(hasBoth));
  }
  const leading = variables.slice(0, MEASURES.length + 1);
  return {
    name: 'correlations',
    caption: 'Correlations in the same year',
    columns: [{ header: 'Variable' }, ...leading.map(([{ text }]) => ({ header: text!, digits: 3 }))],
    rows: variables.map(([name, values]) => [name, ...leading.map(([, other]) => between(values, other))]),
  };
}

const uncorrectedName = (name: string): string => `${name}-uncorrected`;

function tableOf(models: Fit[], name: string, caption: string, notes: string[]): Table {
  const headers = models.map(
    ({ outcome, labels, subsample, differences }) =>
      labels[outcome]! + (subsample ? (differences ? ', high' : ', low') : ''),
  );
  const all = [...new Set(models.flatMap(({ coefficients }) => Object.keys(coefficients)))];
  // The news comes first, and the lagged outcomes, which each have a few columns only, last.
  const rankOf = (term: string): number =>
    isSentiment(term) ? 0 : MEASURES.some((measure) => isOf(term, measure)) ? 2 : 1;
  const terms = all.sort((a, b) => rankOf(a) - rankOf(b));
  const table = regressionTable(models, { name, caption, headers, terms, compared: isSentiment });
  return { ...table, notes: [...table.notes!, ...notes] };
}

function blocksOf(table: PaperTable): Block[] {
  const { name, caption, models, uncorrected, skipped, isSamePeriod, period, weights } = table;
  if (uncorrected.length === 0) return [`${caption}: not run, as ${skipped}`];
  const terms = uncorrected.flatMap(({ coefficients }) => Object.keys(coefficients));
  const notes = [
    terms.some((term) => isOf(term, INDICES[weights].negative)) ? DIRECTION : [],
    isSamePeriod
      ? `News reports the ${period}'s own returns, so this table is no evidence that it predicts them.`
      : [],
  ].flat();
  return [
    skipped === undefined
      ? tableOf(models, name, caption, notes)
      : `${caption}: not corrected, as ${skipped}`,
    tableOf(uncorrected, uncorrectedName(name), `${caption}: the paper's estimator, uncorrected`, [
      ...notes,
      'For comparison with the paper alone. Where news reacts to returns, these estimates are biased.',
    ]),
    firstStageTable(
      skipped === undefined ? models : uncorrected,
      name.replace('instruments', 'first-stages'),
    ) ?? [],
  ].flat();
}

/** The year before's sentiment, good news and bad news, each from a model of its own. */
function findingsFigure(tables: PaperTable[]): Figure[] {
  const signs = tables.find(({ name }) => name === 'signs')?.models ?? [];
  const fits = mainModels(tables[0]!.models).map((main) =>
    signs
      .filter(({ outcome }) => outcome === main.outcome)
      .reduce(
        (all, own) => ({
          ...all,
          coefficients: { ...own.coefficients, ...all.coefficients },
          labels: { ...own.labels, ...all.labels },
        }),
        main,
      ),
  );
  if (fits.length === 0) return [];
  const terms = Object.values(INDICES.items).map((column) => `l(${column}, 1)`);
  const caption =
    "Corrected coefficients of the year before's news, each from a model of its own, with 95% intervals";
  return [{ ...coefficientFigure(fits, { terms }), caption }];
}

function appendix({ tables, dropped }: Omit<PaperResult, 'report'>, frame: Frame): Block[] {
  const prose = (...headers: string[]): Table['columns'] =>
    headers.map((header) => ({ header, prose: true }));
  const labelled = (name: string, models: Fit[]): (Fit & { label: string })[] =>
    models.map((model, at) => ({ label: `${name} (${at + 1})`, ...model }));
  const byModel = tables.flatMap(({ name, models, uncorrected }) => [
    ...labelled(name, models),
    ...labelled(uncorrectedName(name), uncorrected),
  ]);
  return [
    {
      name: 'dropped',
      caption: 'Left out before the regressions',
      columns: [{ header: 'Source' }, ...prose('Reason'), { header: 'Count' }],
      rows: Object.entries(dropped).flatMap(([source, reasons]) =>
        Object.entries(reasons).map((reason) => [source, ...reason]),
      ),
    },
    joinedTable(frame.files),
    {
      name: 'models',
      caption: 'Each model, and the rows that it leaves out',
      columns: [{ header: 'Model' }, ...prose('Formula', 'Left out')],
      rows: byModel.map(({ label, formula, subsample, dropped }) => [
        label,
        formula + (subsample ? `, where ${subsample}` : ''),
        describeDropped(dropped),
      ]),
    },
  ];
}

export function writePaperReport(
  folder: string,
  result: Omit<PaperResult, 'report'>,
  yearly: Frame,
  observed: Observed,
): Promise<string> {
  const { tables, design, news, scorer } = result;
  const variables = variablesOf(yearly, design);
  const signs = (['models', 'uncorrected'] as const).flatMap((kind) => signsTable(tables, kind) ?? []);
  const sections = [
    { heading: 'Findings', blocks: [findingsTable(tables), ...findingsFigure(tables), ...signs] },
    {
      heading: 'Sample',
      blocks: [
        summaryTable('summary', design.winsorize ? 'Firm-years, winsorised' : 'Firm-years', variables),
        correlationTable(variables),
      ],
    },
    ...[...groupBy(tables, ({ section, weights }) => (weights === 'days' ? 'Equal weights' : section))].map(
      ([heading, own]) => ({
        heading,
        blocks: own.flatMap(blocksOf),
      }),
    ),
    { heading: 'Data and models', blocks: appendix(result, yearly) },
  ];
  // An earlier config may have had tables that this one lacks.
  const channels = Array.from({ length: MAX_MODERATORS }, (_, place) => channelName(place));
  const names = [
    ...tables.map(({ name }) => name),
    'good-and-bad',
    ...[...channels, 'first-stages'].flatMap((name) => [name, equalName(name)]),
  ];
  const optional = {
    tables: [...names, ...names.map(uncorrectedName)],
    figures: ['coefficients'],
  };
  const subtitle =
    `${news.scored} of ${news.read} news items scored by a ${scorer}` +
    (design.filter ? `; rows where ${design.filter}` : '');
  return writeStudyReport(
    folder,
    { title: 'News sentiment and crash risk', subtitle, sections },
    optional,
    observed,
  );
}
