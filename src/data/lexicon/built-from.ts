import { cut } from '../../base/lists.js';
import { InputError } from '../../errors.js';
import type { Example } from '../rows/example.js';
import { samenessOf } from '../text/same-text.js';

// A dictionary that `lexicon build` wrote names the texts whose labels chose its words, by their hashes. They are
// lines of plain text, so they outlast a spreadsheet in which the words are pruned or sorted.

const PREFIX = 'built from texts: ';
/** A spreadsheet's cell holds 32,767 characters. */
const HASHES_IN_LINE = 1000;

/** The key of those lines in JSON and YAML. */
export const BUILT_FROM_KEY = 'builtFrom';

export function builtFromLines(hashes: string[]): string[] {
  return cut(hashes, HASHES_IN_LINE).map((line) => PREFIX + line.join(' '));
}

/** None for any other line. */
export function hashesInLine(line: unknown): string[] {
  return typeof line === 'string' && line.startsWith(PREFIX)
    ? (line.match(/\b[0-9a-f]{16,20}\b/g) ?? [])
    : [];
}

export interface BuiltFrom {
  file: string;
  /** See `textHash`. Empty for a dictionary that was not built from labelled texts. */
  builtFrom: string[];
}

/** Why these dictionaries would inflate the scores of the `held` texts, which are to validate or test. */
export function builtFromRefusal(dictionaries: BuiltFrom[], held: Example[]): string | undefined {
  for (const { file, builtFrom } of dictionaries) {
    if (builtFrom.length === 0) continue;
    const { hash: hashOf } = samenessOf(builtFrom);
    const wanted = new Set(held.map(({ text }) => hashOf(text)));
    const { length } = builtFrom.filter((hash) => wanted.has(hash));
    if (length === 0) continue;
    return (
      `${file}: the labels of ${length} of the ${wanted.size} texts that would validate or test helped to choose ` +
      'its words, which would inflate their scores. Keep the split that lexicon build had, or run bert-dca data ' +
      'split and build the dictionary from the training file alone.'
    );
  }
  return undefined;
}

export function requireUnseenByDictionaries(dictionaries: BuiltFrom[], held: Example[]): void {
  const refusal = builtFromRefusal(dictionaries, held);
  if (refusal) throw new InputError(refusal);
}
