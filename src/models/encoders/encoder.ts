import type { Ops } from '../../backend/ops.js';
import { type Architecture, type DropoutRates, NO_DROPOUT } from '../architecture.js';
import type { ModelInputs } from '../inputs.js';
import { affine, type Parameters } from '../parameters.js';

/**
 * BERT over packed texts. Returns [N, H]. Given `frozenLayers`, they and the embeddings run without dropout, so
 * that their output is the same whether it is computed here or comes as `frozenStates`.
 */
export function encode<Value>(
  ops: Ops<Value>,
  parameters: Parameters<Value>,
  { encoder: { layers, heads, normEpsilon, tokenTypes }, entityPass }: Architecture,
  inputs: ModelInputs<Value>,
  rates: DropoutRates,
  frozenLayers?: number,
): Value {
  const { tokenIds, positions, marks, segments, frozenStates } = inputs;
  if (frozenStates && frozenLayers === layers) return frozenStates;
  const ratesAt = (depth: number): DropoutRates => (depth <= (frozenLayers ?? -1) ? NO_DROPOUT : rates);
  const linear = (x: Value, name: string, activation?: 'gelu'): Value =>
    ops.linear(x, affine(parameters, name), activation);
  const norm = (x: Value, name: string): Value => ops.layerNorm(x, affine(parameters, name), normEpsilon);

  const layout = { ...inputs, mask: ops.attentionMask(segments) };

  function embed(dropout: DropoutRates): Value {
    const table = (name: string, rows: Value): Value =>
      ops.gather(parameters(`encoder.embeddings.${name}`), rows);
    let sum = table('word', tokenIds); // [N, H]
    if (tokenTypes > 0) sum = ops.add(sum, table('tokenType', ops.zerosLike(tokenIds)));
    sum = ops.add(sum, table('position', positions));
    if (entityPass === 'separate')
      sum = ops.add(sum, ops.linear(marks, { weight: parameters('marker.weight') }));
    return ops.dropout(norm(sum, 'encoder.embeddings.norm'), dropout.hidden);
  }

  function transform(x: Value, layer: string, dropout: DropoutRates): Value {
    const context = ops.attention(linear(x, `${layer}.qkv`), layout, heads, dropout.attention); // [N, H]
    const attended = linear(context, `${layer}.attentionOutput`);
    const mixed = norm(ops.addDropout(x, attended, dropout.hidden), `${layer}.attentionNorm`);
    const transformed = linear(linear(mixed, `${layer}.expand`, 'gelu'), `${layer}.contract`);
    return norm(ops.addDropout(mixed, transformed, dropout.hidden), `${layer}.outputNorm`);
  }

  let x = frozenStates ?? ops.scope(() => embed(ratesAt(0)));
  for (let layer = frozenStates ? frozenLayers! : 0; layer < layers; layer++)
    x = ops.scope(() => transform(x, `encoder.layers.${layer}`, ratesAt(layer + 1)));
  return x;
}
