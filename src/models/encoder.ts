import type { Ops } from '../backend/ops.js';
import type { DropoutRates, EncoderArchitecture } from './architecture.js';
import type { ModelInputs } from './inputs.js';
import { affine, type Parameters } from './parameters.js';

/** BERT over packed texts. Returns [N, H]. */
export function encode<Value>(
  ops: Ops<Value>,
  parameters: Parameters<Value>,
  { layers, heads, normEpsilon }: EncoderArchitecture,
  { tokenIds, positions, segments }: ModelInputs<Value>,
  dropout: DropoutRates,
): Value {
  const linear = (x: Value, name: string): Value => ops.linear(x, affine(parameters, name));
  const norm = (x: Value, name: string): Value => ops.layerNorm(x, affine(parameters, name), normEpsilon);

  const words = ops.gather(parameters('encoder.embeddings.word'), tokenIds); // [N, H]
  const places = ops.gather(parameters('encoder.embeddings.position'), positions);
  const types = ops.gather(parameters('encoder.embeddings.tokenType'), ops.zerosLike(tokenIds));
  let x = ops.dropout(
    norm(ops.add(ops.add(words, types), places), 'encoder.embeddings.norm'),
    dropout.hidden,
  );

  const mask = ops.attentionMask(segments); // [R, 1, L, L]
  for (let index = 0; index < layers; index++) {
    const layer = `encoder.layers.${index}`;
    const context = ops.attention(linear(x, `${layer}.qkv`), mask, heads, dropout.attention); // [N, H]
    const attended = linear(context, `${layer}.attentionOutput`);
    x = norm(ops.addDropout(x, attended, dropout.hidden), `${layer}.attentionNorm`);
    const transformed = linear(ops.gelu(linear(x, `${layer}.expand`)), `${layer}.contract`);
    x = norm(ops.addDropout(x, transformed, dropout.hidden), `${layer}.outputNorm`);
  }
  return x;
}
