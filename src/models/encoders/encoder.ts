import type { Ops } from '../../backend/ops.js';
import { adapterOf, adapterSpecs } from '../adapters.js';
import {
  type Architecture,
  type DropoutRates,
  type EncoderArchitecture,
  NO_DROPOUT,
} from '../architecture.js';
import type { ModelInputs } from '../inputs.js';
import { affine, isLargeMatrix, type Parameters, type ParameterSpec, type Tuning } from '../parameters.js';
import { familyOf } from './families.js';
import type { EncoderTools } from './family.js';

const prefixOf = (layer: number): string => `encoder.layers.${layer}`;

/** A depth is 0 for the embeddings, then 1 for the lowest layer. */
const isFrozenAt = (depth: number, { frozenLayers = -1 }: Tuning): boolean => depth <= frozenLayers;

export function encoderSpecs(encoder: EncoderArchitecture, tuning: Tuning = {}): ParameterSpec[] {
  const family = familyOf(encoder);
  const layers = Array.from({ length: encoder.layers }, (_, layer) =>
    family.layerSpecs(encoder, prefixOf(layer)),
  );
  const { adapterRank } = tuning;
  return [family.embeddingSpecs(encoder), ...layers].flatMap((specs, depth) =>
    specs.flatMap((spec): ParameterSpec[] => {
      const isTuned = !isFrozenAt(depth, tuning);
      const rate = { peak: 'learningRate', decays: encoder.layers - depth } as const;
      const own = { ...spec, pretrained: true, frozen: !isTuned || adapterRank !== undefined, rate };
      return isTuned && adapterRank && isLargeMatrix(spec)
        ? [own, ...adapterSpecs(spec, adapterRank)]
        : [own];
    }),
  );
}

/**
 * The encoder over packed texts. Returns [N, H]. Frozen layers run without dropout, so that their output is the same
 * whether it is computed here or comes as `frozenStates`.
 */
export function encode<Value>(
  ops: Ops<Value>,
  parameters: Parameters<Value>,
  { encoder, entityPass }: Architecture,
  inputs: ModelInputs<Value>,
  dropout: DropoutRates,
  tuning: Tuning = {},
): Value {
  const { frozenStates, marks, segments } = inputs;
  if (frozenStates && tuning.frozenLayers === encoder.layers) return frozenStates;
  const family = familyOf(encoder);
  const layout = { ...inputs, mask: ops.attentionMask(segments) };
  const toolsAt = (depth: number): EncoderTools<Value> => ({
    ...{ ops, parameters, encoder, layout },
    dropout: isFrozenAt(depth, tuning) ? NO_DROPOUT : dropout,
    linear(x, name, activation) {
      const isAdapted = tuning.adapterRank && !isFrozenAt(depth, tuning);
      const adapter = isAdapted ? adapterOf(parameters, `${name}.weight`) : undefined;
      return ops.linear(x, { ...affine(parameters, name), adapter }, activation);
    },
    norm: (x, name) => ops.layerNorm(x, affine(parameters, name), encoder.normEpsilon),
  });
  const mark = (sum: Value): Value =>
    entityPass === 'separate'
      ? ops.add(sum, ops.linear(marks, { weight: parameters('marker.weight') }))
      : sum;

  let x = frozenStates ?? ops.scope(() => family.embed(toolsAt(0), inputs, mark));
  for (let layer = frozenStates ? tuning.frozenLayers! : 0; layer < encoder.layers; layer++)
    x = ops.scope(() => family.layer(toolsAt(layer + 1), x, prefixOf(layer)));
  return x;
}
