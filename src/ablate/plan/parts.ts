import type { Dataset } from '../../data/rows/example.js';
import { splitByText } from '../../data/split.js';
import { BY_WORDS, knownBy, type Sameness } from '../../data/text/same-text.js';
import { InputError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import type { SeenTexts } from '../../run/folder.js';
import { assignTexts, type Datasets, partition } from '../../train/prepare/holdout.js';
import type { Inputs } from '../../train/prepare/prepare.js';
import type { Fold, SweepRecord } from '../sweep-folder.js';

type Examples = Dataset['examples'];

/** As in `data split`. */
const TEST_SHARE = 0.2;

interface Parts {
  /** The first fold, as `train` would be given it. */
  datasets: Datasets;
  seen: SeenTexts;
  /** Without the texts that train or validate. */
  tests: Dataset[];
  folds: Fold<Examples[number]>[];
  setAside: SweepRecord['setAside'];
}

function requireSettings({ config, datasets, earlier }: Inputs, folds: number): void {
  const { validationShare } = config.data;
  if (!Number.isInteger(folds) || folds < 1) throw new InputError('--folds must be a whole number from 2.');
  if (folds > 1 && datasets.validation)
    throw new InputError('--folds makes its own validation parts. Leave out either it or --validation.');
  if (folds > 1 && earlier)
    throw new InputError('--folds could validate on texts that the --init run has seen. Leave one out.');
  if (folds === 1 && !datasets.validation && (validationShare === 0 || validationShare >= 1 - TEST_SHARE)) {
    throw new InputError(
      `data.validationShare is ${validationShare}, but a sweep needs training and validation texts. ` +
        `Give a share between 0 and ${1 - TEST_SHARE}, or --validation.`,
    );
  }
}

/** Decides, once for every cell, which rows train, validate and test. */
export function splitParts(
  inputs: Inputs,
  givenTests: Dataset[],
  foldCount: number,
  sameness: Sameness,
  observer: Observed,
): Parts {
  requireSettings(inputs, foldCount);
  const { config, earlier } = inputs;
  const { validationShare, splitSeed } = config.data;
  const source = inputs.datasets.train;
  const part = (examples: Examples = []): Dataset => ({ ...source, examples, unusable: [], repaired: [] });
  const without = (examples: Examples, held: Examples = []): Examples => {
    const gone = new Set(held);
    return examples.filter((example) => !gone.has(example));
  };

  let [{ examples: pool }, { validation }, tests] = [source, inputs.datasets, givenTests];
  if (tests.length === 0) {
    const share = validation ? 0 : validationShare;
    const [, held, tested] = splitByText(
      pool,
      [1 - TEST_SHARE - share, share, TEST_SHARE],
      splitSeed,
      sameness,
    );
    tests = [part(tested)];
    pool = without(pool, tested);
    if (!validation && foldCount === 1) [validation, pool] = [part(held), without(pool, held)];
  }
  const tooFew = new InputError(`${source.file}: too few different texts to fill every part. Add more.`);
  if (foldCount > pool.length) throw tooFew;
  const rotated =
    foldCount > 1 ? splitByText(pool, Array<number>(foldCount).fill(1), splitSeed, sameness) : [];
  if (rotated.length > 0) validation = part(rotated[0]);
  if (
    [...tests.map(({ examples }) => examples), validation?.examples, ...rotated].some(
      (rows) => rows?.length === 0,
    )
  )
    throw tooFew;

  const datasets = { train: { ...source, examples: without(pool, rotated[0]) }, validation };
  const seen = assignTexts(datasets, config, earlier?.seen, observer, sameness);
  const first = partition(datasets, seen);
  if (first.validation.length === 0) throw tooFew;

  const hashes = Object.values(seen).flat();
  const exact = new Set(hashes);
  const isKnown = sameness === BY_WORDS ? knownBy(hashes) : (text: string) => exact.has(sameness.hash(text));
  const setAside = {
    validation: validation ? validation.examples.length - first.validation.length : 0,
    test: 0,
  };
  tests = tests.map((test) => {
    const examples = test.examples.filter(({ text }) => !isKnown(text));
    if (examples.length === 0) {
      throw new InputError(
        `${test.file}: every test text is also a training or validation text. Give other texts with --test.`,
      );
    }
    const known = test.examples.length - examples.length;
    const message = `${test.file}: set aside ${known} test rows whose texts are also training or validation texts`;
    if (known > 0) notify(observer.onEvent, message);
    setAside.test += known;
    return { ...test, examples };
  });
  const unseen = tests.flatMap(({ examples }) => examples);
  const folds = [
    { train: first.training, validation: first.validation, test: unseen },
    ...rotated.slice(1).map((held) => ({ train: without(pool, held), validation: held, test: unseen })),
  ];
  return { datasets, seen, tests, folds, setAside };
}
