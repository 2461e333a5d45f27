import { readEncoderTokenizer } from '../../data/encoder-tokenizer.js';
import type { Dataset } from '../../data/example.js';
import { labelOrder } from '../../data/labels.js';
import type { Lexicon } from '../../data/lexicon.js';
import { Matcher } from '../../data/matching.js';
import { readingOf } from '../../data/reading-settings.js';
import { InputError, SetupError } from '../../errors.js';
import type { Observed } from '../../events.js';
import { readEncoderConfig } from '../../models/encoder-config.js';
import { resolveEncoder } from '../../models/hub.js';
import type { Config } from '../../run/config.js';
import { isWholeText, readData, readDataFor } from '../../run/reading.js';
import type { Datasets } from '../holdout.js';
import type { TrainOptions } from '../options.js';
import type { Reader } from './tokens.js';

/** Those of `train`'s options that say what it reads. */
export type SourceOptions = Pick<
  TrainOptions,
  'config' | 'data' | 'validation' | 'encoder' | 'lexicon' | 'set' | 'onEvent'
>;

/** Reads the labelled files as `train` would. */
export async function readDatasets(
  config: Config,
  options: SourceOptions,
): Promise<Datasets & { labels: string[] }> {
  const [data, held] = [config.data.train ?? options.data, config.data.validation ?? options.validation];
  if (data === undefined) throw new InputError('No data. Name a labelled file with --data.');
  const reading = { ...readingOf(config.data), labelled: true, onEvent: options.onEvent };
  const train: Dataset = await readData(data, reading);
  const labels = labelOrder(train.examples);
  const named = Object.entries(config.data.columns).filter(([, name]) => name !== undefined);
  const task = { labels, wholeText: isWholeText(train), columns: Object.fromEntries(named) };
  return {
    train,
    validation: held === undefined ? undefined : await readDataFor(task, held, reading),
    labels,
  };
}

/** Needs the encoder's tokenizer but not its weights. Undefined, with a notice, if that cannot be fetched. */
export async function openReader(
  config: Config,
  lexicon: Lexicon,
  { onEvent }: Observed,
): Promise<Reader | undefined> {
  const { name, revision } = config.encoder;
  try {
    const { folder } = await resolveEncoder(name, { revision, parts: ['config', 'tokenizer'], onEvent });
    const { positions } = readEncoderConfig(folder).architecture;
    const tokenizer = await readEncoderTokenizer(folder);
    const matcher = await Matcher.build(lexicon, tokenizer);
    return {
      encoder: name,
      preprocessor: { tokenizer, matcher, maxLength: Math.min(config.data.maxLength, positions) },
    };
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    const message = `Without a tokenizer, token lengths, unknown tokens and dictionary matches are not measured. ${error.message}`;
    onEvent?.({ type: 'notice', message });
    return undefined;
  }
}
