// A dictionary from `lexicon build` must not have read the labels of the texts that score a model.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { planSweep } from '../../src/ablate/plan/plan.js';
import { buildLexicon } from '../../src/checks/build-lexicon.js';
import { textHash } from '../../src/data/text/same-text.js';
import { evaluate } from '../../src/evaluate/evaluate.js';
import { scratchFolder } from '../data/files.js';
import { RUNTIME, toyRows, writeTinyEncoder } from '../support/tiny.js';
import { expectRefusal, trainToy } from './toy.js';

const { folder } = scratchFolder();
const data = toyRows(120);
const lexicon = [join(folder, 'built.csv')];
const { builtFrom } = await buildLexicon({ data, out: lexicon[0] });
const REFUSAL = 'helped to choose its words';

test('train takes it with the same split and no other', async () => {
  await trainToy({ data, lexicon, set: { 'data.validationShare': 0.1 } });
  await expectRefusal(trainToy({ data, lexicon, set: { 'data.splitSeed': 5 } }), REFUSAL);
});

test('evaluate sets its texts aside, though the run trained on others', async () => {
  const { run } = await trainToy({
    data: data.map((row) => ({ ...row, text: `${row.text} said` })),
    lexicon,
  });
  const { setAside } = await evaluate({ model: run, data, ...RUNTIME });
  expect(setAside.seen).toBe(data.filter(({ text }) => builtFrom.includes(textHash(text))).length);
});

test('a sweep refuses it when its own parts hold those texts', async () => {
  const out = join(folder, 'sweep');
  const options = { data, out, encoder: writeTinyEncoder(join(folder, 'tiny')), ...RUNTIME };
  await expectRefusal(planSweep(out, { ...options, lexicon }), REFUSAL);
  await expectRefusal(planSweep(out, { ...options, grid: { lexicon: [lexicon] }, folds: 2 }), REFUSAL);
});
