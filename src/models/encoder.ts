import type { Ops } from '../backend/ops.js';
import type { Architecture, DropoutRates } from './architecture.js';
import type { ModelInputs } from './inputs.js';
import { affine, type Parameters } from './parameters.js';

/** BERT over packed texts. Returns [N, H]. */
export function encode<Value>(
  ops: Ops<Value>,
  parameters: Parameters<Value>,
  { encoder: { layers, heads, normEpsilon, tokenTypes }, entityPass }: Architecture,
  { tokenIds, positions, marks, segments, rowTokens, tokenSlots }: ModelInputs<Value>,
  dropout: DropoutRates,
): Value {
  const linear = (x: Value, name: string): Value => ops.linear(x, affine(parameters, name));
  const norm = (x: Value, name: string): Value => ops.layerNorm(x, affine(parameters, name), normEpsilon);

  const layout = { rowTokens, tokenSlots, mask: ops.attentionMask(segments) };

  function embed(): Value {
    const table = (name: string, rows: Value): Value =>
      ops.gather(parameters(`encoder.embeddings.${name}`), rows);
    let sum = table('word', tokenIds); // [N, H]
    if (tokenTypes > 0) sum = ops.add(sum, table('tokenType', ops.zerosLike(tokenIds)));
    sum = ops.add(sum, table('position', positions));
    if (entityPass === 'separate')
      sum = ops.add(sum, ops.linear(marks, { weight: parameters('marker.weight') }));
    return ops.dropout(norm(sum, 'encoder.embeddings.norm'), dropout.hidden);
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
