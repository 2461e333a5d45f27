import { describe, expect, it } from 'vitest';
import { readDataset, type ReadOptions } from '../../src/data/rows/dataset.js';
import type { Dataset } from '../../src/data/rows/example.js';
import { scratchFolder } from './files.js';

const { write } = scratchFolder();
const read = (items: object[], options?: Partial<ReadOptions>) =>
  readDataset(write('export.json', JSON.stringify(items)), { labelled: true, ...options });
const labels = ({ examples }: Dataset) => examples.map(({ entity, label }) => `${entity} ${label}`);
const causes = ({ unusable }: Dataset) => unusable.map(({ cause }) => cause);

const text = 'Orb climbs as Kite sinks';
const [orb, kite] = [
  { start: 0, end: 3 },
  { start: 14, end: 18 },
];
const says = (label: string, more = {}) => ({
  result: [{ from_name: 'label', value: { ...orb, labels: [label] } }],
  ...more,
});

describe('a path or URL in place of the text', () => {
  it.each([
    '/data/upload/3/9f-wire.txt',
    '/data/local-files/?d=wire/7',
    's3://desk/wire/7',
    'https://example.com/wire/7',
    'C:\\Desk files\\wire 7.txt',
    'wire/7.html',
  ])('refuses %s, with spans or a choice', async (address) => {
    const choice = { result: [{ from_name: 'sentiment', value: { choices: ['pos'] } }] };
    for (const annotation of [says('pos'), choice]) {
      await expect(read([{ data: { text: address }, annotations: [annotation] }])).rejects.toThrow(
        'is a path or URL in place of the text',
      );
    }
    expect((await read([{ text: address }], { labelled: false })).examples).toEqual([]);
  });

  it('keeps texts that mention one, and the odd post that is only a link', async () => {
    const texts = [
      'https://example.com/a',
      'Orb climbs: see wire.html',
      'Orb.com',
      '//@orb: up http://a.b/c.html',
    ];
    expect((await read(texts.map((one) => ({ text: one, label: 'pos' })))).examples).toHaveLength(4);
  });
});

describe('Prodigy', () => {
  const task = (answer: string, more: object) => ({ text, _input_hash: 1, _task_hash: 2, answer, ...more });
  const answers = ['accept', 'reject', 'ignore'];

  it('takes only accepted spans, whether or not their column is named', async () => {
    const spans = [
      { ...orb, label: 'POS' },
      { ...kite, label: 'POS', answer: 'reject' },
    ];
    const tasks = answers.map((answer) => task(answer, { spans, tokens: [{ text: 'Orb', id: 0 }] }));
    for (const columns of [{}, { entity: 'spans' }]) {
      const dataset = await read(tasks, { columns });
      expect(labels(dataset)).toEqual(['Orb positive']);
      expect(
        causes(dataset)
          .map((cause) => /"(\w+)"/.exec(cause)![1])
          .join(' '),
      ).toBe('reject reject reject ignore ignore');
    }
    expect((await read(tasks, { labelled: false })).examples).toHaveLength(6);
  });

  it('reads a choice or an accepted label, for the text or for the span that was shown', async () => {
    for (const asked of [{ label: 'NEG' }, { accept: ['NEG'], options: [{ id: 'NEG' }, { id: 'POS' }] }]) {
      const tasks = (more: object) => answers.map((answer) => task(answer, { ...asked, ...more }));
      expect(labels(await read(tasks({ spans: [], meta: {} })))).toEqual(['undefined negative']);
      expect(labels(await read(tasks({ entity: 'Kite' })))).toEqual(['Kite negative']);
      expect(labels(await read(tasks({ spans: [{ ...kite, label: 'ORG' }] })))).toEqual(['Kite negative']);
    }
  });
});

describe('rejected answers', () => {
  it("gives no vote to an annotation that Label Studio's reviewers rejected", async () => {
    const reviews = (...verdicts: boolean[]) => ({
      reviews: verdicts.map((accepted, id) => ({ id, accepted })).reverse(),
    });
    const dataset = await read(
      [
        [says('neg', { last_action: 'rejected' }), says('neg', reviews(true, false)), says('pos')],
        [says('neu', reviews(false, true))],
        [says('neg', { ...reviews(false), last_action: 'updated' })],
        [says('neg', reviews(false))],
      ].map((annotations) => ({ data: { text }, annotations })),
    );
    expect(labels(dataset)).toEqual(['Orb positive', 'Orb neutral', 'Orb negative']);
    expect(causes(dataset)).toEqual(['a reviewer rejected it']);
  });

  it.each([
    ['answer', 'accept', 'reject'],
    ['status', 'Validated', 'Discarded'],
    ['AssignmentStatus', 'Approved', 'Rejected'],
  ])('sets aside a row by its %s', async (column, good, bad) => {
    const dataset = await read([
      { text, entity: 'Orb', label: 'pos', [column]: good },
      { text, entity: { Kite: 'pos' }, [column]: bad },
      { text, entity: 'Kite', label: null, [column]: bad },
    ]);
    expect(labels(dataset)).toEqual(['Orb positive']);
    expect(causes(dataset)).toEqual([1, 2].map(() => `its ${column} is "${bad}"`));
  });
});
