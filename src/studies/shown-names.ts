import { isAbsolute, normalize, relative, resolve, sep } from 'node:path';

const isOutside = (path: string): boolean => isAbsolute(path) || normalize(path).split(sep)[0] === '..';

/**
 * Files' names for reports and tables, which must not show where on this machine they lie. A path within the working
 * folder stays as it was given. Another starts at the last part of its `inputs` entry, which is the file itself or the
 * folder that it was found in, or as far before that as tells the files apart.
 */
export function shownNames(paths: string[], inputs = paths): string[] {
  const distinct = (names: string[]): number => new Set(names.map(normalize)).size;
  const deepest = inputs.reduce((most, input) => Math.max(most, resolve(input).split(sep).length), 0);
  const namesBy = (parts: number): string[] =>
    paths.map((path, at) =>
      isOutside(inputs[at]!) ? relative(resolve(inputs[at]!, '../'.repeat(parts)), path) : path,
    );
  for (let parts = 1; parts < deepest; parts++) {
    const names = namesBy(parts);
    if (distinct(names) === distinct(paths)) return names;
  }
  return namesBy(1);
}
