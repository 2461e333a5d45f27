import type { Lexicon } from '../data/lexicon/lexicon.js';
import { Matcher } from '../data/lexicon/matching.js';
import { readEncoderTokenizer } from '../data/tokenizer/encoder-tokenizer.js';
import { SetupError } from '../errors.js';
import { notify, type Observed } from '../events.js';
import { readEncoderConfig } from '../models/encoders/families.js';
import { resolveEncoder } from '../models/hub/hub.js';
import type { Config } from '../run/config.js';
import type { TrainOptions } from '../train/options.js';
import type { Reader } from '../train/prepare/inspect/tokens.js';

/** Those of `train`'s options that say what it reads. */
export type TrainingSources = Pick<
  TrainOptions,
  'config' | 'data' | 'validation' | 'encoder' | 'lexicon' | 'aliases' | 'set' | 'onEvent'
>;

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
    notify(onEvent, message);
    return undefined;
  }
}
