import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findMentions } from '../../src/data/text/spans.js';
import { readAliases } from '../../src/data/entities/aliases.js';
import { NameFinder, type KnownEntity } from '../../src/data/entities/name-finder.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { expectRefusal } from '../train/toy.js';

/** Each entity found, with the wording of its mentions. */
function found(entities: (string | KnownEntity)[], text: string) {
  const wording = ({ start, end }: { start: number; end: number }) => [...text].slice(start, end).join('');
  return new NameFinder(entities)
    .find(text)
    .map(({ name, spans }) => [name, ...spans.map(wording)].join('|'));
}

test.each([
  [['Tata', 'Tata Steel'], 'Tata Steel lags Tata', ['Tata Steel|Tata Steel', 'Tata|Tata']],
  [['First Bank', 'Bank of America'], 'First Bank of America', ['Bank of America|Bank of America']],
  [['Ford', 'AT', 'T'], 'Oxford, Fords and AT&T', []],
  [
    ['Café', 'ber', 'Über', '3M'],
    'xCafé Überall 𝐀ber Über-Café ３Ｍ 13M',
    ['Über|Über', 'Café|Café', '3M|３Ｍ'],
  ],
  [['Target'], 'TARGET missed its target; Target’s shares fell', ['Target|TARGET|Target']],
  [['IT', 'steel'], 'It says Steel, not IT', ['steel|Steel', 'IT|IT']],
  [['COST', 'WIPRO'], 'Cost cuts lift Wipro', ['WIPRO|Wipro']],
  [['oil', 'OIL'], 'Oil lifts OIL', ['oil|Oil', 'OIL|OIL']],
  [['BEST BUY CO'], 'The best buy co is Best Buy Co', ['BEST BUY CO|Best Buy Co']],
  [
    ["Moody's", 'Nestlé SA'],
    '📈 Moody’s cuts Nestle\u0301\u00a0SA',
    ["Moody's|Moody’s", 'Nestlé SA|Nestle\u0301\u00a0SA'],
  ],
  [
    ['平安', '平安银行', '万科A'],
    '平安银行和万科Ａ涨，中国平安跌',
    ['平安银行|平安银行', '万科A|万科Ａ', '平安|平安'],
  ],
])('%j in %j', (names, text, expected) => {
  expect(found(names, text)).toEqual(expected);
});

test('a shared alias goes to the entity of that name, or to the only one that the text also names', () => {
  const entities = [
    { name: 'PORTS', aliases: ['Acme Ports', 'Acme', 'POWER'] },
    { name: 'POWER', aliases: ['Acme Power', 'Acme', 'POWER'] },
  ];
  expect(new NameFinder(entities).ambiguous).toEqual(['Acme']);
  expect(found(entities, 'Acme rose')).toEqual([]);
  expect(found(entities, 'Acme rose, says POWER')).toEqual(['POWER|Acme|POWER']);
  expect(found(entities, 'Acme: Acme Ports, Acme Power')).toEqual(['PORTS|Acme Ports', 'POWER|Acme Power']);
});

test('one name is found just where a data file that named it would have it', () => {
  const text = fc.array(fc.constantFrom('a', 'b', 'ab', ' ', '&', '.', '中', '📈'), {
    maxLength: 20,
    size: 'max',
  });
  const property = fc.property(fc.constantFrom('a', 'ab', '中', 'a中'), text, (name, pieces) => {
    fc.pre(!pieces.join('').includes(' 中'));
    const { spans, repair } = findMentions(pieces.join(''), name);
    expect(new NameFinder([name]).find(pieces.join(''))[0]?.spans ?? []).toEqual(repair ? [] : spans);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

function read(name: string, content: string) {
  const folder = scratchFolder();
  writeFiles(folder, { [name]: content });
  return readAliases(join(folder, name));
}

test.each([
  [
    'a.txt',
    'Acme, Inc.\r\n\r\n Bolt, Nut & Co \r\n',
    ['Acme, Inc.=Acme, Inc.', 'Bolt, Nut & Co=Bolt, Nut & Co'],
  ],
  ['a.csv', 'Company\nAcme\n', ['Acme=Acme']],
  ['a.txt', '```text\nAcme\n```\n', ['Acme=Acme']],
  ['a.csv', '```csv\nentity,aliases\nAcme,ACM\n```\n', ['Acme=Acme|ACM']],
  ['a.csv', 'Acme\nBolt\n', ['Acme=Acme', 'Bolt=Bolt']],
  ['a.csv', ',Symbol,Entity\n0,A,"Acme, Inc., Acme"\n', ['A=Acme, Inc.|Acme']],
  ['a.csv', 'Our list\n\nentity;alias\nAcme;ACM\nAcme;Nut, Bolt\n', ['Acme=Acme|ACM', 'Acme=Acme|Nut, Bolt']],
  ['a.tsv', 'name\taliases\tsector\nAcme\tACM|Nut, Bolt\ttools\n', ['Acme=Acme|ACM|Nut, Bolt']],
  ['a.csv', `ticker,aliases\nA,"['Acme', ""Acme's""]"\n`, ["A=Acme|Acme's"]],
  ['a.csv', 'entity,alias 1,alias 2\nAcme,,ACM\n', ['Acme=Acme|ACM']],
  ['a.json', '{"Acme": ["ACM"]}', ['Acme=Acme|ACM']],
])('%s with %j', async (name, content, expected) => {
  const entities = await read(name, content);
  expect(entities.map(({ name, aliases }) => `${name}=${aliases.join('|')}`)).toEqual(expected);
});

test.each([
  ['a.csv', 'Acme,ACM\nBolt,BLT\n', /line 1: several cells, but no header/],
  ['a.csv', 'entity,spellings\nAcme,ACM\n', /no header says/],
  ['a.csv', 'entity,alias\n,ACM\n', /line 2: "entity" is blank/],
  ['a.csv', 'entity,aliases\nAcme,ACM,Acme Co\n', /line 2: more cells/],
  ['a.txt', '\n', /no names/],
])('%s with %j is refused', async (name, content, message) => {
  await expectRefusal(read(name, content), message);
});
