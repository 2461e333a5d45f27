import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import * as library from '../../src/index.js';
import { checked } from '../../src/library/checked.js';
import { scratchFolder } from '../support/machine.js';
import { expectRefusal } from '../train/toy.js';

const functions: Record<string, (...args: unknown[]) => unknown> = library as never;
const call = async (name: string, ...args: unknown[]) => functions[name]!(...args);
const NAMES = Object.keys(library).filter((name) => /^[a-z]/.test(name));

test.each([
  ['train', { lambda: 0 }, "train: lambda is not an option. Did you mean set: { 'loss.lambda': … }?"],
  ['train', { overwite: true }, 'Did you mean overwrite?'],
  ['exportModel', { run: 'a', out: 'b', min_f1: 0.9 }, 'Did you mean minF1?'],
  ['train', { lexicon: 'words.csv' }, "train: lexicon cannot be 'words.csv'. Give a list of paths."],
  ['train', { overwrite: 'false' }, 'Give true or false.'],
  ['train', { set: new Map([['loss.lambda', 0]]) }, 'set cannot be Map'],
  ['train', 'config.yaml', "options cannot be 'config.yaml'. Give an object."],
  ['ablate', { out: 'a', lambda: 0.1 }, 'Give a list of numbers.'],
  ['evaluate', { data: 'a' }, 'evaluate: model is missing. Give a path, or what loadModel returns.'],
  ['predict', { model: Promise.resolve(), data: [] }, 'model cannot be Promise'],
  ['splitData', { data: 'a', out: 'b', shares: [80, 20] }, 'Give a list of 3 numbers.'],
  ['convertData', { data: 'a', columns: { txt: 'Headline' } }, 'any of text, entity, start, end, label'],
  ['studyIndex', { news: 'a', columns: { day: 'Day' } }, 'any of date, headline'],
  ['studyBacktest', { scores: 'a', prices: 'b', cost: '0.001' }, "cost cannot be '0.001'. Give a number."],
  ['loadModel', { model: 'a' }, 'loadModel: folder cannot be'],
])('%s refuses %o', async (name, options, message) => {
  await expectRefusal(call(name, options), message);
});

test.each(NAMES)('%s checks what it is given', async (name) => {
  await expectRefusal(call(name, { nonesuch: 1 }), new RegExp(`^${name}: `));
});

test('no argument of any function ends in an error other than an InputError', async () => {
  const keys = [
    'data',
    'model',
    'out',
    'config',
    'files',
    'news',
    'prices',
    'signal',
    'onEvent',
    'set',
    'shard',
  ];
  // The unknown option stops the call, if nothing before it has.
  const options = fc.dictionary(fc.constantFrom(...keys), fc.anything({ withBigInt: true, withMap: true }));
  const argument = fc.oneof(
    fc.constant(null),
    fc.double(),
    fc.array(fc.anything()),
    options.map((given) => ({ ...given, nonesuch: 1 })),
  );
  const property = fc.asyncProperty(fc.constantFrom(...NAMES), argument, (name, given) =>
    expectRefusal(call(name, given), `${name}: `),
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test('an async function rejects, any other throws, and an undefined option is an absent one', async () => {
  await expect(library.verify({} as never)).rejects.toThrow('bundle is missing');
  expect(() => library.readSweep(undefined as never)).toThrow('folder is missing');
  const news = [{ firm: 'KO', date: '2015-01-05', text: 'A loss at the mill' }];
  expect(await call('studyIndex', { news, period: undefined, nonesuch: undefined })).toMatchObject({
    firms: 1,
  });
});

test("a finder takes names in any iterable, but not one name's letters", () => {
  expect(new library.EntityFinder(new Set(['Acme'])).find('Acme rose')).toMatchObject([{ name: 'Acme' }]);
  for (const given of ['Acme', undefined, null, [{ name: 'Acme' }]])
    expect(() => new library.EntityFinder(given as never)).toThrow(library.InputError);
});

test('a full disk is a foreseen error', async () => {
  const error = Object.assign(new Error('ENOSPC: no space left on device'), {
    code: 'ENOSPC',
    path: 'a.csv',
  });
  const write = checked(async (options: object) => Promise.reject(Object.assign(error, options)), {});
  await expect(write({})).rejects.toThrow(library.SetupError);
  await expect(write({})).rejects.toThrow(/^Cannot write to a\.csv: ENOSPC.*Make room/);
});

test("the compiler refuses rules that have drifted from a function's types", () => {
  const rules = [
    "{ out: required(path), side: oneOf(['a', 'b']) }",
    '{ out: required(path) }',
    "{ out: required(path), side: oneOf(['a']) }",
    "{ out: required(path), side: oneOf(['a', 'b', 'c']) }",
    "{ out: path, side: oneOf(['a', 'b']) }",
    "{ out: required(flag), side: oneOf(['a', 'b']) }",
    "{ out: required(path), side: oneOf(['a', 'b']), ...{ more: flag } }",
  ];
  const file = join(scratchFolder(), 'drift.mts');
  const source = [
    ...rules.map((each) => `checked(work, ${each});`),
    `import { checked } from '${packageFile('dist/library/checked.js')}';`,
    `import { flag, oneOf, path, required } from '${packageFile('dist/library/rules.js')}';`,
    "declare function work(options: { out: string; side?: 'a' | 'b' }): void;",
  ];
  writeFileSync(file, source.join('\n'));
  const program = ts.createProgram([file], {
    strict: true,
    module: ts.ModuleKind.NodeNext,
    types: [],
    skipLibCheck: true,
  });
  const lines = ts
    .getPreEmitDiagnostics(program)
    .map(({ file, start }) => file!.getLineAndCharacterOfPosition(start!).line);
  expect([...new Set(lines)]).toEqual([1, 2, 3, 4, 5, 6]);
});
