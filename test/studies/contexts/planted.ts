import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seededRandom } from '../../../src/base/random.js';
import { writeRows } from '../../support/tiny.js';

/** Repeated, so that even an encoder of random weights tells them apart. */
export const TOPICS = ['supply', 'taxation', 'hiring', 'cocoa'].map((word) => Array(6).fill(word).join(' '));

/**
 * Documents of 40 firms. Bad news of the first topic raises the outcome as much as that of the second lowers it, so
 * the document's whole negative share says nothing.
 */
export function plantedStudy(folder: string) {
  const random = seededRandom('planted contexts');
  const pick = <Item>(items: Item[]) => items[Math.floor(random() * items.length)]!;
  const rows = Array.from({ length: 240 }, (_, at) => {
    const clauses = Array.from({ length: 20 }, () => ({
      topic: pick(TOPICS),
      verb: pick(['fell', 'rose', 'said']),
    }));
    const bad = (topic: number) => {
      const own = clauses.filter((clause) => clause.topic === TOPICS[topic]);
      return own.length > 0 ? own.filter(({ verb }) => verb === 'fell').length / own.length : 1 / 3;
    };
    const text = clauses
      .map(
        ({ topic, verb }, place) =>
          `${place % 2 ? 'but' : 'The'} ${topic} ${verb} ${at + place}%${place % 2 ? '.' : ''}`,
      )
      .join(' ');
    const [firm, size] = [at % 40, random()];
    return {
      document: `d${at}`,
      text,
      firm: `f${firm}`,
      size,
      y: 10 * (bad(0) - bad(1)) + 2 * size + firm + random(),
    };
  });
  const lexicon = join(folder, 'words.json');
  writeFileSync(lexicon, JSON.stringify({ negative: ['fell'], positive: ['rose'] }));
  return {
    rows,
    files: [writeRows(join(folder, 'texts.jsonl'), rows)],
    lexicon: [lexicon],
    outcomes: rows.map(({ document, firm, size, y }) => ({ document, firm, size, y })).reverse(),
  };
}
