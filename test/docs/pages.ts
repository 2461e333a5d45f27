import { readFileSync } from 'node:fs';
import { packageFile } from '../../src/base/paths.js';

const FENCED = /^ *```(\w*)\n(.*?)^ *```$/gms;

/** A Markdown page, by its path from the project's root. */
export function readPage(path: string) {
  const source = readFileSync(packageFile(path), 'utf8');
  return {
    prose: source.replace(FENCED, ''),
    blocks: [...source.matchAll(FENCED)].map(([, language, code]) => ({ language: language!, code: code! })),
  };
}
