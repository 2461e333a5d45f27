import { behaviourTable } from '../../report/behaviour.js';
import { formatNumber, type Table, type TableCell, tabulate } from '../../report/tables.js';
import type { Interval } from '../../stats/interval.js';
import type { Analysis, Question, Standing } from '../analysis/analysis.js';
import { type SliceName, SLICES } from '../analysis/slices.js';
import { isTrusted } from '../analysis/verdicts.js';
import type { Labeller } from '../labels.js';

const SCORE = { digits: 3 };
const POINTS = { digits: 2, signed: true };

const inPoints = ({ estimate, low, high }: Interval): number[] =>
  [estimate, low, high].map((value) => 100 * value);

export function labelsOf({ standings }: Analysis): Labeller {
  const labels = new Map(standings.map(({ name, label }) => [name, label]));
  return (name) => labels.get(name)!;
}

/** CSV keeps the name, for programs. */
const named = (name: string, labelOf: Labeller, strong = false): TableCell => ({
  value: name,
  text: labelOf(name),
  strong,
});
const nameCell = ({ name, label }: Standing, { winner }: Analysis): TableCell =>
  named(name, () => label, name === winner);

function baselineStart({ standings }: Analysis): number[] {
  return [standings.findIndex(({ arm }) => arm === null)].filter((row) => row > 0);
}

/** Every arm and baseline. */
export function resultsTable(analysis: Analysis): Table {
  const { part, standings, uniformAttention } = analysis;
  // Arms with other dictionaries or tokens each have a level of their own.
  const isUniformVaried = uniformAttention === null && standings.some(({ attentionMass }) => attentionMass);
  const isChecked = standings.some(({ behaviour }) => behaviour);
  return {
    name: 'results',
    caption: `Results on ${analysis.rows} ${part} rows`,
    ...tabulate(standings, [
      ['Model', (standing) => nameCell(standing, analysis)],
      ['Seeds', ({ seeds }) => seeds.length || null],
      part === 'test' && [
        { header: 'Validation F1', ...SCORE },
        ({ validationMacroF1 }) => validationMacroF1,
      ],
      [
        { header: part === 'test' ? 'Test F1' : 'Validation F1', ...SCORE },
        ({ macroF1 }) => macroF1.estimate,
      ],
      [{ header: 'Low', ...SCORE }, ({ macroF1 }) => macroF1.low],
      [{ header: 'High', ...SCORE }, ({ macroF1 }) => macroF1.high],
      [{ header: 'Seed SD', ...SCORE }, ({ seedSpread }) => seedSpread],
      [{ header: 'Accuracy', ...SCORE }, ({ accuracy }) => accuracy],
      isChecked && [{ header: 'Behaviour', ...SCORE }, ({ behaviour }) => behaviour?.all],
      [{ header: 'ECE', ...SCORE }, ({ calibrationError }) => calibrationError],
      [{ header: 'Attention', ...SCORE }, ({ attentionMass }) => attentionMass?.estimate],
      isUniformVaried && [{ header: 'Uniform', ...SCORE }, (standing) => standing.uniformAttention],
      [{ header: 'Seconds', digits: 1, notInLatex: true }, ({ seconds }) => seconds],
    ]),
    groupStarts: baselineStart(analysis),
    notes: [
      'F1 is macro-F1, with its 95% interval from Low to High. Compare rows by their paired differences, not by overlap. ' +
        'ECE is the expected calibration error.',
      ...(isChecked ? ['Behaviour is the accuracy on the model-written behaviour checks.'] : []),
      ...(isUniformVaried
        ? [
            "Attention is the mass on words of the arm's own dictionary, in rows that have one. Uniform is what uniform attention would give.",
          ]
        : []),
      ...(uniformAttention === null
        ? []
        : [
            `Attention is the mass on dictionary words, in rows that have one. Uniform attention would give ${formatNumber(uniformAttention)}.`,
          ]),
    ],
  };
}

export function behaviourTables(analysis: Analysis): Table[] {
  const models = analysis.standings.flatMap((standing) => {
    const { behaviour, macroF1 } = standing;
    return behaviour ? { name: nameCell(standing, analysis), macroF1: macroF1.estimate, behaviour } : [];
  });
  return models.length > 0 ? [behaviourTable(models, analysis.part)] : [];
}

const findingOf = ({ low, high }: Interval): string => (low > 0 ? 'better' : high < 0 ? 'worse' : 'unclear');

export function comparisonsTable(
  { name, question, comparisons, chosen }: Question,
  analysis: Analysis,
): Table {
  const [{ part, texts }, labelOf] = [analysis, labelsOf(analysis)];
  return {
    name: `comparisons-${name}`,
    caption: `Differences in macro-F1, in points: ${question.toLowerCase()}`,
    ...tabulate(comparisons, [
      ['Arm', ({ arm }) => named(arm, labelOf, arm === chosen?.arm)],
      ['Against', ({ control }) => named(control, labelOf)],
      ['Seeds', ({ seeds }) => seeds],
      part === 'test' && [{ header: 'Validation', ...POINTS }, ({ validation }) => 100 * validation],
      [{ header: part === 'test' ? 'Test' : 'Validation', ...POINTS }, ({ estimate }) => 100 * estimate],
      [{ header: 'Low', ...POINTS }, ({ low }) => 100 * low],
      [{ header: 'High', ...POINTS }, ({ high }) => 100 * high],
      ['Finding', (comparison) => (isTrusted(comparison, texts) ? findingOf(comparison) : 'too little data')],
    ]),
  };
}

export function sliceTables(analysis: Analysis): Table[] {
  const sizes = Object.entries(analysis.sliceRows) as [SliceName, number][];
  if (sizes.length === 0) return [];
  const scores: Table = {
    name: 'slices',
    caption: `Macro-F1 on slices of the ${analysis.part} rows`,
    columns: [
      { header: 'Model' },
      ...sizes.map(([slice, rows]) => ({ header: `${SLICES[slice]} (${rows})`, digits: 3 })),
    ],
    rows: analysis.standings.map((standing) => [
      nameCell(standing, analysis),
      ...sizes.map(([slice]) => standing.slices[slice]!),
    ]),
    groupStarts: baselineStart(analysis),
    notes: ['Row counts are in brackets. Slices overlap, and one with no rows is left out.'],
  };
  // Two questions may choose the same comparison.
  const chosen = [
    ...new Map(
      analysis.questions.flatMap(({ chosen }) =>
        chosen ? [[`${chosen.arm}\n${chosen.control}`, chosen]] : [],
      ),
    ).values(),
  ];
  const labelOf = labelsOf(analysis);
  const differences: Table = {
    name: 'slice-differences',
    caption: 'The chosen comparisons by slice. Differences in macro-F1, in points',
    columns: [
      { header: 'Arm' },
      { header: 'Against' },
      { header: 'Slice' },
      ...['Difference', 'Low', 'High'].map((header) => ({ header, ...POINTS })),
    ],
    rows: chosen.flatMap(({ arm, control, slices }) =>
      sizes.map(([slice]) => [
        named(arm, labelOf),
        named(control, labelOf),
        SLICES[slice],
        ...inPoints(slices[slice]!),
      ]),
    ),
    groupStarts: chosen.map((_, index) => index * sizes.length).slice(1),
    notes: [
      'Intervals are corrected for the number of slices only, so read them as leads and not as findings.',
    ],
  };
  return chosen.length > 0 ? [scores, differences] : [scores];
}

export function baselineSettingsTable({ standings }: Analysis): Table {
  return {
    name: 'baseline-settings',
    caption: 'What validation chose for each baseline',
    columns: [{ header: 'Baseline' }, { header: 'Settings', prose: true }],
    rows: standings.flatMap(({ name, label, settings }) =>
      settings === null ? [] : [[named(name, () => label), settings]],
    ),
  };
}
