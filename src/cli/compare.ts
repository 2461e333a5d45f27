import type { Command } from 'commander';
import { counted } from '../base/counted.js';
import { quoted } from '../base/lists.js';
import type { Change } from '../evaluate/compare/changes.js';
import type { ChangedRow, ModelComparison } from '../evaluate/compare/comparison.js';
import { printable } from '../report/text.js';
import { table } from './format.js';
import {
  collect,
  maxDropOption,
  type ScoringFlags,
  scoringOptions,
  withCommonFlags,
  withRuntimeFlags,
} from './options.js';
import { finishProgress, showEvent } from './progress.js';

interface CompareFlags extends ScoringFlags {
  data: string[];
  maxDrop?: number;
  includeSeen?: boolean;
}

const ROWS_SHOWN = 5;

const signed = (value: number): string => `${value > 0 ? '+' : ''}${value.toFixed(3)}`;

/** Each score of both models, as a table. */
export function formatChanges(changes: [name: string, change: Change][]): string {
  const rows = changes.map(([name, { baseline, candidate, difference, low, high, count }]) => [
    ...[name, baseline.toFixed(3), candidate.toFixed(3), signed(difference)],
    ...[`${signed(low)} to ${signed(high)}`, String(count)],
  ]);
  return table([['', 'baseline', 'candidate', 'change', '95% interval', 'rows'], ...rows]);
}

export function macroF1Changes(all: Change & Pick<ModelComparison, 'byFile'>): [string, Change][] {
  return [['Macro-F1', all], ...named('  on ', all.byFile)];
}

function named(prefix: string, changes: Record<string, Change> = {}): [string, Change][] {
  return Object.entries(changes).map(([name, change]) => [prefix + name, change]);
}

function formatRows(title: string, rows: ChangedRow[]): string {
  const lines = rows
    .slice(0, ROWS_SHOWN)
    .map(({ place, text, entity, baseline, candidate }) =>
      printable(
        `  ${place}: ${entity === undefined ? '' : `${quoted(entity)} in `}${quoted(text)}, from ${baseline} to ${candidate}`,
      ),
    );
  return [
    `${title}: ${counted(rows.length, 'row')}`,
    ...lines,
    ...(rows.length > ROWS_SHOWN ? ['  …'] : []),
  ].join('\n');
}

function formatComparison(comparison: ModelComparison): string {
  const { perClass, conflicting, behaviour, changed, setAside } = comparison;
  const { all, ...checks } = behaviour ?? {};
  const changes = [
    ...macroF1Changes(comparison),
    ...named('  on ', conflicting ? { 'texts whose entities differ': conflicting } : {}),
    ...named('F1 of ', perClass),
    ...named('', all && { 'Accuracy on behaviour checks': all }),
    ...named('  ', checks),
  ];
  const seen = setAside.seen === null ? '' : `${setAside.seen} rows whose texts a run has seen, `;
  return [
    formatChanges(changes),
    formatRows(
      'Now wrong',
      changed.filter(({ label, baseline }) => baseline === label),
    ),
    formatRows(
      'Now right',
      changed.filter(({ label, candidate }) => candidate === label),
    ),
    `Answers that changed: ${changed.length}; --json lists them all\nSet aside: ${seen}${setAside.unusable} unusable rows`,
  ].join('\n\n');
}

export function addCompareCommand(program: Command): void {
  const command = program
    .command('compare')
    .description('show what a new model gains and loses against an old one, on texts that neither has seen')
    .argument('<baseline>', 'the model in use: a run folder, a bundle, or hf:NAME@REVISION')
    .argument('<candidate>', 'the model that would replace it')
    .requiredOption(
      '--data <file>',
      'labelled rows; each file is also compared on its own; repeatable',
      collect,
    )
    .addOption(maxDropOption('exit with 3'))
    .option('--include-seen', 'also count the texts that either model trained or validated on');
  withCommonFlags(withRuntimeFlags(command)).action(
    async (baseline: string, candidate: string, flags: CompareFlags) => {
      const [{ compare }, { DropError }] = await Promise.all([
        import('../evaluate/compare/compare.js'),
        import('../evaluate/compare/comparison.js'),
      ]);
      function show(comparison: ModelComparison): void {
        finishProgress();
        console.log(flags.json ? JSON.stringify(comparison) : formatComparison(comparison));
      }
      const { data, maxDrop, includeSeen } = flags;
      const options = { ...(await scoringOptions('compare', flags)), data, maxDrop, includeSeen };
      await compare({ ...options, baseline, candidate, onEvent: showEvent }).then(show, (error: unknown) => {
        // The figures are wanted most when the gate fails.
        if (error instanceof DropError) show(error.comparison);
        throw error;
      });
    },
  );
}
