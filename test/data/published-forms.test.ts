import { expect, test } from 'vitest';
import { readDataset, type ReadOptions } from '../../src/data/rows/dataset.js';
import { scratchFolder } from './files.js';

const { write } = scratchFolder();
const read = (name: string, content: string, options: Partial<ReadOptions> = {}) =>
  readDataset(write(name, content), { labelled: true, ...options });
const summary = async (...given: Parameters<typeof read>) =>
  (await read(...given)).examples.map(({ text, entity, spans, label }) => [
    text,
    entity,
    spans[0]!.start,
    label,
  ]);

const text = 'Orla & Co up , Kite down';
const expected = [
  [text, 'Orla & Co', 0, 'positive'],
  [text, 'Kite', 15, 'negative'],
];
const sentence = (inside: string) =>
  `<sentence id="7"><text>Orla &amp; Co up , Kite down</text>\r\n${inside}</sentence>`;
const opinion = (target: string, polarity: string, from: number, to: number) =>
  `<Opinion target="${target}" category="A#B" polarity="${polarity}" from="${from}" to="${to}"/>`;
const terms = `<?xml version="1.0"?>\r\n<sentences>${sentence(
  `<aspectTerms><aspectTerm term="Orla &amp; Co" polarity="positive" from="0" to="9"/>
   <aspectTerm term='Kite' polarity="negative" from="15" to="19"></aspectTerm></aspectTerms>`,
)}</sentences>`;

test.each<[string, string, Partial<ReadOptions>?]>([
  ['terms.xml', terms],
  [
    'opinions.xml',
    `<Reviews><Review><sentences>${sentence(
      `<Opinions>${opinion('Orla &amp; Co', 'positive', 0, 9)}${opinion('NULL', 'neutral', 0, 0)}${opinion('Kite', 'negative', 15, 19).repeat(2)}</Opinions>`,
    )}</sentences></Review></Reviews>`,
  ],
  ['triplets.txt', `${text}####[([0, 1, 2], [3], 'POS'), ([5], [6], 'NEG'), ([5], [4], 'NEG')]\r\n`],
  [
    'repeated.atepc',
    [
      ['Positive', '-999'],
      ['-100', 'Negative'],
    ]
      .map(
        ([a, b]) =>
          `Orla B-ASP ${a}\n& I-ASP ${a}\nCo I-ASP ${a}\nup O -100\n, O -100\nKite B-ASP ${b}\ndown O -100\n`,
      )
      .join('\n'),
  ],
  [
    'own-list.json',
    JSON.stringify({
      4: {
        sentence: text,
        facts: [
          { target: 'Orla & Co', aspects: "['Stock']", sentiment_score: '0.2' },
          { target: 'Kite', aspects: "['Legal']", sentiment_score: '-0.7' },
        ],
      },
    }),
    { thresholds: 0 },
  ],
  [
    'bare.csv',
    `1,pos,Orla & Co,"${text}"\n2,neg,Kite,"${text}"`,
    { header: ['', 'label', 'entity', 'text'] },
  ],
  ['padded.csv', `pos, Orla & Co, "${text}"\nneg, Kite, "${text}"`, { header: ['label', 'entity', 'text'] }],
  [
    'headed.tsv',
    `text\tentity\tlabel\n${text}\tOrla & Co\tpos\n${text}\tKite\tneg`,
    { header: ['label', 'entity', 'text'] },
  ],
])('reads %s', async (name, content, options) => {
  expect(await summary(name, content, options)).toEqual(expected);
});

test("Label Studio's spans in HTML are found in the page's text", async () => {
  const answer = (name: string, start: number, label: string) => ({
    from_name: 'label',
    value: {
      ...{ start: '/p[2]', end: '/p[2]', startOffset: 0, endOffset: 4 },
      ...{ globalOffsets: { start, end: start + 4 }, text: name, hypertextlabels: [label] },
    },
  });
  const html = '<h1 title="a>b">Kite &amp; Orla</h1><p>Kite up<br>Kite <b>down</b></p>';
  const result = [
    answer('Orla', 7, 'Neutral'),
    answer('Kite', 11, 'Positive'),
    answer('Kite', 19, 'Negative'),
  ];
  const { examples, repaired } = await read(
    'page.json',
    JSON.stringify([{ id: 1, data: { html }, annotations: [{ result }] }]),
  );
  expect(examples[0]!.text).toBe('Kite & Orla\nKite up\nKite down');
  expect([examples.map(({ start }) => start), repaired]).toEqual([[7, 12, 20], []]);
});

test.each([
  [
    'cut.xml',
    terms.slice(0, terms.indexOf('</aspectTerms>')),
    /sentence 1 \(id "7"\): it has no <\/sentence>/,
  ],
  ['feed.xml', '<?xml version="1.0"?>\n<rss></rss>', /only in SemEval's form/],
  [
    'past.txt',
    "Orla up####[([0], [1], 'POS')]\nOrla up####[([2], [1], 'POS')]",
    /line 2: not a sentence and its triplets/,
  ],
  ['export.tsv', '#FORMAT=WebAnno TSV 3.2\n\n#Text=Orla\n1-1\t0-4\tOrla\t_\t', /WebAnno TSV.*CoNLL 2002/],
  ['scores.csv', 'text,entity,score\nOrla up,Orla,0.3', /--thresholds/],
  ['no-header.csv', 'pos,Orla,Orla up\nneg,Kite,Kite down', /--header/],
])('refuses %s with the way on', async (name, content, message) => {
  await expect(read(name, content)).rejects.toThrow(message);
});
