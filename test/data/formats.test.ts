import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readDataset, type ReadOptions } from '../../src/data/rows/dataset.js';
import type { Dataset } from '../../src/data/rows/example.js';
import { scratchFolder } from './files.js';

const { write } = scratchFolder();
const json = JSON.stringify;
const read = (name: string, content: string | Buffer, options?: Partial<ReadOptions>) =>
  readDataset(write(name, content), { labelled: true, ...options });
const summary = ({ examples }: Dataset) =>
  examples.map(({ text, entity, label, spans }) => [text, entity, spans[0]!.start, label]);
const causes = (notes: Dataset['unusable']) => notes.map(({ place, cause }) => `${place}: ${cause}`);

const text = 'Acme Corp gains as Zeta slumps';
const expected = [
  [text, 'Acme Corp', 0, 'positive'],
  [text, 'Zeta', 19, 'negative'],
];
const [acme, zeta] = [
  { start: 0, end: 9, text: 'Acme Corp' },
  { start: 19, end: 23, text: 'Zeta' },
];
const tokens = text.split(' ');
const tags = ['B-POS', 'I-POS', 'O', 'O', 'B-NEG', 'O'];
const columns = (delimiter: string, ...lists: string[][]) =>
  tokens.map((_, at) => `${lists.map((list) => list[at]).join(delimiter)}\n`).join('');
const python = (list: string[]) => `"[${list.map((item) => `'${item}'`).join(', ')}]"`;
const region = (span: object, label: string, from_name = 'label', kind = 'labels') => ({
  from_name,
  value: { ...span, [kind]: [label] },
});
const task = (...annotations: object[]) => ({ id: 7, data: { text }, annotations, predictions: [] });
const min = (fields: object) => ({ text, id: 7, annotator: 1, annotation_id: 3, lead_time: 2.5, ...fields });
const minSpans = [
  { ...acme, labels: ['Positive'] },
  { ...zeta, labels: ['Negative'] },
];

it.each([
  ['studio.json', json([task({ result: [region(acme, 'Positive'), region(zeta, 'Negative')] })])],
  [
    'studio-choices.json',
    json([
      task({
        result: [
          region(acme, 'ORG'),
          region(acme, 'pos', 'mood', 'choices'),
          region(zeta, 'ORG'),
          region(zeta, 'neg', 'mood', 'choices'),
          region({}, 'Neutral', 'overall', 'choices'),
        ],
      }),
    ]),
  ],
  ['studio-min.json', json([min({ label: minSpans })])],
  [
    'studio-min-choices.json',
    json([min({ label: minSpans.map((span) => ({ ...span, labels: ['ORG'] })), mood: ['pos', 'neg'] })]),
  ],
  [
    'studio.csv',
    `annotation_id,annotator,id,label,lead_time,text\n3,1,7,"${json(minSpans).replaceAll('"', '""')}",2.5,${text}`,
  ],
  [
    'doccano.jsonl',
    json({
      id: 1,
      text,
      label: [
        [0, 9, 'POS'],
        [19, 23, 'NEG'],
      ],
      Comments: [],
    }),
  ],
  [
    'doccano-data.jsonl',
    json({
      id: 1,
      data: text,
      label: [
        [0, 9, 'POS'],
        [19, 23, 'NEG'],
      ],
    }),
  ],
  [
    'doccano-relations.jsonl',
    json({
      id: 1,
      text,
      relations: [],
      entities: [
        { id: 1, label: 'POS', start_offset: 0, end_offset: 9 },
        { id: 2, label: 'NEG', start_offset: 19, end_offset: 23 },
      ],
    }),
  ],
  [
    'pandas.csv',
    `text,entities\n${text},"[{'entity': 'Acme Corp', 'label': 'pos', 'sure': True}, {'entity': 'Zeta', 'label': 'neg', 'sure': None}]"`,
  ],
  [
    'bio.conll',
    `-DOCSTART- -X- O\n\n${columns(
      ' ',
      tokens,
      tokens.map(() => '-X-'),
      tags,
    )}\n`,
  ],
  ['bioes.tsv', columns('\t', tokens, ['B-positive', 'E-positive', 'O', 'O', 'S-negative', 'O'])],
  [
    'aspect.dat',
    columns(
      ' ',
      tokens,
      ['B-ASP', 'I-ASP', 'O', 'O', 'B-ASP', 'O'],
      ['Positive', 'Positive', '-100', '-100', 'Negative', '-100'],
    ),
  ],
  ['header.tsv', `token\ttag\n${columns('\t', tokens, tags)}`],
  ['no-header.csv', columns(',', tokens, tags)],
  ['lists.jsonl', json({ id: 1, tokens, pos_tags: [1, 2, 3, 4, 5, 6], ner_tags: tags })],
  ['lists.csv', `tokens,labels\n${python(tokens)},${python(tags)}`],
  ['spaced.csv', `sentence,tags\n${text},${tags.join(' ')}`],
  ['three-lines.raw', '$T$ gains as Zeta slumps\nAcme Corp\n1\r\nAcme Corp gains as $T$ slumps\nZeta\n-1\n'],
  ['chinese-names.csv', `文本,实体,情感\n${text},Acme Corp,利好\n${text},Zeta,负面`],
])('reads %s', async (name, content) => {
  const dataset = await read(name, content);
  expect(summary(dataset)).toEqual(expected);
  expect([...dataset.unusable, ...dataset.repaired]).toEqual([]);
});

describe('annotation tools', () => {
  it('votes, prefers ground truth, and counts what was skipped or tied', async () => {
    const says = (label: string, more = {}) => ({ result: [region(acme, label)], ...more });
    const dataset = await read(
      'a.json',
      json([
        task(says('pos'), says('neg'), says('pos'), says('neg', { was_cancelled: true })),
        task(says('pos'), says('neg')),
        task(says('pos'), says('pos'), says('neu', { ground_truth: true })),
        task(says('pos', { was_cancelled: true })),
      ]),
    );
    expect(dataset.examples.map(({ label }) => label)).toEqual(['positive', 'neutral']);
    expect(causes([...dataset.repaired, ...dataset.unusable])).toEqual([
      'item 1 (task 7), entity 1: the annotators differ (2 pos, 1 neg); took the commonest',
      'item 2 (task 7), entity 1: the annotators are split (1 pos, 1 neg)',
      'item 4 (task 7): not annotated, or skipped',
    ]);
  });

  it("merges JSON-MIN's items of one task", async () => {
    expect(
      summary(
        await read(
          'a.json',
          json([min({ label: minSpans }), min({ label: minSpans.slice(1), annotator: 2 })]),
        ),
      ),
    ).toEqual(expected);
  });

  it('reads choices, for the whole text or for an entity that the task names', async () => {
    const chosen = task({ result: [region({}, 'Negative', 'sentiment', 'choices')] });
    for (const items of [[chosen, task()], [min({ sentiment: 'Negative' })]])
      expect(summary(await read('a.json', json(items)))).toEqual([[text, undefined, 0, 'negative']]);
    const named = { ...chosen, data: { text, entity: 'Zeta', label: 'positive' } };
    expect(summary(await read('a.json', json([named])))).toEqual([expected[1]]);
    const lines = [['neg'], []].map((label) => json({ id: 1, text, label, Comments: [] }));
    expect(summary(await read('a.jsonl', lines.join('\n')))).toEqual([[text, undefined, 0, 'negative']]);
  });

  it('sets aside a span without its sentiment, and gives it neither its type nor the overall one', async () => {
    const done = [region(acme, 'ORG'), region(acme, 'pos', 'mood', 'choices')];
    const left = [region(zeta, 'ORG'), region({}, 'Neutral', 'overall', 'choices')];
    const typed = (span: object) => [{ ...span, labels: ['ORG'] }];
    for (const items of [
      [task({ result: done }), task({ result: left })],
      [task({ result: done }), task({ result: left.slice(0, 1) })],
      [min({ label: typed(acme), mood: 'pos' }), min({ id: 8, label: typed(zeta) })],
    ]) {
      const dataset = await read('a.json', json(items));
      expect(summary(dataset)).toEqual([expected[0]]);
      expect(dataset.unusable).toMatchObject([{ cause: 'the export gives it no label of its own' }]);
    }
    const unmatched = min({ label: [...typed(acme), ...typed(zeta)], mood: 'pos' });
    await expect(read('a.json', json([unmatched]))).rejects.toThrow('2 of 2 rows cannot be used');
  });

  it("never takes a label that was imported with a task for an annotator's", async () => {
    const imported = { entity: 'Zeta', model: 'positive' };
    const unopened = { id: 8, annotator: null, annotation_id: null, lead_time: null };
    const items = json([min({ ...imported, sentiment: 'neg' }), min({ ...imported, id: 9 })]);
    await expect(read('a.json', items)).rejects.toThrow('the label could be "model" or "sentiment"');
    expect(summary(await read('a.json', items, { columns: { label: 'sentiment' } }))).toEqual([expected[1]]);
    const overwritten = [
      min({ entity: 'Zeta', label: 'neg' }),
      min({ entity: 'Zeta', label: 'pos', ...unopened }),
    ];
    expect(summary(await read('a.json', json(overwritten)))).toEqual([expected[1]]);
  });

  it("knows JSON-MIN's choices by the whole column, and leaves a look-alike table alone", async () => {
    const { examples } = await read('a.json', json([min({ mood: 'Mixed' }), min({ id: 8, mood: 'pos' })]));
    expect(examples.map(({ label }) => label)).toEqual(['Mixed', 'positive']);
    const table = `id,annotator,annotation_id,text,entity,label\n1,a,1,${text},Acme Corp,pos\n1,a,2,${text},Zeta,neg`;
    expect(summary(await read('a.csv', table))).toEqual(expected);
  });

  it('finds a span after emoji and rare characters, in code points or UTF-16 units, named or not', async () => {
    const before = fc.array(fc.constantFrom('🚀', '𠮷', 'up', '\ufffd', 'e\u0301', '[SEP]'), {
      maxLength: 6,
    });
    const property = fc.asyncProperty(before, fc.boolean(), async (words, inUnits) => {
      const prefix = words.map((word) => `${word} `).join('');
      const story = `${prefix}Acmecorporation gains`;
      const start = inUnits ? prefix.length : [...prefix].length;
      const end = start + 15;
      for (const row of [
        { id: 1, text: story, label: [[start, end, 'pos']] },
        { text: story, start, end, label: 'pos' },
        { text: story, entity: 'Acmecorporation', start, end, label: 'pos' },
      ])
        expect(summary(await read('a.jsonl', json(row)))).toEqual([
          [story, 'Acmecorporation', [...prefix].length, 'positive'],
        ]);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
    expect(
      summary(await read('a.jsonl', json({ text: '🚀看好茅台股价', label: [[4, 6, '正面']] })))[0]![1],
    ).toBe('茅台');
  });
});

describe('tagged tokens', () => {
  it('ends sentences at empty rows or new ids, and joins Chinese without spaces', async () => {
    const want = [
      ['A股涨', 'A股', 0, 'positive'],
      ['万科跌', '万科', 0, 'negative'],
    ];
    const lines = 'A B-POS\n股 I-POS\n涨 O\n\n万科 B-NEG\n跌 O\n';
    expect(summary(await read('a.txt', lines))).toEqual(want);
    expect(summary(await read('a.csv', `word,tag\n${lines.replaceAll(' ', ',')}`))).toEqual(want);
    const withIds = 'Sentence #,Word,Tag\n1,A,B-POS\n,股,I-POS\n,涨,O\n2,万科,B-NEG\n2,跌,O';
    expect(summary(await read('a.csv', withIds))).toEqual(want);
  });

  it('keeps neighbouring entities apart, and a quote as a token', async () => {
    const { examples } = await read('a.tsv', 'token\ttag\nA\tB-POS\nB\tB-POS\nC\tI-NEG\n"\tO\nx\tO\n"\tO\n');
    expect(examples.map(({ text, entity }) => [text, entity])).toEqual(
      [...'ABC'].map((name) => ['A B C " x "', name]),
    );
  });

  it('does not take classes for tags', async () => {
    const dataset = await read('a.csv', `text,entity,label\n${text},Zeta,T-bill\n${text},Zeta,B-share`);
    expect(dataset.examples.map(({ label }) => label)).toEqual(['T-bill', 'B-share']);
  });

  it('asks for the names of numbered tags, and for one tag a token', async () => {
    const numbered = json({ tokens, tags: [1, 2, 0, 0, 3, 0] });
    await expect(read('a.jsonl', numbered)).rejects.toThrow('line 1: "1" is not a tag.');
    const labels = { 0: 'O', 1: 'B-POS', 2: 'I-POS', 3: 'B-NEG' };
    expect(summary(await read('a.jsonl', numbered, { labels }))).toEqual(expected);
    await expect(read('a.jsonl', json({ tokens, tags: tags.slice(1) }))).rejects.toThrow(
      '6 tokens but 5 tags',
    );
  });
});

describe('the $T$ form', () => {
  it('takes the mention that the placeholder marks', async () => {
    const { examples } = await read('a.txt', 'A$& up, then $T$ down\nA$&\nnegative');
    expect(examples).toMatchObject([{ text: 'A$& up, then A$& down', spans: [{ start: 13, end: 16 }] }]);
  });

  it('does not guess at 0, 1 and 2, nor shift after a missing line', async () => {
    await expect(read('a.txt', '$T$ up\nA\n1\n$T$ down\nB\n0')).rejects.toThrow(
      'line 1: the label "1" is a number',
    );
    await expect(read('a.txt', '$T$ up\nA\n$T$ down\nB\nneg')).rejects.toThrow(
      'line 1: not a sentence with $T$',
    );
  });
});

it.each([
  ['a.txt', 'Sales , at a@b.fi , rose in Seppälä .@positive\r\n"Loss" widened .@negative\r\n'],
  ['a.csv', 'positive,"Sales , at a@b.fi , rose in Seppälä ."\rnegative,"""Loss"" widened ."\r'],
  ['a.tsv', 'Sales , at a@b.fi , rose in Seppälä .\tpositive\n"Loss" widened .\tnegative'],
])('reads sentences and labels with no header from %s', async (name, content) => {
  expect(summary(await read(name, Buffer.from(content, 'latin1')))).toEqual([
    ['Sales , at a@b.fi , rose in Seppälä .', undefined, 0, 'positive'],
    ['"Loss" widened .', undefined, 0, 'negative'],
  ]);
});

describe('numbers as labels', () => {
  const labelsOf = async (cells: string[], options: Partial<ReadOptions>, column = 'label') =>
    (
      await read('a.tsv', [`text\t${column}`, ...cells.map((cell) => `up\t${cell}`)].join('\n'), options)
    ).examples
      .map(({ label }) => label)
      .join(' ');

  it('maps them, and refuses one that the mapping lacks', async () => {
    const labels = { 0: 'bearish', 1: 'positive', Flat: 'neutral' };
    expect(await labelsOf(['0', '1.0', 'FLAT', 'neg'], { labels })).toBe(
      'negative positive neutral negative',
    );
    await expect(labelsOf(['0', '2'], { labels })).rejects.toThrow(
      'line 3: the label "2" is a number that --labels',
    );
    await expect(labelsOf(['0', '1'], {})).rejects.toThrow('--labels 0=');
  });

  it('keeps two spellings of a sentiment apart if the mapping does', async () => {
    const labels = { 利好: 'strong', 正面: 'mild' };
    expect(await labelsOf(['利好', '正面'], { labels })).toBe('strong mild');
  });

  it('asks which of two numeric columns to cut', async () => {
    const cut = { thresholds: 0 };
    await expect(labelsOf(['-0.4\t1523'], cut, 'sentiment\tscore')).rejects.toThrow(
      'the label column could be "score" or "sentiment"',
    );
    expect(await labelsOf(['neu\t0.2'], { ...cut, wholeText: true }, 'sentiment\tscore')).toBe('positive');
  });

  it('cuts scores', async () => {
    const scores = ['-0.5', '−0.1', '0,1', '0.11'];
    expect(await labelsOf(scores, { thresholds: [-0.1, 0.1] }, 'score')).toBe(
      'negative neutral neutral positive',
    );
    expect(await labelsOf(scores, { thresholds: 0.1 })).toBe('negative negative positive positive');
    await expect(labelsOf(['1,000'], { thresholds: 0 })).rejects.toThrow('"1,000" is not a score');
  });
});
