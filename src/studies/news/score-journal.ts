import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { z } from 'zod';
import { VERSION } from '../../base/version.js';
import { InputError } from '../../errors.js';
import { ChunkStore, readChunk } from '../../io/chunk-store.js';
import { writing } from '../../io/out-file.js';
import type { Item } from './items.js';
import type { Scorer, Verdict } from './scorer.js';

/** Hashes of the scorer and of a chunk's items. Its line has their verdicts too. */
const sourcesSchema = z.object({ scorer: z.string(), items: z.string() });

const LINE_START = '{"scorer":"';

function digestOf(items: Item[]): string {
  const lines = items.map(({ text, firms, found }) => {
    const mentions = found.map(
      ({ name, spans }) => name + spans.map(({ start, end }) => ` ${start}-${end}`).join(''),
    );
    return `${text}\t${firms.join('\t')}\t\t${mentions.join('\t')}`;
  });
  return hash('sha1', lines.join('\n'));
}

/**
 * Keeps each chunk's verdicts in a file, and gives back those of an earlier job. They stand only if the same scorer
 * made them of the same items, as cleaned and linked, so no file or setting needs a check of its own.
 */
export async function withJournal(
  scorer: Scorer,
  file: string,
  overwrite?: boolean,
): Promise<{ resumed: number; score: Scorer['score'] }> {
  const store = new ChunkStore(file, sourcesSchema, 'inline');
  await writing(file, store.recover());
  const opening = existsSync(file)
    ? String(await readChunk({ file, start: 0, bytes: LINE_START.length }))
    : '';
  if (!LINE_START.startsWith(opening))
    throw new InputError(`${file} is needed for the job's scores, but holds something else. Move it.`);
  const identity = hash('sha1', VERSION + scorer.identity);
  const describe = (different: { scorer: string }): string =>
    'the scores of an earlier job whose ' +
    (different.scorer === identity ? 'news, aliases or settings' : 'model, dictionary, version or runtime');
  return {
    resumed: 0,
    async score(this: { resumed: number }, items) {
      const sources = { scorer: identity, items: digestOf(items) };
      const chunk = await writing(file, store.reuse(sources, { overwrite, describe }));
      if (chunk) {
        this.resumed += items.length;
        return (JSON.parse(String(await readChunk(chunk))) as { verdicts: Verdict[] }).verdicts;
      }
      const verdicts = await scorer.score(items);
      await writing(file, store.append(`${JSON.stringify({ ...sources, verdicts })}\n`, sources));
      return verdicts;
    },
  };
}
