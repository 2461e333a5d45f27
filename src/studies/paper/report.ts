import { groupBy } from '../../base/group-by.js';
import type { Observed } from '../../events.js';
import type { Table } from '../../report/tables.js';
import type { Block } from '../../report/write.js';
import { correlation } from '../../stats/correlation.js';
import { describeDropped } from '../dropped.js';
import { writeStudyReport } from '../output.js';
import { Evaluator } from '../regress/evaluate.js';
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

function blocksOf({ name, caption, models, skipped }: PaperTable): Block[] {
  if (skipped !== undefined) return [`${caption}: not run, as ${skipped}`];
  const headers = models.map(
    ({ outcome, subsample }) => outcome + (subsample ? (/[≤<]/.test(subsample) ? ', low' : ', high') : ''),
  );
  const all = [...new Set(models.flatMap(({ coefficients }) => Object.keys(coefficients)))];
  const terms = all.sort((a, b) => Number(isSentiment(b)) - Number(isSentiment(a)));
  const table = regressionTable(models, { name, caption, headers, terms });
  return [table, firstStageTable(models) ?? []].flat();
}

function appendix({ tables, dropped }: Omit<PaperResult, 'report'>, frame: Frame): Block[] {
  const prose = (...headers: string[]): Table['columns'] =>
    headers.map((header) => ({ header, prose: true }));
  const byModel = tables.flatMap(({ name, models }) =>
    models.map((model, at) => ({ label: `${name} (${at + 1})`, ...model })),
  );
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
  const main = mainModels(tables);
  const terms = Object.keys(main[0]!.coefficients).filter(isSentiment);
  const sections = [
    { heading: 'Findings', blocks: [findingsTable(tables), coefficientFigure(main, { terms })] },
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
  const optional = { tables: [...tables.map(({ name }) => name), ...channels, 'first-stages'] };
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
