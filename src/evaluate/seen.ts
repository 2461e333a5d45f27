import { statSync } from 'node:fs';
import { datasetFromRows } from '../data/rows/dataset.js';
import type { Row } from '../data/rows/example.js';
import { fetchIfPublic } from '../data/rows/public-sets.js';
import { readingOf } from '../data/rows/reading-settings.js';
import { sourcesOf } from '../data/rows/several-files.js';
import { knownBy } from '../data/text/same-text.js';
import { InputError } from '../errors.js';
import { notify, type Observed } from '../events.js';
import type { Model } from '../infer/model.js';
import type { ScoringOptions } from '../infer/options.js';
import { fileSha256 } from '../io/files.js';
import { sourceName, STANDARD_INPUT } from '../io/table/source.js';

export interface SeenOptions {
  /** Also score what the model trained or validated on. That flatters it. */
  includeSeen?: boolean;
}

/** As training records it. Undefined for what can be read only once. */
async function sha256Of(
  { parts: { task } }: Model,
  options: Omit<ScoringOptions, 'model'>,
): Promise<string | undefined> {
  const { data } = options;
  if (Array.isArray(data)) {
    const reading = { ...readingOf(options), wholeText: task.wholeText, trainedColumns: task.columns };
    return datasetFromRows(data as Row[], { labelled: false, ...reading }).sha256;
  }
  if (typeof data !== 'string') return undefined;
  const path = data === STANDARD_INPUT ? '/dev/stdin' : await fetchIfPublic(data, {});
  try {
    return statSync(path).isFile() ? await fileSha256(path) : undefined;
  } catch {
    // The reader says what is wrong with the path.
    return undefined;
  }
}

/** Tells the texts to set aside. A bundle knows only whole files, so such a file is refused. */
export async function seenTest(
  model: Model,
  options: Omit<ScoringOptions, 'model' | 'data'> &
    SeenOptions & { data: ScoringOptions['data'] | readonly string[] },
): Promise<(text: string) => boolean> {
  const { seen } = model.parts;
  if (options.includeSeen) return () => false;
  if ('texts' in seen) return knownBy(seen.texts);
  for (const data of sourcesOf<ScoringOptions['data']>(options.data)) {
    const file = typeof data === 'string' ? sourceName(data) : 'rows';
    const sha256 = await sha256Of(model, { ...options, data });
    if (sha256 !== undefined && seen.files.includes(sha256)) {
      throw new InputError(
        `${file}: the bundle's model trained or validated on this very data. Give other texts, or pass --include-seen.`,
      );
    }
    const message = `A bundle cannot tell which texts it has seen, so none of ${file} is set aside. Its run can`;
    notify(options.onEvent, message);
  }
  return () => false;
}

/** Null for a bundle, which cannot know. */
export function seenCount(model: Model, setAside: number): number | null {
  return 'texts' in model.parts.seen ? setAside : null;
}

export function reportSeen(file: string, seen: number, left: number, { onEvent }: Observed): void {
  if (left === 0 && seen === 0) throw new InputError(`${file}: no row can be scored. Give other rows.`);
  if (left === 0) {
    throw new InputError(
      `${file}: nothing is left to score, as the run trained or validated on the texts of ${seen} rows. ` +
        'Give other texts, or pass --include-seen.',
    );
  }
  const message = `${file}: set aside ${seen} rows whose texts the run trained or validated on`;
  if (seen > 0) notify(onEvent, message);
}
