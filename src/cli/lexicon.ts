import type { Command } from 'commander';
import type { BuildLexiconOptions } from '../checks/build-lexicon.js';
import type { CheckLexiconOptions, DictionaryReport, LexiconReport } from '../checks/check-lexicon.js';
import { table } from './format.js';
import { listByKind, percent } from './listing.js';
import { collect, type CommonFlags, parseAssignments, wholeNumber, withCommonFlags } from './options.js';
import { showEvent } from './progress.js';
import { keepMemorySteady } from './steady-memory.js';

type CheckFlags = CommonFlags & Pick<CheckLexiconOptions, 'data' | 'encoder'> & { all?: boolean };
type BuildFlags = CommonFlags & Omit<BuildLexiconOptions, 'set'>;

/** The General Inquirer has 182. */
const CATEGORIES_SHOWN = 12;

function formatFile(
  { file, published, categories, entries, counts, notes }: DictionaryReport,
  all?: boolean,
): string[] {
  const taken = new Map(Object.entries(entries));
  const rows = Object.entries(categories)
    .sort(([a], [b]) => Number(taken.has(b)) - Number(taken.has(a)))
    .map(([name, { listed, distinct }]) => [
      name,
      String(listed),
      String(distinct),
      String(taken.get(name) ?? '-'),
    ]);
  const shown = all ? rows : rows.slice(0, CATEGORIES_SHOWN);
  return [
    [
      file,
      ...published.map(({ name, credit, licence }) => `${name}, by ${credit}. Licence: ${licence}`),
    ].join('\n'),
    table([['', 'listed', 'distinct', 'for the model'], ...shown]),
    shown.length < rows.length ? `and ${rows.length - shown.length} more categories, which --all lists` : '',
    counts['no category'] ? `no category (${counts['no category']})` : '',
    ...listByKind(
      notes.map(({ kind, place, entry, cause }) => ({
        kind,
        line: `${place}, ${JSON.stringify(entry)}: ${cause}`,
      })),
      all,
    ),
  ];
}

function formatReport(report: LexiconReport, all?: boolean): string {
  const { files, overrides, unreadable, coverage, positive, negative, neutral } = report;
  const items = [
    ...overrides.map(({ entry, file, from, to }) => ({
      kind: 'overruled',
      line: `${JSON.stringify(entry)} was ${from}, and ${file} makes it ${to}`,
    })),
    ...(unreadable ?? []).map((entry) => ({
      kind: 'unreadable for the encoder',
      line: JSON.stringify(entry),
    })),
  ];
  return [
    ...files.flatMap((file) => formatFile(file, all)),
    `In all: ${positive} positive, ${negative} negative and ${neutral} neutral entries` +
      (unreadable ? `, of which the encoder cannot read ${unreadable.length}` : ''),
    ...listByKind(items, all),
    coverage &&
      `Texts with an entry: ${Object.entries(coverage)
        .map(([kind, share]) => `${kind} ${percent(share)}`)
        .join(', ')}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function addLexiconCommand(program: Command): void {
  const parent = program.command('lexicon').description('work with dictionaries');
  const check = parent
    .command('check')
    .description('say what dictionaries hold, and what the model gets from them')
    .argument('<file...>', 'dictionaries, merged in this order; builtin and builtin-zh ship')
    .option('--encoder <name|dir>', 'also list the entries that this encoder cannot read')
    .option('--data <file>', 'also measure how many of these labelled texts hold an entry')
    .option('--all', 'list every note, not just the first of each kind');
  withCommonFlags(check).action(async (lexicon: string[], { set, json, all, ...flags }: CheckFlags) => {
    const { checkLexicon } = await import('../checks/check-lexicon.js');
    keepMemorySteady();
    const report = await checkLexicon({
      ...flags,
      lexicon,
      set: await parseAssignments(set),
      onEvent: showEvent,
    });
    console.log(json ? JSON.stringify(report) : formatReport(report, all));
  });

  const build = parent
    .command('build')
    .description('propose dictionary words from the texts that train would train on')
    .requiredOption('--data <file>', 'labelled rows, without the test texts')
    .option(
      '--validation <file>',
      'the one that train will get; without it, the texts that train holds out are left out',
    )
    .option('--config <file>', 'the config that train will get')
    .option('--lexicon <file>', 'propose only words that are not in this dictionary; repeatable', collect)
    .option('--size <number>', 'the most words of each polarity; by default 300', wholeNumber)
    .option('--out <file>', 'a .csv, .json or .yaml file; by default CSV on standard output')
    .option('--overwrite', 'replace that file');
  withCommonFlags(build, 'data.splitSeed=1').action(async ({ set, json, ...flags }: BuildFlags) => {
    const { buildLexicon, proposalsCsv } = await import('../checks/build-lexicon.js');
    const built = await buildLexicon({ ...flags, set: await parseAssignments(set), onEvent: showEvent });
    if (json) console.log(JSON.stringify(built));
    // The hashes of the texts would bury the words on a screen.
    else if (flags.out === undefined)
      process.stdout.write(proposalsCsv(built.words, process.stdout.isTTY ? [] : built.builtFrom));
    else if (built.words.length > 0) console.log(`${flags.out}: ${built.words.length} words`);
  });
}
