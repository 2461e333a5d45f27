import { execFileSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import type { Dataset } from '../../src/data/rows/example.js';
import { findMentions } from '../../src/data/text/spans.js';
import { collect } from '../../src/io/table/peek.js';
import { readDataFor, streamDataFor } from '../../src/run/reading.js';
import { scratchFolder } from './files.js';

const { folder, write } = scratchFolder();
const json = JSON.stringify;
const task = { labels: ['negative', 'positive'], wholeText: false, columns: {} };
const stream = (data: Parameters<typeof streamDataFor>[1], options = {}) =>
  collect(streamDataFor(task, data, { labelled: false, ...options }));
const brief = (chunks: Dataset[]) =>
  chunks.flatMap(({ examples }) =>
    examples.map(({ index, place, entity, spans, label }) => json([index, place, entity, spans, label])),
  );
const items = Array.from({ length: 2500 }, (_, n) => ({
  text: `Acme ${n} beats Zeta`,
  entities: { Acme: 'pos', Zeta: 'neg' },
}));
const lines = items.map((item) => json(item)).join('\n');

it.each([
  ['a.jsonl', lines],
  ['a.json', json(items)],
  [
    'a.csv',
    ['text,entities', ...items.map(({ text }) => `${text},"{'Acme': 'pos', 'Zeta': 'neg'}"`)].join('\n'),
  ],
  [
    'a.tsv',
    [
      'word\ttag\tsentence_id',
      ...items.map((_, n) => `Acme\tB-POS\t${n}\nbeats\tO\t${n}\nZeta\tB-NEG\t${n}`),
    ].join('\n'),
  ],
])('gives in chunks what one reading of %s gives', async (name, content) => {
  const file = write(name, content);
  const chunks = await stream(file, { labelled: true });
  expect(chunks.length).toBeGreaterThan(1);
  expect(chunks.map(({ examples }) => examples[0]!.entity)).toEqual(chunks.map(() => 'Acme'));
  expect(brief(chunks)).toHaveLength(5000);
  expect(brief(chunks)).toEqual(brief([await readDataFor(task, file, { labelled: true })]));
});

it('reads a pipe once, and only as far as it is asked', async () => {
  const pipe = join(folder, 'pipe');
  execFileSync('mkfifo', [pipe]);
  const [chunks] = await Promise.all([stream(pipe), writeFile(pipe, lines)]);
  expect(brief(chunks)).toHaveLength(5000);

  let [given, closed] = [0, false];
  async function* endless() {
    try {
      for (; ; given++) yield { text: 'Acme rose', entity: 'Acme' };
    } finally {
      closed = true;
    }
  }
  for await (const chunk of streamDataFor(task, endless(), { labelled: false }))
    if (chunk.examples.length > 0) break;
  expect([given < 5000, closed]).toEqual([true, true]);
});

it('uses a field that first appears late', async () => {
  const late = json({ text: 'Acme, Acme', entities: 'Acme', start: 6, end: 10 });
  expect((await stream(write('a.jsonl', `${lines}\n${late}`))).at(-1)!.examples.at(-1)!.spans).toEqual([
    { start: 6, end: 10 },
  ]);
});

it('without labels, notes each bad row in its place and goes on', async () => {
  const good = json({ text: 'Acme 涨涨涨涨涨涨涨涨涨涨涨涨', entity: 'Acme' });
  const bad = [
    '{"text":',
    '7',
    json({ text: 'A', entity: 'A', start: 'x', end: 1 }),
    json({ text: 'A', entity: '["A' }),
    json({ text: {}, entity: 'A' }),
  ];
  const content = Buffer.concat([
    Buffer.from([good, ...bad, ''].join('\n')),
    Buffer.from('{"text":"\xff"}\n', 'latin1'),
    Buffer.from(good),
  ]);
  const [chunk] = await stream(write('a.jsonl', content));
  expect(chunk!.examples.map(({ index }) => index)).toEqual([0, 7]);
  expect(chunk!.unusable.map(({ index, place, cause }) => `${index} ${place}: ${cause}`)).toEqual(
    [
      'not valid JSON',
      'not an object',
      'are not offsets',
      'cannot read the entities',
      'the text is {}',
      '--encoding',
    ].map((cause, at) => expect.stringMatching(new RegExp(`^${at + 1} line ${at + 2}: .*${cause}`))),
  );
  const [table] = await stream(write('a.csv', 'text,entity\nA, up,A\n"B,B\nC,C'));
  expect([table!.unusable.map(({ place }) => place), table!.examples[0]!.index]).toEqual([
    ['line 2', 'line 3'],
    2,
  ]);
  await expect(stream(write('a.jsonl', '{\n"text": "A"\n}\n{}'))).rejects.toThrow('not valid JSON');
});

it('lets the caller find the entities', async () => {
  const entities = (text: string) =>
    ['Acme', 'Zeta']
      .map((entity) => ({ entity, spans: findMentions(text, entity).spans, fields: { ticker: entity[0] } }))
      .filter(({ spans }) => spans.length > 0);
  const [chunk] = await stream(
    write('a.csv', 'day,headline\n1,Acme beats Zeta\n2,Quiet day\n3,\n4,Zeta falls'),
    { entities },
  );
  expect(
    chunk!.examples.map(({ index, fields }) => [index, fields.day, fields.entity, fields.ticker].join()),
  ).toEqual(['0,1,Acme,A', '1,1,Zeta,Z', '3,4,Zeta,Z']);
  expect(chunk).toMatchObject({
    withoutEntities: [{ place: 'line 3' }],
    unusable: [{ index: 2, cause: 'the text is blank' }],
  });
});
