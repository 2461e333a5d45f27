import { resolve } from 'node:path';
import { categoryKey, namesCategory } from './listing.js';

/** These stand for the dictionaries that ship, wherever a dictionary file is named. */
export const BUILTIN_FILES = new Map([
  ['builtin', 'assets/lexicon-en.json'],
  ['builtin-zh', 'assets/lexicon-zh.json'],
]);

/** Splits `negative=words.txt`. Only a category's name counts before the `=`, as a path may hold one too. */
export function parseName(name: string): { file: string; category?: string } {
  const [, category, file] = /^([\p{L}_-]+)=(.+)$/su.exec(name) ?? [];
  return category && namesCategory(category)
    ? { file: file!, category: categoryKey(category) }
    : { file: name };
}

/** The files that these dictionaries are read from. */
export function lexiconFiles(names: string | readonly string[] = []): string[] {
  return [names].flat().map((name) => parseName(name).file);
}

/** The same dictionary, named so that it is found from any working folder. */
export function resolveLexicon(name: string, folder: string): string {
  if (BUILTIN_FILES.has(name)) return name;
  const { file, category } = parseName(name);
  return (category ? `${category}=` : '') + resolve(folder, file);
}
