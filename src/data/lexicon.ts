import { basename } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { fileSha256, readParsed } from '../files.js';
import { packageFile } from '../paths.js';

export const POLARITIES = ['positive', 'negative', 'neutral'] as const;
export type Polarity = (typeof POLARITIES)[number];

/** Words and phrases by category. */
export type Lexicon = Record<Polarity, string[]>;

/** Stands for the built-in English dictionary wherever a dictionary file is named. */
const BUILTIN_LEXICON = 'builtin';

export function isBuiltinLexicon(name: string): boolean {
  return name === BUILTIN_LEXICON;
}

export function defaultLexicons(texts: readonly { text: string }[]): string[] {
  return texts.length >= 0 ? [BUILTIN_LEXICON] : [];
}

export interface LexiconSource {
  /** Without its folder. */
  name: string;
  /** Absent for a built-in one, which changes between releases. */
  sha256?: string;
  licence?: string;
  credit?: string;
}

export async function describeLexicons(files: string[]): Promise<LexiconSource[]> {
  return Promise.all(
    files.map(async (file) =>
      isBuiltinLexicon(file)
        ? { name: file, licence: 'MIT' }
        : { name: basename(file), sha256: await fileSha256(file) },
    ),
  );
}

const SHAPE = 'a dictionary is JSON or YAML with lists of words under "positive", "negative" and "neutral"';
const entries = z.array(z.string().trim()).default([]);
const lexiconSchema = z.strictObject({ positive: entries, negative: entries, neutral: entries }, SHAPE);

/** The category of each entry, in lower case. */
function parseLexicon(text: string): Map<string, Polarity> {
  // JSON is YAML too. Under the failsafe schema, NULL and FALSE stay words.
  const lexicon = lexiconSchema.parse(parse(text, { schema: 'failsafe' }));
  const polarities = new Map<string, Polarity>();
  for (const polarity of POLARITIES) {
    for (const entry of lexicon[polarity].filter(Boolean)) {
      const other = polarities.get(entry.toLowerCase()) ?? polarity;
      if (other !== polarity)
        throw new Error(`"${entry}" is both ${other} and ${polarity}. Keep it in one list.`);
      polarities.set(entry.toLowerCase(), polarity);
    }
  }
  if (polarities.size === 0) throw new Error(`it has no words: ${SHAPE}.`);
  return polarities;
}

/** Merges dictionaries, in lower case. Where they disagree on an entry, the later one wins. */
export function readLexicons(files: string[]): Promise<Lexicon> {
  const paths = files.map((file) =>
    file === BUILTIN_LEXICON ? packageFile('assets/lexicon-en.json') : file,
  );
  const polarities = new Map(paths.flatMap((path) => [...readParsed(path, parseLexicon)]));
  const merged: Lexicon = { positive: [], negative: [], neutral: [] };
  for (const [entry, polarity] of polarities) merged[polarity].push(entry);
  return Promise.resolve(merged);
}

/** A run's own dictionary, which may be empty. */
export const storedLexiconSchema: z.ZodType<Lexicon> = lexiconSchema;
