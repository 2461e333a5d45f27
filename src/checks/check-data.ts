import { builtFromRefusal } from '../data/lexicon/built-from.js';
import { defaultLexicons, openLexicons } from '../data/lexicon/lexicon.js';
import { resolveConfig } from '../run/resolve-config.js';
import { givenSettings } from '../train/options.js';
import { readDatasets } from '../train/prepare/datasets.js';
import { divideTexts, partition, sharingRefusal } from '../train/prepare/holdout.js';
import { type FileReport, inspect, type Inspection } from '../train/prepare/inspect/inspect.js';
import { labelRefusals } from '../train/prepare/inspect/labels.js';
import { openReader, type TrainingSources } from './sources.js';

export type CheckDataOptions = TrainingSources;

/** The figures at its top level are those of the training file. */
export interface DataReport
  extends FileReport, Pick<Inspection, 'split' | 'findings' | 'warnings' | 'refusals'> {
  /** `shared` counts the rows whose texts are also training texts. */
  validation: (FileReport & { shared: number }) | null;
  encoder: string;
  lexicons: string[];
}

/** Runs `train`'s checks with `train`'s options, and reports what `train` would refuse instead of throwing. */
export async function checkData(options: CheckDataOptions): Promise<DataReport> {
  const given = givenSettings(options);
  const config = resolveConfig(given);
  const { labels, ...datasets } = await readDatasets(config, options);
  const lexicons = given.has('lexicon') ? config.lexicon : defaultLexicons(datasets.train.examples);
  const { lexicon, dictionaries } = await openLexicons(lexicons, { onEvent: options.onEvent });
  const reader = await openReader(config, lexicon, options);
  const seen = divideTexts(datasets, config);
  const { files, split, shared, findings, warnings, refusals } = await inspect(
    datasets,
    seen,
    labels,
    reader,
  );
  return {
    ...files.train,
    validation: files.validation ? { ...files.validation, shared: shared.length } : null,
    encoder: config.encoder.name,
    lexicons,
    split,
    warnings,
    refusals: [
      ...labelRefusals(datasets.train, labels, config.data),
      sharingRefusal(datasets, seen),
      dictionaries.some(({ builtFrom }) => builtFrom.length > 0)
        ? builtFromRefusal(dictionaries, partition(datasets, seen).validation)
        : undefined,
      ...refusals,
    ].filter((refusal) => refusal !== undefined),
    findings,
  };
}
