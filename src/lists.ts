import { quoted } from './table/entry.js';

/** The first few, for a message. */
export const someOf = (names: readonly string[], most = 5): string =>
  names.slice(0, most).join(', ') + (names.length > most ? ', …' : '');

/** Of columns, firms or levels to choose from. */
export const listed = (names: readonly string[], most = 20): string =>
  someOf(names.slice(0, most + 1).map(quoted), most);

export const wordSet = (words: string): Set<string> => new Set(words.split(' '));
