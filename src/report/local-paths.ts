import { basename, isAbsolute } from 'node:path';
import { parseName } from '../data/lexicon/names.js';

// A report gets passed around, so it names files without the folders that they were in.

/** For a setting, whose paths are absolute. `negative=/lists/words.txt` keeps its category. */
export function withoutFolder(name: string): string {
  const { file } = parseName(name);
  return isAbsolute(file) ? name.slice(0, -file.length) + basename(file) : name;
}

/** A folder's name may hold spaces, but ends in none, so a match stops short of the next path. */
const FOLDERS = /(?<![^\s'"(=[])\/(?:[^\s/](?:(?:(?!: )[^/\n])*[^\s/'"(=[])?\/)+/g;

/** For an error's message. */
export function withoutFolders(message: string): string {
  return message.replace(FOLDERS, '');
}
