import fc from 'fast-check';
import { expect, test } from 'vitest';
import { identityOf, linkArms, planArms, type SweepDesign } from '../../src/ablate/plan/arms.js';
import { VARIANTS } from '../../src/ablate/plan/variants.js';
import { packageFile } from '../../src/base/paths.js';
import { configSchema } from '../../src/run/config.js';
import { readLayer, resolveConfig } from '../../src/run/resolve-config.js';

/** The switches are all off or all on, whatever the defaults are. */
const configWith = (on: boolean, lambda = 0.1) =>
  configSchema.parse({
    model: {
      semantic: 'bigru',
      dictionaryChannel: true,
      distance: on,
      wordsOnly: on,
      entityRow: on,
      tagger: false,
      entityPass: 'shared',
    },
    loss: { lambda, target: 'normalized' },
  });
const base = configWith(false);
const names = (design: SweepDesign, config = base) => planArms(config, design).map(({ name }) => name);

test.each<[SweepDesign, string[]]>([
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

test('each switch can be asked for on and off, and the side that the config has is full', () => {
  const variants = ['distance', 'no-distance', 'words-only', 'no-words-only', 'entity-row', 'no-entity-row'];
  const of = (on: boolean) =>
    planArms(configWith(on), { variants, controls: false }).map(({ variant }) => variant);
  expect(of(false)).toEqual(['distance', 'full', 'words-only', 'entity-row']);
  expect(of(true)).toEqual(['full', 'no-distance', 'no-words-only', 'no-entity-row']);
  expect(names({ variants: ['paper+normalized'], controls: false })).toEqual(['full λ=0.1']);
});

test.each(['paper', 'plain', 'distance+paper'])(
  '%s is the same model whatever the switches are',
  (variant) => {
    const [off, on] = [configWith(false), configWith(true, 0)].map((config) =>
      planArms(config, { variants: [variant] }).map(({ id }) => id),
    );
    expect(on).toEqual(off);
  },
);

test("paper is the model and loss of the paper's config, and gives way to other parts", () => {
  const { model, loss } = resolveConfig(readLayer(packageFile('configs/paper.yaml')));
  const [paper, changed] = planArms(configWith(true, 0), {
    variants: ['paper', 'distance+paper'],
    controls: false,
  });
  expect(paper!.config).toMatchObject({ model, loss });
  expect(changed).toMatchObject({
    variant: 'paper+distance',
    config: { model: { ...model, distance: true }, loss },
  });
});

test('a loss target gets a loss where the config has none, unless λ is given', () => {
  const design = { variants: ['full', 'nearby'], controls: false };
  expect(names(design, configWith(false, 0))).toEqual(['full λ=0', 'nearby λ=0.1']);
  expect(names({ ...design, lambda: [0] })).toEqual(['full λ=0']);
});

test('in any design, names differ and controls differ from their arms in nothing else', () => {
  const variant = fc
    .tuple(
      fc.constantFrom('full', 'plain', 'no-bigru', 'paper'),
      fc.constantFrom('full', 'distance', 'no-distance', 'no-entity-row'),
      fc.constantFrom('full', 'binary', 'nearby'),
      fc.subarray(['separate', 'placebo', 'no-dictionary']),
    )
    .map((parts) => parts.flat().join('+'));
  const design = fc.record({
    lambda: fc.subarray([0, 0.1, 1], { minLength: 1 }),
    variants: fc.array(variant, { minLength: 1, maxLength: 3 }),
    grid: fc.constantFrom<SweepDesign['grid']>(
      {},
      { 'model.distance': [true, false] },
      { 'train.epochs': [2, 5] },
    ),
  });
  const holds = (given: SweepDesign, on: boolean) => {
    const arms = linkArms(planArms(configWith(on), given));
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
  fc.assert(fc.property(design, fc.boolean(), holds), { seed: 1, numRuns: 25 });
});

test('an arm keeps its id when a release adds a setting, or only the hardware or paths change', () => {
  const [arm] = planArms(base, { controls: false });
  const stored = { ...structuredClone(arm!), id: 'older' };
  delete (stored.config.train as { clipNorm?: number }).clipNorm;
  // It was off before it existed, whatever its default is now.
  delete (stored.config.model as { entityRow?: boolean }).entityRow;
  stored.config.runtime.device = 'cuda';
  stored.config.data.train = '/elsewhere.csv';
  expect(linkArms([arm!], [stored])[0]!.id).toBe('older');
  stored.config.train.epochs = 99;
  expect(identityOf(stored)).not.toBe(identityOf(arm!));
});

test.each<[SweepDesign, string]>([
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

test('names keep only as much of a path as tells it from the others', () => {
  const named = (grid: SweepDesign['grid']) =>
    names({ grid, controls: false }).map((name) => name.split(' ')[2]);
  const folders = ['/home/me/bert', '/home/me/a/tuned', '/home/me/b/tuned', '/home/me/base', 'maker/base'];
  expect(named({ 'encoder.name': folders })).toEqual(
    ['bert', 'a/tuned', 'b/tuned', 'me/base', 'maker/base'].map((name) => `encoder.name=${name}`),
  );
  const lexicon = [['/home/me/a.csv'], ['/home/me/a.csv', '/home/me/b.csv']];
  expect(planArms(base, { grid: { lexicon }, controls: false }, String).map(({ name }) => name)).toEqual([
    'full λ=0.1 lexicon=[a.csv]',
    'full λ=0.1 lexicon=[a.csv,b.csv]',
  ]);
});
