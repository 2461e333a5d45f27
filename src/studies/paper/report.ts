import { groupBy } from '../../base/group-by.js';
import type { Observed } from '../../events.js';
import type { Table } from '../../report/tables.js';
import type { Block } from '../../report/write.js';
import { correlation } from '../../stats/correlation.js';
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
import type { PaperResult, PaperTable } from './results.js';
import { channelName, MEASURES } from './sequence.js';

type Variables = [name: string, values: Float64Array][];

/** Over the firm-years that have a crash measure and pass the filter. */
function variablesOf(frame: Frame, { controls, moderators, rating, filter }: PaperDesign): Variables {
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
    .map((term) => [term, read(term).values.filter((_, row) => conditions.every((holds) => holds[row]))]);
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
    columns: [{ header: 'Variable' }, ...leading.map(([header]) => ({ header, digits: 3 }))],
    rows: variables.map(([name, values]) => [name, ...leading.map(([, other]) => between(values, other))]),
  };
}

const uncorrectedName = (name: string): string => `${name}-uncorrected`;

function tableOf(models: Fit[], name: string, caption: string, notes: string[]): Table {
  const headers = models.map(
    ({ outcome, subsample }) => outcome + (subsample ? (/[≤<]/.test(subsample) ? ', low' : ', high') : ''),
  );
  const all = [...new Set(models.flatMap(({ coefficients }) => Object.keys(coefficients)))];
  const terms = all.sort((a, b) => Number(isSentiment(b)) - Number(isSentiment(a)));
  const table = regressionTable(models, { name, caption, headers, terms });
  return { ...table, notes: [...table.notes!, ...notes] };
}

function blocksOf({ name, caption, models, uncorrected, skipped, isSamePeriod }: PaperTable): Block[] {
  if (uncorrected.length === 0) return [`${caption}: not run, as ${skipped}`];
  const notes = isSamePeriod
    ? ["News reports the year's own returns, so this table is no evidence that it predicts them."]
    : [];
  return [
    skipped === undefined
      ? tableOf(models, name, caption, notes)
      : `${caption}: not corrected, as ${skipped}`,
    tableOf(uncorrected, uncorrectedName(name), `${caption}: the paper's estimator, uncorrected`, [
      ...notes,
      'For comparison with the paper alone. Where news reacts to returns, these estimates are biased.',
    ]),
    firstStageTable(skipped === undefined ? models : uncorrected) ?? [],
  ].flat();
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
  const main = mainModels(tables[0]!.models);
  const figure = main.length > 0 ? [coefficientFigure(main, { terms: ['l(index, 1)'] })] : [];
  const sections = [
    { heading: 'Findings', blocks: [findingsTable(tables), ...figure] },
    {
      heading: 'Sample',
      blocks: [summaryTable('summary', 'Firm-years', variables), correlationTable(variables)],
    },
    ...[...groupBy(tables, ({ section }) => section)].map(([heading, own]) => ({
      heading,
      blocks: own.flatMap(blocksOf),
    })),
    { heading: 'Data and models', blocks: appendix(result, yearly) },
  ];
  // An earlier config may have had tables that this one lacks.
  const channels = Array.from({ length: MAX_MODERATORS }, (_, place) => channelName(place));
  const names = [...tables.map(({ name }) => name), ...channels];
  const optional = {
    tables: [...names, ...names.map(uncorrectedName), 'first-stages'],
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
