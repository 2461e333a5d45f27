import fc from 'fast-check';
import iconv from 'iconv-lite';
import { expect, it } from 'vitest';
import { collect } from '../../../src/io/table/peek.js';
import { readText, splitLines } from '../../../src/io/table/text.js';
import { scratchFolder } from '../../data/files.js';

const { write } = scratchFolder();
const CHINESE = 'text,entity\n贵州茅台大涨，万科下跌,贵州茅台\n*ST华泽宣布公司将在本月退市,*ST华泽\n';
const WESTERN =
  'text,entity\nNestlé’s profit rose to €5m on the year,Nestlé\nMüller falls with the £,Müller\n';

it.each([
  ['gbk', CHINESE, 'gb18030'],
  ['big5', 'text,entity\n台積電大漲，鴻海下跌,台積電\n台積電大漲，鴻海下跌,鴻海\n', 'big5'],
  ['cp1252', WESTERN, 'windows-1252'],
  ['gbk', 'firm,close\n招商银行,35.2\n', 'gb18030'],
  ['cp932', 'text\nトヨタの株価が上昇した\n', 'shift_jis'],
  ['cp949', 'text\n삼성전자 주가가 올랐다\n', 'euc-kr'],
  ['cp1250', 'text\nZysk spółki wzrósł, a sprzedaż się zmniejszyła\n', 'windows-1250'],
  ['cp1251', 'text\nПрибыль банка выросла\n', 'windows-1251'],
  ['gbk', `${'plain,row\n'.repeat(20_000)}${CHINESE.repeat(3)}`, 'gb18030'],
])('guesses %s, and says so', async (encoding, text, name) => {
  const events: unknown[] = [];
  const file = write('a.csv', iconv.encode(text, encoding));
  expect(await readText(file, { onEvent: (event) => events.push(event) })).toBe(text);
  expect(events).toEqual([{ type: 'notice', message: expect.stringContaining(`read as ${name}.`) }]);
});

it('asks when there is too little to go on, and takes the answer', async () => {
  const text = 'text,entity,label\n茅台大涨,茅台,positive';
  const file = write('short.csv', iconv.encode(text, 'gbk'));
  await expect(readText(file)).rejects.toThrow(/or gb18030 \("茅台大涨.*--encoding/);
  for (const encoding of ['GBK', 'cp936', 'gb2312']) expect(await readText(file, { encoding })).toBe(text);
  await expect(readText(file, { encoding: 'utf_8_sig' })).rejects.toThrow(
    'short.csv, line 2: holds NUL bytes, or',
  );
  await expect(readText(file, { encoding: 'klingon' })).rejects.toThrow('"klingon" is not an encoding');
});

it('gives any run of a Chinese text in GBK as it was, or asks', async () => {
  const characters = [
    ...'贵州茅台大涨万科下跌华泽宣布公司将在本月退市宁德时代净利润同比增长三成招商银行遭到处罚',
  ];
  const property = fc.asyncProperty(fc.nat(30), fc.integer({ min: 1, max: 40 }), async (start, length) => {
    const text = `text,label\n${characters.slice(start, start + length + 3).join('')},positive\n`;
    const read = await readText(write('a.csv', iconv.encode(text, 'gbk'))).catch((error) => error.message);
    if (read !== text) expect(read).toContain('--encoding');
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

it.each([CHINESE, 'text\nNestlé up\n'])(
  'names the damaged line of a UTF-8 file and garbles no other',
  async (text) => {
    const file = write(
      'a.csv',
      Buffer.concat([Buffer.from(text), Buffer.from('Caf\xe9 falls,A\n', 'latin1')]),
    );
    await expect(readText(file)).rejects.toThrow(`line ${text.split('\n').length}: holds`);
  },
);

it('keeps a real U+FFFD, and characters that straddle two reads', async () => {
  const text = `\ufffd${'🚀茅a'.repeat(30_000)}`;
  expect(await readText(write('a.txt', `\ufeff${text}`))).toBe(text);
  expect(await readText(write('a.txt', Buffer.from(`\ufeff${text}`, 'utf16le')), { encoding: 'gbk' })).toBe(
    text,
  );
});

it('finds the same lines wherever the text is cut', async () => {
  const pieces = fc.array(fc.string({ unit: fc.constantFrom(...'a\r\n\u2028') }));
  const property = fc.asyncProperty(pieces, async (parts) => {
    const lines = await collect(
      splitLines(
        'a',
        (async function* () {
          yield* parts;
        })(),
      ),
    );
    expect(lines.flat()).toEqual(parts.join('').match(/[^\r\n]*(\r\n|\r|\n)|[^\r\n]+/g) ?? []);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
