import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type Design, identityOf, linkArms, planArms } from '../../src/ablate/arms.js';
import { VARIANTS } from '../../src/ablate/variants.js';
import { configSchema } from '../../src/run/config.js';

const base = configSchema.parse({
  model: { semantic: 'bigru', dictionaryChannel: true, distance: false, entityPass: 'shared' },
  loss: { lambda: 0.1, target: 'normalized' },
});
const names = (design: Design) => planArms(base, design).map(({ name }) => name);

test.each<[Design, string[]]>([
  [{}, ['full λ=0', 'full λ=0.1', 'no-dictionary λ=0']],
  [{ lambda: [1, 0.1, 1], controls: false }, ['full λ=0.1', 'full λ=1']],
  [{ lambda: [0, 1], variants: ['plain', 'plain+distance'] }, ['plain']],
  [
    { lambda: [1], variants: ['binary', 'normalized', 'nearby+distance', 'placebo'] },
    [
      ...['full λ=0', 'binary λ=1', 'full λ=1', 'distance λ=0', 'distance+nearby λ=1'],
      ...['placebo λ=0', 'placebo λ=1', 'no-dictionary λ=0', 'no-dictionary+distance λ=0'],
    ],
  ],
  [
    { lambda: [0, 1], grid: { 'loss.target': ['binary', 'nearby'] }, controls: false },
    ['full λ=0', 'full λ=1 loss.target=binary', 'full λ=1 loss.target=nearby'],
  ],
])('%j gives each model once', (design, expected) => {
  expect(names(design)).toEqual(expected);
});

test('in any design, names differ and controls differ from their arms in nothing else', () => {
  const variant = fc
    .tuple(
      fc.constantFrom('full', 'plain', 'no-bigru'),
      fc.constantFrom('full', 'binary', 'nearby'),
      fc.subarray(['distance', 'separate', 'placebo', 'no-dictionary']),
    )
    .map((parts) => parts.flat().join('+'));
  const design = fc.record({
    lambda: fc.subarray([0, 0.1, 1], { minLength: 1 }),
    variants: fc.array(variant, { minLength: 1, maxLength: 3 }),
    grid: fc.constantFrom<Design['grid']>(
      {},
      { 'model.distance': [true, false] },
      { 'train.epochs': [2, 5] },
    ),
  });
  const holds = (given: Design) => {
    const arms = linkArms(planArms(base, given));
    expect(new Set(arms.map(({ name }) => name)).size).toBe(arms.length);
    for (const { config, lambda, lossControl, dictionaryControl } of arms) {
      const [loss, dictionary] = [lossControl, dictionaryControl].map((id) =>
        arms.find((arm) => arm.id === id),
      );
      expect(loss !== undefined).toBe(lambda > 0);
      expect(dictionary !== undefined).toBe(lambda > 0 || config.model.dictionaryChannel);
      const { semantic, entityPass } = config.model;
      const alike = { lambda: 0, config: { train: config.train, model: { semantic, entityPass } } };
      if (loss) expect(loss).toMatchObject({ ...alike, config: { model: config.model } });
      if (dictionary) expect(dictionary).toMatchObject(alike);
      if (dictionary) expect(dictionary.config.model.dictionaryChannel).toBe(false);
    }
  };
  fc.assert(fc.property(design, holds), { seed: 1, numRuns: 25 });
});

test('an arm keeps its id when a release adds a setting, or only the hardware or paths change', () => {
  const [arm] = planArms(base, { controls: false });
  const stored = { ...structuredClone(arm!), id: 'older' };
  delete (stored.config.train as { clipNorm?: number }).clipNorm;
  stored.config.runtime.device = 'cuda';
  stored.config.data.train = '/elsewhere.csv';
  expect(linkArms([arm!], [stored])[0]!.id).toBe('older');
  stored.config.train.epochs++;
  expect(identityOf(stored)).not.toBe(identityOf(arm!));
});

test.each<[Design, string]>([
  [{ variants: ['no-gru'] }, `Did you mean no-bigru? The variants are ${Object.keys(VARIANTS).join(', ')}`],
  [{ variants: ['binary+nearby'] }, 'both set loss.target'],
  [{ lambda: [-1] }, '--lambda: loss.lambda cannot be -1'],
  [{ grid: { 'train.epoch': [1] } }, 'Did you mean train.epochs?'],
  [{ grid: { 'train.epochs': [] } }, 'has no values'],
  [{ grid: { 'train.seed': [1] } }, 'with --seeds'],
  [{ grid: { 'data.splitSeed': [1, 2] } }, 'the same for a whole sweep'],
  [{ lambda: Array.from({ length: 1001 }, (_, index) => index) }, 'limit of 1000 arms'],
])('mistake %# is explained', (design, message) => {
  expect(() => planArms(base, design)).toThrow(message);
});
