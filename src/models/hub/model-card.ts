import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { attempt } from '../../errors.js';
import { MODEL_CARD } from '../encoders/files.js';

const cardSchema = z.object({
  license: z.union([z.string(), z.array(z.string())]),
  license_name: z.string().optional(),
});

/** The licence at the head of a folder's model card. A card that is absent or malformed names none. */
export function readLicence(folder: string): string | undefined {
  return attempt(() => {
    const text = new TextDecoder().decode(readFileSync(join(folder, MODEL_CARD)));
    const head = /^\s*---\s*\n(.*?)\r?\n---/s.exec(text)?.[1] ?? '';
    const card = cardSchema.parse(parse(head, { schema: 'failsafe', logLevel: 'error' }));
    const names = [card.license]
      .flat()
      .map((name) => (name === 'other' ? (card.license_name ?? name) : name));
    return names.join(', ') || undefined;
  });
}
