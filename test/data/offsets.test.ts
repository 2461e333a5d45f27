import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { datasetFromRows, readDataset } from '../../src/data/rows/dataset.js';
import type { Dataset, Row } from '../../src/data/rows/example.js';
import { scratchFolder } from './files.js';

const { write } = scratchFolder();
const fromRows = (rows: Row[]) => datasetFromRows(rows, { labelled: false });
const targets = ({ examples }: Dataset) =>
  examples.map(({ entity, spans }) => `${entity}@${spans[0]!.start}`);
const causes = ({ unusable }: Dataset) => unusable.map(({ cause }) => cause);
const doccano = (...tasks: [string, ...number[][]][]) => {
  const lines = tasks.map(([text, ...spans]) =>
    JSON.stringify({ text, label: spans.map((span) => [...span, 'pos']) }),
  );
  return readDataset(write('doccano.jsonl', lines.join('\n')), { labelled: true });
};

const LENGTHS: Record<string, (text: string) => number> = {
  'code points': (text) => [...text].length,
  'UTF-16 units': (text) => text.length,
  'code points, with a CRLF as one': (text) => [...text.replaceAll('\r\n', '\n')].length,
  'UTF-16 units, with a CRLF as one': (text) => text.replaceAll('\r\n', '\n').length,
  graphemes: (text) => [...new Intl.Segmenter('en').segment(text)].length,
};

describe('how a tool counts', () => {
  const filler = fc
    .array(fc.constantFrom('🚀 ', '𠮷 ', 'up ', '\r\n', '\n', 'e\u0301 ', '👩‍💻 ', '🇩🇪 ', '👍🏽，'), {
      maxLength: 4,
    })
    .map((pieces) => pieces.join(''));

  it.each(Object.entries(LENGTHS))('finds spans that count %s, named or not', (_, lengthOf) => {
    const [first, second] = ['Quillfeatherstonehaughworthington', 'Brackenridgewaterhousemanufacturing'];
    const property = fc.property(filler, filler, fc.boolean(), (top, middle, named) => {
      const text = `${top}${first} gains ${middle}${second} slumps`;
      const before = (name: string) => text.slice(0, text.indexOf(name));
      const rows = [first, second].map((name) => {
        const start = lengthOf(before(name));
        return { text, start, end: start + name.length, ...(named && { entity: name }) };
      });
      expect(targets(fromRows(rows))).toEqual(
        [first, second].map((name) => `${name}@${[...before(name)].length}`),
      );
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it('follows UTF-16 units, though another mention is nearer', () => {
    const text = `${'🚀'.repeat(6)} Acme v Acme`;
    expect(targets(fromRows([{ text, entity: 'Acme', start: 13, end: 17 }]))).toEqual(['Acme@7']);
  });

  it("lets a text's spans choose together, as one may hold its name by chance", () => {
    const text = `${'\r\n'.repeat(8)}Orb up, Orb down`;
    const rows = [8, 16].map((start) => ({ text, entity: 'Orb', start, end: start + 3 }));
    expect(targets(fromRows(rows))).toEqual(['Orb@16', 'Orb@24']);
  });

  it("lets the file's other texts choose, and does not guess without them", async () => {
    const doubtful: [string, number[]] = ['早报\r\n午评\r\n看好青松股价', [8, 10]];
    const joined = await doccano(doubtful, ['快讯\r\n白鹤下跌', [3, 5]]);
    expect(targets(joined)).toEqual(['青松@10', '白鹤@4']);
    const apart = await doccano(doubtful, ['快讯\r\n看空白鹤，', [6, 8]]);
    expect(targets(apart)).toEqual(['看好@8', '白鹤@6']);
    expect(causes(await doccano(doubtful, ['白鹤下跌', [0, 2]]))).toEqual([
      expect.stringContaining('offsets 8-10 could mean "看好" at 8 or "青松" at 10'),
    ]);
  });

  it('leaves code points alone where they fit', () => {
    const dataset = fromRows([{ text: '🚀看好青松股价\r\n', start: 3, end: 5 }]);
    expect([targets(dataset), dataset.repaired]).toEqual([['青松@3'], []]);
  });
});

describe('offsets that no count explains', () => {
  const text = 'Today Orbit Bank buys two NBFCs';

  it('sets aside those that cut a word, but for a name before a suffix', () => {
    const dataset = fromRows(
      [4, 5, 7, 12, 26].map((start) => ({ text, start, end: start === 12 ? 19 : start + 4 })),
    );
    expect(targets(dataset)).toEqual(['NBFC@26']);
    expect(causes(dataset)).toEqual([
      'offsets 4-8 hold "y Or", which cuts a word',
      'offsets 5-9 hold "Orb", which cuts a word',
      'offsets 7-11 hold "rbit", which cuts a word',
      'offsets 12-19 hold "Bank bu", which cuts a word',
    ]);
  });

  it('refuses a labelled file in which many do', async () => {
    await expect(doccano([text, [7, 12], [13, 18], [6, 11]])).rejects.toThrow('2 of 3 rows cannot be used');
  });

  it("does not move a row onto another row's mention", () => {
    const story = 'Orb climbs early, but then Orb sinks';
    const at = (start: number, end = start + 3) => ({ text: story, entity: 'Orb', start, end });
    const dataset = fromRows([at(0), at(12)]);
    expect(targets(dataset)).toEqual(['Orb@0']);
    expect(causes(dataset)).toEqual([expect.stringContaining("its nearest mention is another row's")]);
    expect(targets(fromRows([at(0), at(0, 4), at(25)]))).toEqual(['Orb@0', 'Orb@0', 'Orb@27']);
  });
});
