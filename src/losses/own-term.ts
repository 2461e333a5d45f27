import * as tf from '@tensorflow/tfjs';
import type { Backend } from '../backend/backend.js';
import { rehearsalRecorder } from '../backend/torch/rehearsal.js';
import { floats, type HostTensor, upload } from '../data/batch/batch.js';
import { shapeOf } from '../data/batch/shape.js';
import { categoriesFor, distancesFor, type Target } from '../data/batch/targets.js';
import { InputError, isOutOfMemory, messageOf } from '../errors.js';
import type { LossName } from '../events.js';
import type { Architecture } from '../models/architecture.js';
import { isWord } from '../models/inputs.js';
import { registerMissingGradients, stopGradient } from './gradients.js';
import type { LoadedLosses } from './load-own.js';
import type { OwnLoss } from './own-loss.js';
import type { LossPass, LossSettings, LossTerm } from './term.js';

type Tensors = Record<string, tf.Tensor>;

const CONSTANT = 'constant ';

/** A row that only fills the shape repeats the first entity, so that it cannot bring NaN where real rows do not. */
function batchInputs({ targets, batch, shape }: LossPass, labelNames: string[]): Record<string, HostTensor> {
  const { entities, textLength } = shape;
  const inputs = {
    rows: { shape: [entities], values: new Int32Array(entities) },
    shares: floats(entities),
    textIds: floats(entities),
    labels: floats(entities, labelNames.length),
    tokenMask: floats(entities, textLength),
    dictionaryWords: floats(entities, textLength),
    distances: floats(entities, textLength),
  };
  const textIds = new Map(targets.map(({ passage }, entity) => [passage.ids, entity]));
  for (let entity = 0; entity < entities; entity++) {
    const isReal = entity < targets.length;
    const target = targets[isReal ? entity : 0]!;
    const { label, softLabel } = target.example;
    const start = entity * textLength;
    inputs.rows.values[entity] = isReal ? entity : 0;
    inputs.shares.values[entity] = isReal ? 1 / batch.length : 0;
    inputs.textIds.values[entity] = isReal ? textIds.get(target.passage.ids)! : -1;
    const wanted = softLabel ?? labelNames.map((name) => Number(name === label));
    inputs.labels.values.set(wanted, entity * labelNames.length);
    inputs.tokenMask.values.fill(1, start, start + target.passage.ids.length);
    const words = categoriesFor(target).map((category) => Number(isWord(category)));
    inputs.dictionaryWords.values.set(words, start);
    inputs.distances.values.set(distancesFor(target), start);
  }
  return inputs;
}

function hostConstant(name: string, array: number[] | number[][]): HostTensor {
  const values = [array].flat(2);
  const shape = Array.isArray(array?.[0]) ? [array.length, array[0].length] : [values.length];
  const isEven = shape.length === 1 || (array as number[][]).every((row) => row.length === shape[1]);
  if (!Array.isArray(array) || !isEven || !values.every(Number.isFinite))
    throw new Error(`its constant ${name} must be a list of finite numbers, or a list of equally long ones`);
  return { shape, values: Float32Array.from(values) };
}

/** TF.js's own words are about its kernels and its tape. */
function reworded(message: string): string {
  const [, op, backend] = /^Kernel '(\w+)' not registered for backend '([a-z]+)/.exec(message) ?? [];
  if (op)
    return `it or its gradient needs the op ${op}, which the ${backend} backend lacks. Write it with other ops`;
  const [, flat] = /gradient function not found for (\w+)/.exec(message) ?? [];
  if (flat)
    return `TF.js has no gradient for ${flat}. Write it with other ops, or pass that op's input through stopGradient`;
  if (message.startsWith('Cannot compute gradient of y=f(x)'))
    return "its value is not made from the model's outputs by TF.js ops, so it has no gradient";
  return message.replace(/\.$/, '');
}

function blaming<Result>(name: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (error instanceof InputError || isOutOfMemory(error)) throw error;
    throw new InputError(`The loss term ${name} failed: ${reworded(messageOf(error))}.`, { cause: error });
  }
}

function asTerm(
  own: OwnLoss<typeof tf>,
  settings: Record<string, number>,
  labelNames: string[],
): LossTerm<Tensors> {
  const prefix = `${own.name}/`;
  const constants = Object.entries(own.constants?.([...labelNames], settings) ?? {}).map(
    ([name, array]): [string, HostTensor] => [CONSTANT + name, hostConstant(name, array)],
  );
  const under = (start: string, tensors: Tensors): Tensors =>
    Object.fromEntries(
      Object.entries(tensors).flatMap(([key, tensor]) =>
        key.startsWith(start) ? [[key.slice(start.length), tensor]] : [],
      ),
    );
  return {
    inputs: (pass) =>
      Object.fromEntries(
        [...Object.entries(batchInputs(pass, labelNames)), ...constants].map(([key, tensor]) => [
          prefix + key,
          tensor,
        ]),
      ),
    value(outputs, all) {
      const inputs = under(prefix, all);
      const { rows, shares, labels, tokenMask, dictionaryWords, distances, textIds } = inputs;
      const ofRows = (output: tf.Tensor): tf.Tensor => tf.gather(tf.cast(output, 'float32'), rows!);
      return blaming(own.name, () => {
        const value: tf.Tensor | undefined = own.value({
          ...{ tf, settings, stopGradient, constants: under(CONSTANT, inputs) },
          ...{ labels: labels!, tokenMask: tokenMask!, dictionaryWords: dictionaryWords! },
          ...{ distances: distances!, textIds: textIds! },
          logits: ofRows(outputs.logits),
          probabilities: ofRows(outputs.probabilities),
          attention: outputs.attention && ofRows(outputs.attention),
          dictionaryAttention: outputs.dictionaryAttention && ofRows(outputs.dictionaryAttention),
        });
        if (value === undefined && !(outputs.attention && outputs.dictionaryAttention)) return undefined;
        const shape = value instanceof tf.Tensor ? value.shape.join(', ') : undefined;
        if (shape === String(shares!.size)) return tf.sum(tf.mul(value!, shares!));
        const found = shape === undefined ? 'is no tensor' : `has the shape [${shape}]`;
        throw new Error(
          `its value must be a tensor with a number for each entity, here of shape [${shares!.size}], but ${found}`,
        );
      });
    },
    weight: () => settings.weight!,
  };
}

/** Sizes that no model has, so that a value along the wrong axis shows. */
const [TRIAL_ENTITIES, TRIAL_TOKENS] = [29, 37];

/**
 * Runs the term and its gradient on made-up outputs, so that a mistake shows before anything is written. Gives the
 * reason why it cannot be captured, if there is one: to find that out by capturing could leave a GPU unusable.
 */
function tryTerm(
  term: LossTerm<Tensors>,
  settings: LossSettings,
  backend: Backend,
  { semantic, dictionaryChannel }: Architecture,
): string | undefined {
  const ids = Array<number>(TRIAL_TOKENS).fill(0);
  const passage = { ids, categories: new Uint8Array(ids), owners: new Int32Array(ids) };
  const example = { text: '', entity: '', spans: [], label: settings.labels[0] };
  const targets = Array<Target>(TRIAL_ENTITIES).fill({ example, passage, tokens: [1] });
  return backend.tidy(() => {
    const inputs = upload(term.inputs({ targets, batch: targets, shape: shapeOf(targets) }, settings));
    const [logits, scores] = [settings.labels.length, TRIAL_TOKENS].map((width) =>
      tf.zeros([TRIAL_ENTITIES, width]),
    );
    function differentiate(): tf.Tensor {
      const value = (): tf.Tensor => {
        const outputs = {
          logits: logits!,
          probabilities: tf.softmax(logits!),
          attention: semantic === 'entity' ? undefined : tf.softmax(scores!),
          dictionaryAttention: dictionaryChannel ? tf.softmax(scores!) : undefined,
        };
        return term.value(outputs, inputs) ?? tf.sum(logits!);
      };
      return backend.gradients(value, [logits!, scores!]).find(Boolean)!;
    }
    differentiate();
    try {
      if (backend.graphs) rehearsalRecorder.record(differentiate)();
      return undefined;
    } catch (error) {
      return /uploaded or read back/.test(messageOf(error))
        ? 'reads a tensor back, or makes one from an array (its constants can hold that)'
        : 'does not run the same ops with the same numbers at each step';
    }
  });
}

/** The user's terms that `settings` name, tried out and ready to train with. */
export function ownTerms(
  losses: LoadedLosses | undefined,
  settings: LossSettings,
  backend: Backend,
  architecture: Architecture,
): NonNullable<LossSettings['ownTerms']> {
  return Object.entries(settings.terms ?? {}).map(([name, values]) =>
    blaming(name, () => {
      registerMissingGradients();
      const numbers = Object.entries(values).filter(
        (entry): entry is [string, number] => entry[0] !== 'code',
      );
      const term = asTerm(
        losses!.get(name)!.term as OwnLoss<typeof tf>,
        Object.fromEntries(numbers),
        settings.labels,
      );
      const obstacle = tryTerm(term, settings, backend, architecture);
      return [
        `${name}Loss` as LossName,
        { ...term, uncapturable: obstacle && `the loss term ${name} ${obstacle}` },
      ];
    }),
  );
}
