import type { Tokenizer } from '../tokenizer/tokenizer.js';
import { spacedOut } from './chinese.js';

/** The ways a cased vocabulary may meet a lower-case entry. */
function caseForms(entry: string, { ignoresCase }: Tokenizer): string[] {
  // Beyond ASCII, capitals may not lead back to the entry: ß becomes ss.
  if (ignoresCase && /^[ -~]*$/.test(entry)) return [entry];
  const capitalise = (pattern: RegExp): string => entry.replace(pattern, (letter) => letter.toUpperCase());
  return [...new Set([entry, capitalise(/^./u), capitalise(/(?<=^|[\s-])./gu), entry.toUpperCase()])];
}

/** Stands for whatever precedes an entry. It is a private-use character, which no piece joins to a letter. */
const BEFORE = '\u{10fffd}';

/** For each form, its tokens in each setting that changes them. */
async function tokensOf(forms: string[], tokenizer: Tokenizer): Promise<number[][][]> {
  if (tokenizer.family === 'wordPiece')
    return (await tokenizer.tokenize(forms)).map(({ ids }) => [ids.slice(1, -1)]);
  // The other families put a space into the next token, and may add one at the start of a text.
  const after = async (prefix: string): Promise<number[][]> => {
    const span = { start: [...prefix].length, end: Infinity };
    const texts = await tokenizer.tokenize(forms.map((form) => prefix + form));
    return texts.map((text) => text.within(span).map((token) => text.ids[token]!));
  };
  const [joined, spaced] = await Promise.all([after(BEFORE), after(`${BEFORE} `)]);
  // A space that stays a token of its own is no part of the word.
  return joined.map((ids, form) =>
    spaced[form]!.slice(1).join() === ids.join() ? [ids] : [ids, spaced[form]!],
  );
}

/** For each entry, the token sequences that spell it, but for those with an unknown token. */
export async function spellingsOf(entries: string[], tokenizer: Tokenizer): Promise<number[][][]> {
  // Some sets have a space after each Chinese character, which only WordPiece does not see.
  const spacings = (form: string): string[] =>
    tokenizer.family === 'wordPiece' || !CHINESE.test(form) ? [form] : [...new Set([form, spacedOut(form)])];
  const forms = entries.map((entry) => caseForms(entry, tokenizer).flatMap(spacings));
  const tokens = await tokensOf(forms.flat(), tokenizer);
  let next = 0;
  return forms.map(({ length }) =>
    tokens
      .slice(next, (next += length))
      .flat()
      .filter((ids) => ids.length > 0 && !ids.includes(tokenizer.unknownId)),
  );
}

const CHINESE = /\p{sc=Han}+/u;

/**
 * Chinese entries match substrings, and a Unigram piece may hold several words. Gives each piece that holds an
 * entry the value of its longest, or on a tie its earliest.
 */
export function piecesHolding<Value>(entries: Map<string, Value>, tokenizer: Tokenizer): Map<number, Value> {
  const holders = new Map<number, Value>();
  if (tokenizer.family !== 'unigram' || ![...entries.keys()].some((entry) => CHINESE.test(entry)))
    return holders;
  tokenizer.pieces.forEach((piece, id) => {
    const run = CHINESE.exec(piece)?.[0] ?? '';
    for (let length = run.length; length > 0; length--) {
      for (let start = 0; start + length <= run.length; start++) {
        const value = entries.get(run.slice(start, start + length));
        if (value !== undefined) return void holders.set(id, value);
      }
    }
  });
  return holders;
}
