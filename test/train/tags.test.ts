import * as tf from '@tensorflow/tfjs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { seededRandom, shuffled } from '../../src/base/random.js';
import { modelInputs, upload } from '../../src/data/batch/batch.js';
import { joinTexts } from '../../src/data/batch/join.js';
import { type Target, toTargets, windowsOf } from '../../src/data/batch/targets.js';
import { Matcher } from '../../src/data/lexicon/matching.js';
import type { Example } from '../../src/data/rows/example.js';
import { findMentions } from '../../src/data/text/spans.js';
import { readEncoderTokenizer } from '../../src/data/tokenizer/encoder-tokenizer.js';
import { NO_DROPOUT as NO_RATES } from '../../src/models/architecture.js';
import { encode } from '../../src/models/encoders/encoder.js';
import { addTags } from '../../src/train/tagging/tags.js';
import { scratchFolder } from '../support/machine.js';
import { gradientsOf } from '../support/oracle.js';
import { writeTinyEncoder } from '../support/tiny.js';
import { expectClose, makeTrainer, NO_DROPOUT } from '../support/trainer.js';
import { listener, toyOptions } from './toy.js';

const row = (text: string, entity: string, more = {}): Example => ({
  text,
  entity,
  spans: findMentions(text, entity).spans,
  ...more,
});

async function tagged(examples: Example[], options = {}, maxLength = 128) {
  const tokenizer = await readEncoderTokenizer(writeTinyEncoder(scratchFolder()));
  const matcher = await Matcher.build({ positive: [], negative: [], neutral: [] }, tokenizer);
  const targets = (await toTargets(examples, { tokenizer, matcher, maxLength })).flatMap(windowsOf);
  await addTags(targets, { tokenizer, marked: 'auto', ...options });
  return targets;
}

/** ? is unknown, . outside a name, ( - ) a name of several tokens and * a name of one. */
const drawn = ({ passage }: Target) => Array.from(passage.tags!, (tag) => '?.(-)*'[tag + 1]).join('');

/** Each text has three firms, of three tokens each, and an analyst who is none. */
function news(seed: number) {
  const random = seededRandom('news', seed);
  const firms = [...'bcdhjk'].flatMap((first) => [...'qxz'].map((last) => `${first.toUpperCase()}u${last}`));
  return Array.from({ length: 60 }, () => shuffled(firms, random).slice(0, 3)).map((names, number) => ({
    names,
    text: `${names[0]} and ${names[1]} rose while ${names[2]} fell, said Echo in the ${number}`,
  }));
}
const ALL_MARKED = /^\?\(-\)\.\(-\)\.\.\(-\)\.+\?$/;
const marking = (
  texts: ReturnType<typeof news>,
  keeps: (name: string, place: number) => boolean,
  more = {},
) => texts.flatMap(({ text, names }) => names.filter(keeps).map((name) => row(text, name, more)));

describe('the tags of a passage', () => {
  test('follow the longest marks, past emoji and in every window', async () => {
    const text = '📉 Best Buy rose as Acme fell after Crane Delta Echo said';
    const rows = ['Best', 'Best Buy', 'Acme', 'Crane Delta Echo'].map((name) => row(text, name));
    expect(drawn((await tagged(rows, { marked: 'all' }))[0]!)).toBe('?.()..*..(-).?');
    // Acme's window holds a part of two other names.
    expect(drawn((await tagged(rows, { marked: 'all' }, 9))[2]!)).toBe('?)..*..(?');
  });

  test('say that other names are none only where a file shows that it marks all', async () => {
    const { notices, onEvent } = listener();
    const targets = await tagged(
      marking(news(0), () => true),
      { onEvent },
    );
    for (const target of targets) expect(drawn(target)).toMatch(ALL_MARKED);
    expect(notices).toEqual([]);
  });

  test('never say so of a firm that a file leaves unmarked, however it chose', async () => {
    const choices = (random: () => number) => [
      (_: string, place: number) => place === 0,
      (_: string, place: number) => place === 2,
      (_: string, place: number) => place < 2,
      (name: string) => name < 'H',
      () => random() < 0.7,
      () => random() < 0.97,
    ];
    await fc.assert(
      fc.asyncProperty(fc.nat(), fc.nat(5), async (seed, choice) => {
        for (const target of await tagged(marking(news(seed), choices(seededRandom('marks', seed))[choice]!)))
          expect(drawn(target)).toMatch(/^\?(\(-\)|\?{3})[.?](\(-\)|\?{3})[.?]{2}(\(-\)|\?{3})/);
      }),
      { seed: 1, numRuns: 12 },
    );
  });

  test('leave out rare words where there are no capitals to go by', async () => {
    const rows = [...'bcdhjk'].map((letter) => row(`acme rose to a record as the ${letter}uz fell`, 'acme'));
    expect((await tagged(rows)).map(drawn)).toEqual(Array(6).fill('?*....???????'));
  });

  test('are judged file by file, and not in a text of which a row was set aside', async () => {
    const texts = news(0);
    const rows = [
      ...marking(texts, () => true, { file: 'all.csv' }),
      row('Acme rose on Monday as Bolt fell', 'Acme', { file: 'one.csv' }),
    ];
    const { notices, onEvent } = listener();
    const targets = await tagged(rows, { onEvent, setAside: [{ fields: { headline: texts[0]!.text } }] });
    expect(drawn(targets[0]!)).toMatch(/\)\.\.\?\?\?\./);
    expect(drawn(targets[3]!)).toMatch(ALL_MARKED);
    expect(drawn(targets.at(-1)!)).toBe('?*........????');
    expect(notices).toEqual([expect.stringMatching(/^one.csv may mark only some/)]);
  });

  test('stay with their tokens when texts are joined', async () => {
    const [first, second] = await tagged([row('Best Buy rose', 'Best Buy'), row('the Acme', 'Acme')], {
      marked: 'all',
    });
    expect(drawn(joinTexts([first!], [second!], 4, false)[0]!)).toBe('?().?.*?');
    second!.passage.tags = undefined;
    expect(drawn(joinTexts([first!], [second!], 4, false)[0]!)).toBe('?().????');
  });
});

test("the tagging loss and its gradient are the formula's, in any number of passes", async () => {
  const trainer = await makeTrainer(toyOptions({ set: { ...NO_DROPOUT, 'loss.tagging': 0.7 } }));
  const { backend, weights, targets } = trainer;
  // It starts at zero, where every tag is as likely as any other.
  backend.tidy(() =>
    (weights.parameters('tagger.weight') as tf.Variable).assign(
      tf.tensor(
        Float32Array.from({ length: 80 }, (_, at) => Math.sin(at) / 4),
        [5, 16],
      ),
    ),
  );
  const matrix = weights.parameters('tagger.weight').arraySync() as number[][];
  const tokens = backend
    .tidy(() =>
      encode(backend.ops, weights.parameters, weights.architecture, upload(modelInputs(targets)), NO_RATES),
    )
    .arraySync() as number[][];
  let loss = 0;
  const gradient = matrix.map((own) => own.map(() => 0));
  const tags = [...new Set(targets.map(({ passage }) => passage))].flatMap((passage) => [...passage.tags!]);
  tags.forEach((tag, token) => {
    if (tag < 0) return;
    const powers = matrix.map((own) =>
      Math.exp(own.reduce((sum, weight, at) => sum + weight * tokens[token]![at]!, 0)),
    );
    const shares = powers.map((power) => power / powers.reduce((a, b) => a + b));
    loss -= Math.log(shares[tag]!) / targets.length;
    shares.forEach((share, other) =>
      tokens[token]!.forEach(
        (x, at) => (gradient[other]![at]! += (0.7 * (share - Number(other === tag)) * x) / targets.length),
      ),
    );
  });
  expect(loss).toBeGreaterThan(1);
  const place = trainer.optimizer.trained.findIndex(({ spec }) => spec.name === 'tagger.weight');
  for (const passes of [1, 7]) {
    const { losses, gradients } = backend.tidy(() => gradientsOf(trainer, passes));
    expect(losses.dataSync()[2]).toBeCloseTo(loss, 4);
    expectClose(gradients[place]!.dataSync(), gradient.flat(), 1e-5);
  }
  trainer.dispose();
});
