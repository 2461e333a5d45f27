import * as tf from '@tensorflow/tfjs';
import { mapValues } from '../../base/map-values.js';
import { Category, isWord, MAX_DISTANCE, type ModelInputs } from '../../models/inputs.js';
import { pack } from './packing.js';
import { passagesOf, shapeOf } from './shape.js';
import { categoriesFor, distancesFor, type Target } from './targets.js';

export interface HostTensor {
  shape: number[];
  values: Int32Array | Float32Array;
}

function integers(...shape: number[]): HostTensor {
  return { shape, values: new Int32Array(tf.util.sizeFromShape(shape)) };
}

export function floats(...shape: number[]): HostTensor {
  return { shape, values: new Float32Array(tf.util.sizeFromShape(shape)) };
}

export function mapTensors<Tensors extends object>(
  tensors: Tensors,
  toDevice: (tensor: HostTensor) => tf.Tensor,
): { [Name in keyof Tensors]: tf.Tensor } {
  return mapValues(tensors as Record<string, HostTensor>, toDevice) as { [Name in keyof Tensors]: tf.Tensor };
}

export function upload<Tensors extends object>(tensors: Tensors): { [Name in keyof Tensors]: tf.Tensor } {
  return mapTensors(tensors, ({ values, shape }) => tf.tensor(values, shape));
}

/** Lays targets out as the model's inputs, in a `shape` that they fit. Padding has weight 0 throughout. */
export function modelInputs(targets: Target[], shape = shapeOf(targets)): ModelInputs<HostTensor> {
  const { tokens: tokenCount, rows, rowLength, texts, textLength, entities, targetLength } = shape;
  const passages = passagesOf(targets);
  const textOf = new Map(passages.map((passage, text) => [passage, text]));
  const lengths = passages.map(({ ids }) => ids.length);
  const { firstTokens, firstSlots } = pack(lengths, rowLength);

  const inputs: ModelInputs<HostTensor> = {
    tokenIds: integers(tokenCount),
    positions: integers(tokenCount),
    marks: floats(tokenCount, 1),
    rowTokens: integers(rows, rowLength),
    tokenSlots: integers(tokenCount),
    segments: integers(rows, rowLength),
    textTokens: integers(texts, textLength),
    reversal: integers(texts, textLength),
    entityTexts: integers(entities),
    targetTokens: integers(entities, targetLength),
    targetWeights: floats(entities, targetLength),
    tokenMask: floats(entities, textLength),
    categories: integers(entities, textLength),
    dictionaryMask: floats(entities, textLength),
    wordMask: floats(entities, textLength),
    distances: integers(entities, textLength),
  };

  // Padding reads tokens all over. Were it all to read one, a GPU would add up their gradients one at a time.
  inputs.textTokens.values.forEach((_, place, tokens) => (tokens[place] = place % tokenCount));

  function seat(token: number, slot: number, segment: number): void {
    inputs.rowTokens.values[slot] = token;
    inputs.tokenSlots.values[token] = slot;
    inputs.segments.values[slot] = segment;
  }

  passages.forEach(({ ids }, text) => {
    const [start, row] = [firstTokens[text]!, text * textLength];
    inputs.tokenIds.values.set(ids, start);

    for (let token = 0; token < textLength; token++) {
      inputs.reversal.values[row + token] = row + (token < ids.length ? ids.length - 1 - token : token);
    }
    for (let token = 0; token < ids.length; token++) {
      seat(start + token, firstSlots[text]! + token, text + 1);
      inputs.positions.values[start + token] = token;
      inputs.textTokens.values[row + token] = start + token;
    }
  });

  // The filler is one more text, which nothing reads, in whichever slots are free.
  for (let token = firstTokens.at(-1)! + lengths.at(-1)!, slot = 0; token < tokenCount; slot++) {
    if (inputs.segments.values[slot] === 0) seat(token++, slot, passages.length + 1);
  }

  targets.forEach((target, entity) => {
    const text = textOf.get(target.passage)!;
    inputs.entityTexts.values[entity] = text;
    target.tokens.forEach((token, place) => {
      inputs.targetTokens.values[entity * targetLength + place] = firstTokens[text]! + token;
      inputs.targetWeights.values[entity * targetLength + place] = 1 / target.tokens.length;
      inputs.marks.values[firstTokens[text]! + token] = 1;
    });
    const clipped = (distance: number): number => Math.max(-MAX_DISTANCE, Math.min(distance, MAX_DISTANCE));
    inputs.distances.values.set(
      distancesFor(target).map((distance) => MAX_DISTANCE + clipped(distance)),
      entity * textLength,
    );
    const categories = categoriesFor(target);
    const hasWord = categories.some(isWord);
    categories.forEach((category, token) => {
      const place = entity * textLength + token;
      inputs.tokenMask.values[place] = 1;
      inputs.categories.values[place] = category;
      inputs.dictionaryMask.values[place] = category === Category.other ? 0 : 1;
      inputs.wordMask.values[place] = Number(hasWord ? isWord(category) : category === Category.entity);
    });
  });
  return inputs;
}
