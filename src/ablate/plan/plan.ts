import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Runtime } from '../../backend/runtime.js';
import { VERSION } from '../../base/version.js';
import { firstWindowOf, type Preprocessor, type Target } from '../../data/batch/targets.js';
import { requireUnseenByDictionaries } from '../../data/lexicon/built-from.js';
import { type Lexicon, openLexicons } from '../../data/lexicon/lexicon.js';
import { Matcher } from '../../data/lexicon/matching.js';
import type { Merged } from '../../data/lexicon/merge.js';
import type { Dataset, Example } from '../../data/rows/example.js';
import { reportNotes } from '../../data/rows/notes.js';
import { readingOf } from '../../data/rows/reading-settings.js';
import { BY_SPELLING, BY_WORDS } from '../../data/text/same-text.js';
import { InputError } from '../../errors.js';
import { behaviourLanguage, type Language } from '../../evaluate/behaviour.js';
import { notify } from '../../events.js';
import { type LoadedLosses, loadLosses, requireLoaded, withLosses } from '../../losses/load-own.js';
import type { RunRecord } from '../../run/folder.js';
import { preprocessorFor, readDataFor, trainingTargets, usableTargets } from '../../run/reading.js';
import { openWithEncoder } from '../../train/freezing.js';
import { chooseTuning, givenSettings } from '../../train/options.js';
import { inheritedConfig } from '../../train/prepare/inherit.js';
import type { InitialWeights } from '../../train/prepare/initial-weights.js';
import {
  describeData,
  initialWeightsOf,
  type Inputs,
  readInputs,
  recordOf,
} from '../../train/prepare/prepare.js';
import { classWeights, prepareTrainingData } from '../../train/prepare/training-data.js';
import type { AblateOptions } from '../options.js';
import { dictionaryShare, recast } from '../run/coverage.js';
import {
  type Arm,
  readStoredRows,
  type StoredRows,
  SWEEP_FORMAT,
  type SweepRecord,
} from '../sweep-folder.js';
import { atSizes, gridPoints, linkArms, planArms, shown } from './arms.js';
import { splitParts } from './parts.js';
import { requireSuitablePool, withoutTests } from './pool.js';
import { keepDefaults, keptLexicon, requireSameRows, startingWeights, type Stored } from './resume.js';
import { testsOf } from './tests.js';

/** What an arm's cells start from. */
export interface Setup {
  arm: Arm;
  initial: InitialWeights;
  record: RunRecord;
  /** Its real dictionary. */
  lexicon: Lexicon;
  losses: LoadedLosses;
}

/** A sweep that is ready to run. Every input has been checked, and nothing has been written. */
export interface Plan extends StoredRows {
  folder: string;
  record: SweepRecord;
  lexicon: Lexicon;
  runtime: Runtime;
  /** By the arm's id. */
  setups: Map<string, Setup>;
  /** One for each row, as the config that the arms vary reads them. */
  examples: Example[];
  /** Without the test texts. A cell also leaves out those that it trains and validates on. */
  unlabelled?: Dataset;
  /** For the behaviour checks: the training texts' language, and the hashes of all that trains or validates. */
  checks?: { language: Language; seen: { texts: string[] } };
  tokenised: { initial: InitialWeights; maxLength: number; targets: Target[] };
}

const DEFAULT_SEEDS = 5;
const MAX_SEEDS = 1000;

/** The dictionaries that the grid names, by their files. */
async function gridLexicons(options: AblateOptions): Promise<Map<string, Merged>> {
  const lexicons = new Map<string, Merged>();
  for (const { lexicon } of gridPoints(options.grid)) {
    const key = JSON.stringify(lexicon);
    if (lexicon && !lexicons.has(key))
      lexicons.set(key, await openLexicons(lexicon as string[], { onEvent: options.onEvent }));
  }
  return lexicons;
}

/** Finds each encoder once. A hub's encoder stays at the revision that the sweep began with. */
function initialWeightsFinder(
  options: AblateOptions,
  stored?: Stored,
): (inputs: Inputs) => Promise<InitialWeights> {
  const byEncoder = new Map<string, InitialWeights>();
  return async (inputs) => {
    const { config } = inputs;
    const { name, revision } = config.encoder;
    const key = JSON.stringify([name, revision]);
    const pinned = stored?.record.config.encoder;
    const isPinned = pinned?.name === name && pinned.revision === revision;
    const encoder = { ...config.encoder, revision: isPinned ? stored!.record.encoder.revision : revision };
    if (!byEncoder.has(key))
      byEncoder.set(key, await initialWeightsOf({ ...inputs, config: { ...config, encoder } }, options));
    return byEncoder.get(key)!;
  };
}

/** Test rows that have been admitted stay, even those that count as unreadable today. */
async function testTargets(test: Dataset, preprocessor: Preprocessor, stored?: Stored): Promise<Target[]> {
  if (!stored?.record.rules?.isAdmitted) return usableTargets(test, preprocessor);
  const kept = new Set(readStoredRows(stored.folder).rows.map(({ text }) => text));
  const readable = new Set(
    (await usableTargets({ ...test, unusable: [] }, preprocessor)).map(({ example }) => example),
  );
  const targets = await trainingTargets(test, preprocessor);
  return targets.filter(({ example }) => readable.has(example) || kept.has(example.text));
}

export async function planSweep(folder: string, options: AblateOptions, stored?: Stored): Promise<Plan> {
  const { seeds = DEFAULT_SEEDS, folds: foldCount = 1, onEvent } = options;
  if (!Number.isInteger(seeds) || seeds < 1 || seeds > MAX_SEEDS)
    throw new InputError(`--seeds is how many seeds to run: a whole number from 1 to ${MAX_SEEDS}.`);
  const losses = await loadLosses(options.loss);
  const given = withLosses(givenSettings(options), losses);
  if (stored) keepDefaults(stored, given);
  chooseTuning(given, Object.keys(options.grid ?? {}));
  const inputs = await readInputs(given, options);
  if (stored) inputs.lexicon = keptLexicon(stored, inputs, options);
  const { config, earlier, task, lexicon } = inputs;

  requireSuitablePool(inputs, options, stored);
  const lexicons = await gridLexicons(options);
  const lexiconOf = (files: string[]): Lexicon =>
    isDeepStrictEqual(files, config.lexicon) ? lexicon : lexicons.get(JSON.stringify(files))!.lexicon;
  const hashOf = (words: Lexicon): string => createHash('sha256').update(JSON.stringify(words)).digest('hex');
  const hashes = new Map([inputs, ...lexicons.values()].map(({ lexicon: words }) => [words, hashOf(words)]));
  const storedArms = stored ? [...stored.record.arms, ...stored.record.earlierArms] : [];
  const planned = planArms(config, options, (files) => {
    const hash = hashes.get(lexiconOf(files));
    return hash === hashes.get(lexicon) ? undefined : hash;
  });
  for (const arm of planned) {
    if (earlier) inheritedConfig(earlier, new Map(Object.entries(arm.overrides)));
    requireLoaded(arm.config, losses);
    classWeights(arm.config.loss.classWeights, task.labels, []);
  }

  const reading = { ...readingOf(config.data), labelled: true, onEvent };
  const tests: Dataset[] = [];
  for (const test of testsOf(options)) tests.push(await readDataFor(task, test, reading));
  const { format = SWEEP_FORMAT, rules } = stored?.record ?? {};
  const parts = splitParts(inputs, tests, foldCount, rules?.bySpelling ? BY_SPELLING : BY_WORDS, options);
  const held = [...parts.folds.flatMap(({ validation }) => validation), ...parts.folds[0]!.test];
  requireUnseenByDictionaries(
    [inputs, ...lexicons.values()].flatMap(({ dictionaries }) => dictionaries),
    held,
  );

  const available = Math.min(...parts.folds.map(({ train }) => train.length));
  const tooMany = options.rows?.filter((count) => count > available && count < Infinity) ?? [];
  if (tooMany.length > 0)
    notify(
      onEvent,
      `--rows ${tooMany.join(',')}: there are only ${available} training rows, so all of them train`,
    );
  const arms = linkArms(atSizes(planned, available, options.rows), storedArms);

  // Mistakes in the user's own files are reported before anything is downloaded.
  const findInitialWeights = initialWeightsFinder(options, stored);
  const { backend, initial } = await openWithEncoder(config, () => findInitialWeights(inputs), { onEvent });
  const setups = new Map<string, Setup>();
  for (const arm of arms) {
    const own = { ...inputs, config: arm.config };
    const found = await findInitialWeights(own);
    const record = recordOf(own, found);
    setups.set(arm.id, { arm, initial: found, record, lexicon: lexiconOf(arm.config.lexicon), losses });
  }

  const record = recordOf(inputs, initial);
  const run = {
    folder,
    record: { ...record, rules },
    tokenizer: initial.tokenizer,
    lexicon,
    seen: parts.seen,
  };
  const prepared = { run, config, datasets: parts.datasets, backend, source: initial.weights };
  const { trainingRows, validation } = await prepareTrainingData(prepared, options);
  const preprocessor = await preprocessorFor(run);
  const byFile: Target[][] = [];
  for (const test of parts.tests) {
    byFile.push(await testTargets(test, preprocessor, stored));
    reportNotes(test, options);
    if (byFile.at(-1)!.length === 0)
      throw new InputError(`${test.file}: no test row can be scored. Give other rows.`);
  }
  const tested = byFile.flat();
  const testFileOf = new Map(byFile.flatMap((own, file) => own.map(({ example }) => [example, file])));
  const targets = [
    ...trainingRows,
    ...validation,
    ...(rules?.firstWindowOnly ? tested.map(firstWindowOf) : tested),
  ];

  const examples = targets.map(({ example }) => example);
  const places = new Map(examples.map((example, index) => [example, index]));
  const indices = (part: Example[]): number[] => part.flatMap((example) => places.get(example) ?? []);
  const folds = parts.folds.map((fold) => ({
    train: indices(fold.train),
    validation: indices(fold.validation),
    test: indices(fold.test),
  }));
  const gridFiles = [...lexicons.keys()].map((key) => JSON.parse(key) as string[]);
  const varied = gridFiles.map((files) => ({
    name: `lexicon=${shown(files, gridFiles)}`,
    lexicon: lexiconOf(files),
  }));
  const matchers = await Promise.all(varied.map((each) => Matcher.build(each.lexicon, initial.tokenizer)));
  const matched = varied.length > 0 ? matchers.map((matcher) => recast(targets, false, matcher)) : [targets];
  const rows = targets.map((target, row) => {
    const { text, entity, spans, label } = target.example;
    const hasDictionaryWord = matched.some((under) => dictionaryShare(under[row]!) > 0);
    return {
      text,
      entity,
      spans,
      label: label!,
      hasDictionaryWord,
      dictionaryShare: dictionaryShare(target),
      testFile: testFileOf.get(target.example) || undefined,
    };
  });
  const language = behaviourLanguage(trainingRows.map(({ example }) => example.text));
  const testPaths = tests.map(({ file }) => resolve(file));
  if (stored) requireSameRows(stored, { rows, folds }, task.labels);

  return {
    folder,
    record: {
      format,
      ...(rules && { rules }),
      createdBy: `bert-dca ${VERSION}`,
      labels: task.labels,
      wholeText: task.wholeText,
      data: { ...record.data, test: tests[0] && describeData(tests[0]) },
      testFiles:
        tests.length > 1
          ? tests.map((test, file) => ({ ...describeData(test), name: shown(testPaths[file], testPaths) }))
          : undefined,
      setAside: parts.setAside,
      encoder: record.encoder,
      startingWeights: await startingWeights([...setups.values()], stored),
      lexicons: record.lexicons,
      gridLexicons: varied.length > 0 ? varied : undefined,
      config,
      arms,
      earlierArms: storedArms.filter(({ id }) => !setups.has(id)),
      seeds: Array.from({ length: seeds }, (_, index) => config.train.seed + index),
      testHidden: options.hideTest ?? false,
    },
    rows,
    folds,
    lexicon,
    runtime: backend.runtime,
    setups,
    examples,
    unlabelled: withoutTests(inputs, parts.tests, options),
    checks: language && { language, seen: { texts: Object.values(parts.seen).flat() } },
    tokenised: { initial, maxLength: record.maxLength, targets },
  };
}
