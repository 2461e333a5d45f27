import { resolve } from 'node:path';
import { InputError } from '../../errors.js';
import type { Data } from '../../run/reading.js';
import type { AblateOptions } from '../options.js';

/** Each test file that is given, or the one list of rows. */
export function testsOf({ test }: Pick<AblateOptions, 'test'>): Data[] {
  if (test === undefined) return [];
  if (typeof test === 'string' || typeof test[0] !== 'string') return [test as Data];
  const files = test as string[];
  const twice = files.find(
    (file, index) => files.findIndex((other) => resolve(other) === resolve(file)) < index,
  );
  if (twice !== undefined) throw new InputError(`--test names ${twice} twice. Leave one out.`);
  return files;
}
