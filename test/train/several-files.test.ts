import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { recordTerms } from '../../src/data/rows/public-sets.js';
import { shortNames } from '../../src/data/rows/several-files.js';
import { checkData, evaluate, exportModel, predict, train } from '../../src/index.js';
import { RUNTIME, toyRows, writeRows } from '../support/tiny.js';
import { expectRefusal, toyOptions } from './toy.js';

test('files of one name are told apart by their folders', () => {
  expect(shortNames(['/d/a/test.csv', '/d/b/test.csv', 'test.csv', '/d/c.csv'])).toEqual([
    'a/test.csv',
    'b/test.csv',
    'test.csv',
    'c.csv',
  ]);
});

test('entity rows and whole texts in two formats train one model, which scores and credits each file', async () => {
  const options = toyOptions({ set: { 'data.validationShare': 0.3, 'data.columns.text': 'Wording' } });
  const beside = (name: string) => join(dirname(options.out), name);
  function writeFiles(seed: number) {
    const texts = toyRows(20, seed + 1).filter(({ text }) => !text.includes('while'));
    const lines = texts.map(({ text, label }) => `${text},${label.toUpperCase()}\n`);
    writeFileSync(beside(`texts${seed}.csv`), `Wording,label\n${lines.join('')}`);
    return [writeRows(beside(`firms${seed}.jsonl`), toyRows(20, seed)), beside(`texts${seed}.csv`)];
  }
  const [data, tests] = [writeFiles(0), writeFiles(2)];
  await recordTerms([data[0]!], { licence: 'ODC-BY', credit: 'The Firms' });
  const { run, validation, validationByFile } = await train({ ...options, data });
  expect(validation!.labels).toEqual(['negative', 'neutral', 'positive']);
  expect(validationByFile!['firms0.jsonl']!.count + validationByFile!['texts0.csv']!.count).toBe(
    validation!.count,
  );
  const { encoder, lexicon, set } = options;
  expect(await checkData({ encoder, lexicon, set, data })).toMatchObject({ refusals: [] });

  const { byFile, count } = await evaluate({ ...RUNTIME, model: run, data: tests });
  for (const [at, name] of ['firms2.jsonl', 'texts2.csv'].entries())
    expect(await evaluate({ ...RUNTIME, model: run, data: tests[at]! })).toMatchObject(byFile![name]!);
  expect(byFile!['firms2.jsonl']!.count + byFile!['texts2.csv']!.count).toBe(count);

  // A label of the whole text is no mention, and does not say that the text has none.
  const finding = { ...RUNTIME, model: run, findEntities: true };
  const { endToEnd } = await evaluate({ ...finding, data: tests[0]! });
  expect(await evaluate({ ...finding, data: tests })).toMatchObject({ endToEnd });

  const bundle = beside('bundle');
  await exportModel({ run, out: bundle });
  expect(readFileSync(join(bundle, 'README.md'), 'utf8')).toMatch(
    /firms0.jsonl \| ODC-BY \| The Firms \|\n\| Training data \| texts0.csv \| not known/,
  );
  for (const file of tests) {
    const ofRun = await predict({ ...RUNTIME, model: run, data: file });
    (await predict({ model: bundle, data: file })).forEach(({ score }, row) =>
      expect(score).toBeCloseTo(ofRun[row]!.score!, 4),
    );
  }
  await expectRefusal(
    evaluate({ model: bundle, data: [tests[0]!, data[1]!] }),
    /texts0.csv: .* this very data/,
  );
  await expectRefusal(
    train({ ...options, resume: true, data: [data[0]!, tests[1]!] }),
    /train data has changed/,
  );
  const copy = writeRows(beside('copy.jsonl'), toyRows(20));
  await expectRefusal(
    train({ ...options, overwrite: true, data: [...data, copy] }),
    /copy.jsonl has the same content/,
  );
});
