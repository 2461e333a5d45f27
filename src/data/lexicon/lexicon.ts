import { basename } from 'node:path';
import { z } from 'zod';
import { notify } from '../../events.js';
import { fileSha256 } from '../../io/files.js';
import { isChinese } from '../text/chinese.js';
import type { DictionaryOptions } from './contents.js';
import type { Dictionary } from './dictionary.js';
import type { Lexicon, Merged } from './merge.js';
import { BUILTIN_FILES } from './names.js';

// Scoring needs this file too, so the readers of dictionaries load only when one is read.

export { POLARITIES, type Polarity } from './listing.js';
export { resolveLexicon } from './names.js';
export type { Lexicon };

export function isBuiltinLexicon(name: string): boolean {
  return BUILTIN_FILES.has(name);
}

const LEAST_CHINESE_SHARE = 0.1;

/** Chinese news quotes English, so it gets both. */
export function defaultLexicons(texts: readonly { text: string }[]): string[] {
  const chinese = texts.filter(({ text }) => isChinese(text)).length;
  return chinese > 0 && chinese >= LEAST_CHINESE_SHARE * texts.length
    ? ['builtin', 'builtin-zh']
    : ['builtin'];
}

export interface LexiconSource {
  /** Without its folder. */
  name: string;
  /** Absent for a built-in one, which changes between releases. */
  sha256?: string;
  licence?: string;
  credit?: string;
}

/** An exported model holds its dictionary, so the terms of the published lists in it go with the run. */
export async function describeDictionaries(dictionaries: Dictionary[]): Promise<LexiconSource[]> {
  return Promise.all(
    dictionaries.map(async ({ file, published }) => {
      if (isBuiltinLexicon(file)) return { name: file, licence: 'MIT' };
      const joined = (field: 'licence' | 'credit'): string =>
        published
          .map((list) => (published.length > 1 ? `${list.name}: ${list[field]}` : list[field]))
          .join('. ');
      const terms = published.length > 0 && { licence: joined('licence'), credit: joined('credit') };
      return { name: basename(file), sha256: await fileSha256(file), ...terms };
    }),
  );
}

export async function describeLexicons(files: string[]): Promise<LexiconSource[]> {
  return describeDictionaries((await openLexicons(files)).dictionaries);
}

/** `readLexicons`, with each file's own dictionary. */
export async function openLexicons(files: string[], options: DictionaryOptions = {}): Promise<Merged> {
  const { mergeDictionaries, mergeNotices, requirePolarities } = await import('./merge.js');
  const merged = await mergeDictionaries(files, options);
  merged.dictionaries.forEach(requirePolarities);
  for (const message of mergeNotices(merged)) notify(options.onEvent, message);
  return merged;
}

/**
 * Merges dictionaries into the model's three categories, in lower case. An entry that one file lists on two sides
 * is left out of that file. Where files disagree on an entry, the later one wins.
 */
export async function readLexicons(files: string[], options: DictionaryOptions = {}): Promise<Lexicon> {
  return (await openLexicons(files, options)).lexicon;
}

const entries = z.array(z.string().trim()).default([]);

/** A run's own dictionary, which may be empty. */
export const storedLexiconSchema: z.ZodType<Lexicon> = z.strictObject({
  positive: entries,
  negative: entries,
  neutral: entries,
});
