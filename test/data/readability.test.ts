import { expect, test } from 'vitest';
import { isUnreadable } from '../../src/data/text/readability.js';
import { readEncoderTokenizer } from '../../src/data/tokenizer/encoder-tokenizer.js';
import { evaluate } from '../../src/evaluate/evaluate.js';
import { explain } from '../../src/infer/explain/explain.js';
import { predict } from '../../src/infer/predict/predict.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { RUNTIME, toyRows } from '../support/tiny.js';
import { TOKENIZER_FILES, writeTokenizer } from '../support/tokenizers.js';
import { trainToy } from '../train/toy.js';

async function unreadable(folder: string, texts: string[]) {
  const tokenizer = await readEncoderTokenizer(folder);
  const tokens = await tokenizer.tokenize(texts);
  return texts.filter((text, index) => isUnreadable(text, tokens[index], tokenizer));
}

test.each(['uncased', 'byteLevel', 'unigram'] as const)(
  '%s: a text is unreadable when most of its letters are lost',
  async (kind) => {
    const readable = ['Acme rose', 'Acme 🚀 🚀 🚀 🚀 🚀', '🚀', 'Moutai (贵州茅台) rose', 'Acme 苹果跌停'];
    // The vocabulary has a few Chinese characters, such as 大, as English ones do.
    const lost = ['📉 Acme 苹果又跌停', '大大大跌', 'ราคาหุ้น up'];
    expect(await unreadable(writeTokenizer(scratchFolder(), kind), [...readable, ...lost])).toEqual(lost);
  },
);

test('with a Chinese vocabulary, a rare character loses only itself', async () => {
  const folder = scratchFolder();
  const hanzi = Array.from({ length: 3000 }, (_, index) => `${String.fromCodePoint(0x4e00 + index)}\n`);
  writeFiles(folder, { 'vocab.txt': TOKENIZER_FILES.chinese['vocab.txt'] + hanzi.join('') });
  expect(await unreadable(folder, ['𠮷公司', '𠮷𩸽股'])).toEqual(['𠮷𩸽股']);
});

test('a script is unreadable if the vocabulary has its letters and none of its words', async () => {
  const texts = ['Сбер упал', 'Ωμέγα πέφτει', 'خسائر أرامكو', '주가 폭락', 'ソニーがさがった'];
  const letters = [
    ...new Set(
      texts
        .join('')
        .toLowerCase()
        .normalize('NFD')
        .replace(/[\s\p{M}]/gu, ''),
    ),
  ];
  const cyrillic = letters.filter((letter) => /\p{sc=Cyrl}/u.test(letter));
  const withPieces = (pieces: string[]) => {
    const folder = scratchFolder();
    const lines = pieces.flatMap((piece) => [`${piece}\n`, `##${piece}\n`]);
    writeFiles(folder, { 'vocab.txt': TOKENIZER_FILES.uncased['vocab.txt'] + lines.join('') });
    return folder;
  };
  const all = [...texts, 'Sber (Сбер) fell', 'Acme α and β rose', 'Zürcher fällt'];
  expect(await unreadable(withPieces(letters), all)).toEqual(texts);
  const syllables = cyrillic.flatMap((first) => cyrillic.map((second) => first + second));
  expect(await unreadable(withPieces([...letters, ...syllables]), all)).toEqual(texts.slice(1));
});

test('training keeps a stray unreadable row, and no command scores one', async () => {
  const chinese = (day: number) => ({ text: `苹果${day}日股价大跌`, entity: '苹果', label: 'negative' });
  const { run } = await trainToy({ data: [chinese(1), ...toyRows(60)] });
  const english = { text: 'Acme rose and rose', entity: 'Acme', label: 'positive' };
  const options = { model: run, data: [chinese(2), english], ...RUNTIME };
  const cause = /cannot read most of the text.*--encoder google-bert\/bert-base-chinese/;

  expect(await predict(options)).toMatchObject([
    { prediction: null, error: expect.stringMatching(cause) },
    { prediction: expect.any(String) },
  ]);
  expect(await evaluate({ ...options, data: [chinese(1), chinese(2), english] })).toMatchObject({
    count: 1,
    setAside: { seen: 1, unusable: 1 },
  });
  await expect(
    explain({ ...RUNTIME, model: run, text: chinese(2).text, entities: ['苹果'] }),
  ).rejects.toThrow(cause);
});
