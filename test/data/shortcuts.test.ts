// Plain English takes quicker paths, which must give what the general ones do.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { textKey } from '../../src/data/text/same-text.js';
import { readEncoderTokenizer } from '../../src/data/tokenizer/encoder-tokenizer.js';
import type { Tokens } from '../../src/data/tokenizer/tokenizer.js';
import { scratchFolder } from '../support/machine.js';
import { TOKENIZER_KINDS, writeTokenizer } from '../support/tokenizers.js';

const piece = fc.constantFrom(
  ...'Acme gain rose BBB a 5 www [SEP] \'s ’ € é 增 . , : - ! " ( %'.split(' '),
  ' ',
  ' ',
  ' ',
);
const text = fc.array(piece, { maxLength: 10 }).map((pieces) => pieces.join(''));

test.each(TOKENIZER_KINDS)(
  '%s gives many texts at once the tokens that it gives each alone',
  async (kind) => {
    const tokenizer = await readEncoderTokenizer(writeTokenizer(scratchFolder(), kind));
    const texts = fc.sample(text, { seed: 1, numRuns: 600 });
    const read = (tokens: Tokens) => [tokens.ids, tokens.offsets, tokens.within({ start: 3, end: 9 })];
    const together = await Promise.all(
      [texts.slice(0, 300), texts.slice(300)].map((half) => tokenizer.tokenize(half)),
    );
    const alone = await Promise.all(texts.map((one) => tokenizer.tokenize([one])));
    expect(together.flat().map(read)).toEqual(alone.flat().map(read));
  },
);

test('a soft hyphen, which takes the general path, leaves the key of a text as it is', () => {
  const property = fc.property(text, (end) => {
    expect(textKey(`up ${end}`)).toBe(textKey(`\u00adup ${end}`));
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});
