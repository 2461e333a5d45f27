import { scoreBest, trainCell } from '../ablate/run/cell.js';
import { SharedCache } from '../ablate/run/shared-cache.js';
import { WHOLE_SWEEP } from '../ablate/run/worker.js';
import { planArms } from '../ablate/plan/arms.js';
import { counted } from '../base/counted.js';
import { requireUnseenByDictionaries } from '../data/lexicon/built-from.js';
import type { Dataset } from '../data/rows/example.js';
import { splitByText } from '../data/split.js';
import { knownBy, perText, textHash } from '../data/text/same-text.js';
import { InputError, withOutOfMemoryWorded } from '../errors.js';
import { notify, relayTo, type Watched } from '../events.js';
import type { LoadedLosses } from '../losses/load-own.js';
import { openWithEncoder } from '../train/freezing.js';
import { initialWeightsOf, type Inputs, recordOf } from '../train/prepare/prepare.js';
import { prepareTrainingData } from '../train/prepare/training-data.js';
import { epochsFor } from '../train/schedule.js';

type Examples = Dataset['examples'];

/** The rows of each fold. Texts that the `--init` run has learned are in none, so they only train. */
function foldsOf({ datasets, config, earlier, dictionaries }: Inputs, count: number): Examples[] {
  const { file, examples } = datasets.train;
  const isLearned = knownBy(earlier?.seen.trained ?? []);
  const fresh = examples.filter(({ text }) => !isLearned(text));
  if (earlier && fresh.length === 0)
    throw new InputError(
      `${file}: ${earlier.folder} has learned every one of these labels. Leave out --init.`,
    );
  const folds =
    count > fresh.length ? [[]] : splitByText(fresh, Array<number>(count).fill(1), config.data.splitSeed);
  if (folds.some(({ length }) => length === 0))
    throw new InputError(`${file}: too few different texts for ${count} folds. Add more, or lower --folds.`);
  requireUnseenByDictionaries(dictionaries, fresh);
  return folds;
}

/**
 * Each row's probabilities from a model that never trained on its text. A fold is a cell of a sweep with one arm, so
 * the folds share their tokens and frozen weights. The held-out rows also choose the epoch and the temperature: that
 * stops a model before it learns wrong labels by heart, and makes the folds' probabilities comparable.
 */
export async function outOfFold(
  inputs: Inputs,
  losses: LoadedLosses,
  foldCount: number,
  { onEvent, signal }: Watched,
): Promise<{ example: Examples[number]; probabilities: number[] }[]> {
  const { config, datasets, lexicon } = inputs;
  const heldOut = foldsOf(inputs, foldCount);

  // Mistakes in the user's own files are reported before anything is downloaded.
  const { backend, initial } = await openWithEncoder(config, () => initialWeightsOf(inputs, { onEvent }), {
    onEvent,
  });
  const record = recordOf(inputs, initial);
  // The data is checked as the first fold has it.
  const seen = { trained: [], validation: perText(heldOut[0]!, textHash), earlierValidation: [] };
  const run = { folder: '', record, tokenizer: initial.tokenizer, lexicon, seen };
  const prepared = { run, config, datasets, backend, source: initial.weights };
  const { trainingRows, validation } = await prepareTrainingData(prepared, { onEvent });
  const targets = [...trainingRows, ...validation];

  const examples = targets.map(({ example }) => example as Examples[number]);
  const folds = heldOut.map((rows) => {
    const held = new Set(rows);
    const where = (isHeld: boolean): number[] =>
      examples.flatMap((example, row) => (held.has(example) === isHeld ? row : []));
    return { train: where(false), validation: where(true), test: [] };
  });
  const learned = examples.length - folds.flatMap(({ validation }) => validation).length;
  if (learned > 0)
    notify(onEvent, `Not ranked: ${counted(learned, 'row')} whose texts ${config.train.init} trained on`);

  // Later epochs mostly learn the wrong labels by heart.
  const { epochs = Math.max(2, Math.round(epochsFor(examples.length) / 2)) } = config.train;
  const arm = planArms({ ...config, train: { ...config.train, epochs } }, { controls: false })[0]!;
  const sharedCache = new SharedCache(
    {
      ...{ folder: '', record, lexicon, examples, folds, rows: [] },
      setups: new Map([[arm.id, { arm, initial, record, lexicon, losses }]]),
      tokenised: { initial, maxLength: record.maxLength, targets },
    },
    WHOLE_SWEEP,
  );
  const { seed } = config.train;
  const relay = relayTo(onEvent);
  const scored = [];
  try {
    for (const [fold, { validation }] of folds.entries()) {
      if (validation.length === 0) continue;
      const watched = { signal, onEvent: relay(`fold ${fold + 1} of ${foldCount}`) };
      const supplies = await sharedCache.supplies({ arm: arm.id, seed, fold }, watched);
      const progress = await trainCell(supplies, seed, undefined, watched);
      signal?.throwIfAborted();
      const { probabilities } = (await scoreBest(supplies, progress)).validation;
      scored.push(
        validation.map((row, at) => ({ example: examples[row]!, probabilities: probabilities[at]! })),
      );
    }
  } catch (error) {
    throw withOutOfMemoryWorded(error, 'outside a training step');
  } finally {
    sharedCache.dispose();
  }
  return scored.flat();
}
