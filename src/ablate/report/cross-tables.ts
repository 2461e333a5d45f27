// Scores across sizes of training set, and across test files.
import { groupBy } from '../../base/group-by.js';
import { formatNumber, type Table, type TableCell } from '../../report/tables.js';
import type { Interval } from '../../stats/interval.js';
import type { Analysis, Findings, Standing } from '../analysis/analysis.js';
import { labeller } from '../labels.js';
import { withoutSize } from '../plan/draws.js';

const BEST_BASELINE = 'best baseline';

/** The label of the learning curve that each standing is a point of, by the standing's name. */
export function curveLabels(standings: Standing[]): Map<string, string> {
  const lineOf = ({ name, arm }: Standing): string => (arm === null ? BEST_BASELINE : withoutSize(name));
  const labelOf = labeller(standings.map(lineOf));
  return new Map(standings.map((standing) => [standing.name, labelOf(lineOf(standing))]));
}

export const hasSizes = ({ standings }: Findings): boolean =>
  standings.some(({ trainingRows }) => trainingRows !== standings[0]!.trainingRows);

interface Column extends Pick<Findings, 'standings' | 'questions'> {
  header: string;
}

function cellOf({ estimate, high, low }: Interval, signed: boolean): TableCell {
  // An end that is cut off at 0 or 1 is the nearer one.
  const reach = Math.max(high - estimate, estimate - low);
  return { value: estimate, text: `${formatNumber(estimate, { signed })} ± ${formatNumber(reach)}` };
}

/** Macro-F1, and below it the paired differences. A line gathers the standings that have one of `labels`. */
function across(
  columns: Column[],
  labels: Map<string, string>,
  notes: string[],
): Omit<Table, 'name' | 'caption'> {
  const cells = columns.map(({ standings, questions }) => ({
    scores: new Map(standings.map(({ name, macroF1 }) => [labels.get(name)!, cellOf(macroF1, false)])),
    differences: new Map(
      questions
        .flatMap(({ comparisons }) => comparisons)
        .filter(({ arm }) => standings.some(({ name }) => name === arm))
        .map((gain) => [`${labels.get(gain.arm)} vs ${labels.get(gain.control)}`, cellOf(gain, true)]),
    ),
  }));
  const [scores, differences] = (['scores', 'differences'] as const).map((kind) =>
    [...new Set(cells.flatMap((column) => [...column[kind].keys()]))].map((line) => [
      line,
      ...cells.map((column) => column[kind].get(line) ?? null),
    ]),
  ) as [TableCell[][], TableCell[][]];
  const paired =
    differences.length > 0
      ? ' Lines with "vs" are paired differences, whose intervals hold together for each question.'
      : '';
  return {
    columns: ['Model', ...columns.map(({ header }) => header)].map((header) => ({ header })),
    rows: [...scores, ...differences],
    groupStarts: [scores.length],
    notes: [`Means over seeds, with the half-width of the 95% interval.${paired}`, ...notes],
  };
}

export function learningCurveTables(analysis: Analysis): Table[] {
  if (!hasSizes(analysis)) return [];
  const columns = [...groupBy(analysis.standings, ({ trainingRows }) => trainingRows)].map(
    ([rows, standings]) => ({
      ...analysis,
      header: `${formatNumber(rows, { digits: 0 })} rows`,
      standings,
    }),
  );
  const notes = [
    'Each seed draws its own training rows, which all models share. Every size has all the validation rows.',
  ];
  const caption = `Macro-F1 on the ${analysis.part} rows, by the number of training rows`;
  return [{ name: 'learning-curve', caption, ...across(columns, curveLabels(analysis.standings), notes) }];
}

export function testFileTables({ tests, standings }: Analysis): Table[] {
  if (tests.length === 0) return [];
  const columns = tests.map((test) => ({ ...test, header: `${test.file} (${test.rows})` }));
  const labels = new Map(standings.map(({ name, label }) => [name, label]));
  const notes = [`Row counts are in brackets. All other results are for ${tests[0]!.file}.`];
  return [{ name: 'test-files', caption: 'Macro-F1 on each test file', ...across(columns, labels, notes) }];
}
