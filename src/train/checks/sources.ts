import { readEncoderTokenizer } from '../../data/encoder-tokenizer.js';
import type { Lexicon } from '../../data/lexicon.js';
import { Matcher } from '../../data/matching.js';
import { SetupError } from '../../errors.js';
import type { Observed } from '../../events.js';
import { readEncoderConfig } from '../../models/encoder-config.js';
import { resolveEncoder } from '../../models/hub.js';
import type { Config } from '../../run/config.js';
import type { TrainOptions } from '../options.js';
import type { Reader } from './tokens.js';

/** Those of `train`'s options that say what it reads. */
export type SourceOptions = Pick<
  TrainOptions,
  'config' | 'data' | 'validation' | 'encoder' | 'lexicon' | 'set' | 'onEvent'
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
    onEvent?.({ type: 'notice', message });
    return undefined;
  }
}
