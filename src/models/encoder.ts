import type { Ops } from '../backend/ops.js';
import type { DropoutRates, EncoderArchitecture } from './architecture.js';
import type { ModelInputs } from './inputs.js';
import { affine, type Parameters } from './parameters.js';

/** BERT over packed texts. Returns [N, H]. */
export function encode<Value>(
  ops: Ops<Value>,
  parameters: Parameters<Value>,
  { layers, heads, normEpsilon }: EncoderArchitecture,
  { tokenIds, positions, segments, rowTokens, tokenSlots }: ModelInputs<Value>,
  dropout: DropoutRates,
): Value {
  const linear = (x: Value, name: string): Value => ops.linear(x, affine(parameters, name));
  const norm = (x: Value, name: string): Value => ops.layerNorm(x, affine(parameters, name), normEpsilon);

  const layout = { rowTokens, tokenSlots, mask: ops.attentionMask(segments) };

  function embed(): Value {
    const words = ops.gather(parameters('encoder.embeddings.word'), tokenIds); // [N, H]
    const places = ops.gather(parameters('encoder.embeddings.position'), positions);
    const types = ops.gather(parameters('encoder.embeddings.tokenType'), ops.zerosLike(tokenIds));
    return ops.dropout(
      norm(ops.add(ops.add(words, types), places), 'encoder.embeddings.norm'),
      dropout.hidden,
    );
  }

  function transform(x: Value, layer: string): Value {
    const context = ops.attention(linear(x, `${layer}.qkv`), layout, heads, dropout.attention); // [N, H]
    const attended = linear(context, `${layer}.attentionOutput`);
    const mixed = norm(ops.addDropout(x, attended, dropout.hidden), `${layer}.attentionNorm`);
    const transformed = linear(ops.gelu(linear(mixed, `${layer}.expand`)), `${layer}.contract`);
    return norm(ops.addDropout(mixed, transformed, dropout.hidden), `${layer}.outputNorm`);
  }

  let x = ops.scope(embed);
  for (let layer = 0; layer < layers; layer++) x = ops.scope(() => transform(x, `encoder.layers.${layer}`));
  return x;
}
