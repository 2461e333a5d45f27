import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import sharp from 'sharp';
import { afterAll, expect, test } from 'vitest';
import { exportModel } from '../../src/export/export.js';
import { type ExplainedTarget, explain } from '../../src/infer/explain/explain.js';
import { loadModel } from '../../src/infer/model.js';
import { explanationText } from '../../src/report/attention-text.js';
import { renderExplanation } from '../../src/report/render-explanation.js';
import { terminalWidth } from '../../src/report/text.js';
import { STORED_PREDICTIONS, STORED_RUN } from '../fixtures/stored-run.js';
import { cli, expectFailure, RUNTIME_FLAGS } from '../support/cli.js';
import { scratchFolder } from '../support/machine.js';
import { RUNTIME, toyRows } from '../support/tiny.js';
import { expectRefusal, trainToy } from '../train/toy.js';

const model = await loadModel(STORED_RUN, RUNTIME);
afterAll(() => model.dispose());

const TEXT = "Acme's shares rose while Crane fell";
const CHANNELS = ['attention', 'dictionaryAttention'] as const;
const totals = ({ words, specialTokens }: ExplainedTarget) =>
  CHANNELS.map((channel) => words.reduce((sum, word) => sum + word[channel]!, specialTokens[channel]!));
const WHOLE = [expect.closeTo(1, 5), expect.closeTo(1, 5)];

test('words carry all of each channel, with the target and the dictionary marked', async () => {
  const [acme, crane] = (await explain({ model, text: TEXT, entities: ['Acme', 'Crane'] })).targets;
  expect(
    acme!.words.map(({ text, target, dictionary, dictionaryAttention }) => [
      text,
      target,
      dictionary,
      dictionaryAttention! > 0,
    ]),
  ).toEqual([
    ['Acme', true, null, true],
    ["'s", false, null, false],
    ['shares', false, null, false],
    ['rose', false, 'positive', true],
    ['while', false, null, false],
    ['Crane', false, null, false],
    ['fell', false, 'negative', true],
  ]);
  expect(crane!.words.filter(({ target }) => target)).toMatchObject([{ text: 'Crane', start: 25, end: 30 }]);
  expect([totals(acme!), totals(crane!)]).toEqual([WHOLE, WHOLE]);
});

test('the prediction is the one that the run has always made', async () => {
  const { text, entity, prediction, probabilities } = STORED_PREDICTIONS[0]!;
  const { targets } = await explain({ model, text, entities: [entity] });
  expect(targets).toMatchObject([
    { prediction, probabilities: { positive: expect.closeTo(probabilities.positive!, 5) } },
  ]);
});

test('a long text is explained in the window that each entity was read in', async () => {
  const filler = 'the '.repeat(300);
  const text = `Bolt rose ${filler}Acme fell ${filler}Acme fell ${filler}Echo`;
  const explanation = await explain({ model, text, entities: ['Bolt', 'Acme', 'Echo'] });
  for (const target of explanation.targets) {
    const { entity, words, window } = target;
    expect(words.filter((word) => word.target)).toMatchObject([
      { text: entity, start: text.indexOf(entity!) },
    ]);
    expect(words.map((word) => word.text).join(' ')).toBe(text.slice(window.start, window.end));
    expect(totals(target)).toEqual(WHOLE);
  }
  const shown = explanationText(explanation, { columns: 70 });
  expect(shown.match(/(The model read|It holds) characters \d+ to \d+ of 3634/g)).toHaveLength(3);
  expect(Math.max(...shown.split('\n').map(terminalWidth))).toBeLessThanOrEqual(70);
});

test.each([
  [{ 'model.dictionaryChannel': false }, ['attention']],
  [{ 'model.dictionaryChannel': false, 'model.semantic': 'entity', 'loss.lambda': 0 }, []],
])('a model with %o shows the channels that it has', async (set, channels) => {
  const { run } = await trainToy({ set: { ...set, 'train.report': false } });
  const explanation = await explain({ ...RUNTIME, model: run, text: TEXT, entities: ['Acme'] });
  expect(Object.keys(explanation.targets[0]!.specialTokens)).toEqual(channels);
  expect(explanationText(explanation).match(/^[αβ]/gm) ?? []).toHaveLength(channels.length);
  expect((await renderExplanation(explanation, 'svg')).toString()).not.toMatch(/NaN|undefined|β/);
});

test('a model of whole texts marks dictionary words and no target', async () => {
  const data = toyRows(30)
    .filter(({ text }) => !text.includes('while'))
    .map(({ text, label }) => ({ text, label }));
  const { run } = await trainToy({ data, set: { 'train.report': false } });
  const [whole] = (await explain({ ...RUNTIME, model: run, text: TEXT })).targets;
  expect(
    whole!.words.filter(({ target, dictionary }) => target || dictionary).map(({ text }) => text),
  ).toEqual(['rose', 'fell']);
  expect(totals(whole!)).toEqual(WHOLE);
});

test("a bundle gives its run's attention, and its matches without their polarity", async () => {
  const out = join(scratchFolder(), 'bundle');
  await exportModel({ ...RUNTIME, run: STORED_RUN, out });
  const wordsBy = async (source: string | typeof model) =>
    (await explain({ model: source, text: TEXT, entities: ['Acme'] })).targets[0]!.words;
  expect(await wordsBy(out)).toEqual(
    (await wordsBy(model)).map((word) => ({
      ...word,
      dictionary: word.dictionary && 'unknown',
      ...Object.fromEntries(CHANNELS.map((channel) => [channel, expect.closeTo(word[channel]!, 4)])),
    })),
  );
});

test('control characters and tags in the text stay harmless', async () => {
  const explanation = await explain({
    model,
    text: 'Ac\x1bme<i>\x07 ro\x9bse \u202e & <script>',
    entities: ['Ac\x1bme<i>'],
  });
  const [plain, coloured] = [false, true].map((colour) => explanationText(explanation, { colour }));
  expect(plain!.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  expect(coloured).toContain('\x1b[48;5;');
  expect(stripVTControlCharacters(coloured!).replace(/ +$/gm, '')).toBe(plain);
  expect((await renderExplanation(explanation, 'html')).toString()).not.toMatch(/<i>|<script/);
  expect(await sharp(await renderExplanation(explanation, 'svg')).metadata()).toMatchObject({
    format: 'svg',
  });
});

test('a name that is missing or not in the text is refused', async () => {
  await expectRefusal(explain({ model, text: TEXT }), /--entity/);
  await expectRefusal(explain({ model, text: TEXT, entities: ['Acme', 'Zeta'] }), /"Zeta"/);
});

test('the command prints JSON and draws a picture, and replaces no file unasked', async () => {
  const out = join(scratchFolder(), 'why.png');
  const command = [
    'explain',
    STORED_RUN,
    '--text',
    TEXT,
    '--entity',
    'Acme',
    ...RUNTIME_FLAGS,
    '--json',
    '--out',
  ];
  const { code, stdout } = await cli([...command, out]);
  expect([code, JSON.parse(stdout).targets[0].words.length]).toEqual([0, 7]);
  expect(await sharp(readFileSync(out)).metadata()).toMatchObject({ format: 'png', density: 300 });
  expectFailure(await cli([...command, out]), 2, /exists, and --overwrite/);
  expectFailure(await cli([...command, `${out}.pdf`]), 2, /must end in/);
});
