import { join, resolve } from 'node:path';
import { lexiconFiles } from '../../data/lexicon/names.js';
import { InputError } from '../../errors.js';
import { notify } from '../../events.js';
import type { ChosenColumns } from '../input/roles.js';
import { flagOf } from '../options.js';
import { type OutOptions, requireFolder } from '../output.js';
import { estimateEffects } from './effects.js';
import { readFitted } from './fitted.js';
import { CLAUSES_FILE, CONTEXTS_FILE, SHARES_FILE } from './folder.js';
import type { Measured, MeasureOptions } from './measure.js';
import { openOutcomes, type OutcomeOptions } from './outcomes.js';
import { describeChoice, writeContextsReport } from './report.js';
import type { ContextsResult } from './results.js';
import { type ContextsSettings, settingsOf } from './settings.js';
import { readShares } from './shares.js';

export interface ContextsOptions
  extends MeasureOptions, OutcomeOptions, OutOptions, Partial<ContextsSettings> {
  /** Filings, text files, folders of them, or tables with a text column. */
  files?: string | readonly string[];
  /** An earlier `out`, or its contexts.json: gives the documents those contexts in place of fitting any. */
  apply?: string;
  /** An earlier `out`: takes its shares in place of any documents. */
  reuse?: string;
}

type Name = keyof ContextsOptions;
const SEARCHING: Name[] = ['minK', 'maxK', 'references'];
const FITTING: Name[] = ['k', 'sample', ...SEARCHING];
/** The options that each makes pointless. */
const EXCLUDED: [Name, Name[]][] = [
  ['reuse', ['apply', 'encoder', 'lexicon', 'model', 'section', 'metadata', ...FITTING]],
  ['apply', FITTING],
  ['k', SEARCHING],
];

function requireSense(options: ContextsOptions): void {
  const { files = [], reuse, out, outcomes, formula } = options;
  const has = (name: Name): boolean => options[name] !== undefined;
  for (const [name, excluded] of EXCLUDED) {
    const idle = has(name) && excluded.find(has);
    if (idle) throw new InputError(`${flagOf(idle)} has no bearing with ${flagOf(name)}. Leave one out.`);
  }
  if (files.length > 0 === (reuse !== undefined))
    throw new InputError('Give either documents, or --reuse with the --out of an earlier run.');
  if (reuse === undefined && out === undefined)
    throw new InputError('Give --out FOLDER, where the contexts and the shares are kept.');
  if ((outcomes === undefined) !== (formula === undefined) || (!formula && (has('cluster') || has('vcov'))))
    throw new InputError(
      'A regression needs both --outcomes TABLE and --formula, as in "y ~ size | firm + year".',
    );
}

/** `document` is the outcomes' role, and names the texts too only where one table holds both. */
function textColumns({ files = [], outcomes, columns = {} }: ContextsOptions): ChosenColumns {
  const { document, ...others } = columns;
  const isShared =
    typeof outcomes === 'string' && [files].flat().some((file) => resolve(file) === resolve(outcomes));
  return isShared ? { id: document, ...others } : others;
}

function summaryOf({ fitted, counts }: Measured): ContextsResult {
  const { encoder, shares, sampled, gap } = fitted;
  const total = (column: Int32Array): number => column.reduce((sum, count) => sum + count, 0);
  const contexts = fitted.contexts.map(({ central }, at) => ({
    context: at + 1,
    clauses: total(counts.all[at]!),
    negative: total(counts.negative[at]!),
    positive: total(counts.positive[at]!),
    central,
  }));
  const clauses = contexts.reduce((sum, context) => sum + context.clauses, 0);
  return { documents: counts.documents.length, clauses, ...shares, encoder, sampled, gap, contexts };
}

/** Sentiment by context: clusters the documents' clauses by meaning, and relates each cluster's tone to an outcome. */
export async function studyContexts(options: ContextsOptions): Promise<ContextsResult> {
  const { files = [], apply, reuse, outcomes, formula, out, onEvent } = options;
  const settings = settingsOf(options);
  requireSense(options);
  const earlier = apply ?? reuse;
  const saved = earlier === undefined ? undefined : readFitted(earlier);
  const baselineFor = outcomes === undefined ? undefined : await openOutcomes(outcomes, formula!, options);

  const inputs = [
    files,
    outcomes,
    options.metadata,
    lexiconFiles(options.lexicon),
    apply,
    apply && join(apply, CONTEXTS_FILE),
  ];
  requireFolder(options, inputs, reuse === undefined ? [CONTEXTS_FILE, SHARES_FILE, CLAUSES_FILE] : []);
  let measured: Measured;
  if (reuse === undefined) {
    const { measureContexts } = await import('./measure.js');
    const job = { files: [files].flat(), out: out!, settings, saved, check: baselineFor };
    measured = await measureContexts(job, { ...options, columns: textColumns(options) });
  } else {
    measured = { fitted: saved!, counts: await readShares(reuse, saved!) };
  }
  const study = summaryOf(measured);
  if (!saved && study.gap?.k === null) notify(onEvent, describeChoice(study));

  try {
    const { counts } = measured;
    study.effects =
      baselineFor && (await estimateEffects(counts, baselineFor(counts.documents), settings, options));
  } catch (error) {
    if (error instanceof InputError && reuse === undefined)
      error.message += ` The shares are saved: run the regression again with --reuse ${out}.`;
    throw error;
  }
  return { ...study, report: out === undefined ? undefined : await writeContextsReport(out, study, options) };
}
