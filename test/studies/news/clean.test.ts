import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cleanText, isAnnouncement, joinParts } from '../../../src/studies/news/clean.js';

test.each([
  ['CORRECTED-UPDATE 1-3M drops deal ', '3M drops deal'],
  ['BRIEF-AT&T-Verizon talks end', 'AT&T-Verizon talks end'],
  ['By Jane Doe and John Roe\nNEW YORK, Sept 4 (Reuters) - Acme fell.', 'Acme fell.'],
  ['OAK BROOK  Ill.  May 24 Hundreds marched', 'Hundreds marched'],
  ['WASHINGTON 3M Co is leaving', '3M Co is leaving'],
  ['* Shares rise 5 pct   (Adds analyst comments)', 'Shares rise 5 pct'],
  ['Acme fell. (Reporting by A; Editing by B)', 'Acme fell.'],
  ['(Corrects paragraph 2)', ''],
  ['<p>Acme<JNJ.N> <b>fe</b>ll</p><script>x()</script><p>McDonald&amp;#39;s</p>', "Acme fell McDonald's"],
  ['<p>profit <forecast at P&G</p>', 'profit <forecast at P&G'],
  ['★ Acme® ro\u200bse 📈 https://example.com/a?b', 'Acme rose'],
  ['新华社北京7月31日电（记者 张三）万科大涨。（责任编辑：李四）', '万科大涨。'],
  ['中证网讯 万科大涨。（文章来源：东方财富网）\n免责声明：本文不构成建议，风险自担。', '万科大涨。'],
  ['万科大涨。责任编辑：李四', '万科大涨。'],
  ['万科大涨。股市有风险，投资需谨慎。', '万科大涨。'],
  ['★★★', ''],
])('cleans %j', (raw, clean) => {
  expect(cleanText(raw)).toBe(clean);
});

test.each([
  'AT&T-Verizon deal fails',
  'IBM May 5 Meeting Called Off',
  'Marriott 3 Stars Lost',
  'LONDON STOCK EXCHANGE GROUP PROFIT FALLS',
  'By Friday Acme had lost 5%',
  'Johnson&notable R&D: -5% to $3',
  '*ST康美收入来源：药品，同比下降',
  '中兴通讯：净利润下降',
])('leaves %j alone', (text) => {
  expect(cleanText(text)).toBe(text);
});

test('gives one trimmed line, with no control characters', () => {
  const piece = fc.constantFrom(
    '<p>',
    '<',
    '&amp;',
    '\n',
    '\t',
    ' ',
    '\x07',
    'RPT-',
    'a',
    '中',
    '📈',
    '(Adds',
  );
  const property = fc.property(fc.array(piece), (pieces) => {
    expect(cleanText(pieces.join(''))).not.toMatch(/^\s|\s$|\s\s|\p{Cc}|\p{So}/u);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('joins the parts as sentences, and a headline that opens the body once', () => {
  expect(joinParts(['Acme is not', '', 'Gains came.'])).toBe('Acme is not. Gains came.');
  expect(joinParts(['万科大涨', '其他'])).toBe('万科大涨。其他');
  expect(joinParts(['Acme fell', 'Acme fell on Monday.'])).toBe('Acme fell on Monday.');
});

test('tells an announcement from news about one', () => {
  expect(isAnnouncement([], ['万科：关于回购股份的公告'])).toBe(true);
  expect(isAnnouncement(['press release'], ['Acme'])).toBe(true);
  expect(isAnnouncement([], ['Acme', 'BOSTON /PRNewswire/ -- Acme'])).toBe(true);
  expect(isAnnouncement(['normal'], ['万科公告称将回购', 'Acme announces a buyback'])).toBe(false);
});
