import { hash } from 'node:crypto';
import { basename } from 'node:path';
import { InputError } from '../../errors.js';
import type { Dataset, Origin } from './example.js';
import { unifyLabels } from './labels.js';
import type { ReadOptions } from './rows.js';

/** Each path of a list of paths. Anything else is one source. */
export function sourcesOf<Source>(data: Source | readonly string[]): (Source | string)[] {
  const isList = Array.isArray(data) && data.length > 0 && data.every((item) => typeof item === 'string');
  return isList ? [...new Set<string>(data)] : [data as Source];
}

/** For one of several files, which need not share their columns: a named one applies where the file has it. */
export function amongSeveral({ columns = {}, trainedColumns, ...options }: ReadOptions): ReadOptions {
  const named = Object.entries(columns).filter(([, name]) => name !== undefined);
  return { ...options, trainedColumns: { ...trainedColumns, ...Object.fromEntries(named) } };
}

/** Names that can be published: each keeps only as many of its folders as tell it from the others. */
export function shortNames(files: string[]): string[] {
  const tail = (file: string, steps: number): string => file.split('/').slice(-steps).join('/');
  return files.map((file) => {
    const isOwn = (steps: number): boolean =>
      files.every((other) => other === file || tail(other, steps) !== tail(file, steps));
    let steps = 1;
    while (!isOwn(steps)) steps++;
    return tail(file, steps);
  });
}

/** One dataset of all the rows, each of which knows its file. */
export function joinDatasets(datasets: Dataset[]): Dataset {
  if (datasets.length === 1) return datasets[0]!;
  const names = shortNames(datasets.map(({ file }) => file));
  const parts = datasets.map(({ file, sha256, terms }, at) => {
    const first = datasets.find((other) => other.sha256 === sha256)!;
    if (first !== datasets[at])
      throw new InputError(`${file} has the same content as ${first.file}. Leave one of them out.`);
    return { name: names[at]!, sha256, ...terms };
  });
  let count = 0;
  for (const [at, { examples, unusable, repaired }] of datasets.entries()) {
    for (const row of [examples, unusable, repaired].flat<Origin[][]>())
      Object.assign(row, {
        file: names[at],
        index: count + row.index,
        place: `${row.place} of ${names[at]}`,
      });
    count += examples.length + unusable.length;
  }
  const examples = datasets.flatMap((dataset) => dataset.examples);
  unifyLabels(examples);
  return {
    file: datasets.map(({ file }) => basename(file)).join(' + '),
    sha256: hash('sha256', parts.map(({ sha256 }) => sha256).join()),
    parts,
    examples,
    unusable: datasets.flatMap(({ unusable }) => unusable),
    repaired: datasets.flatMap(({ repaired }) => repaired),
  };
}
