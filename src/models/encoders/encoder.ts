import type { Norm, Ops, RowLayout } from '../../backend/ops.js';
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
import type { EncoderLayer, EncoderTools } from './family.js';

const layerAt = (index: number): EncoderLayer => ({ index, prefix: `encoder.layers.${index}` });

/** A depth is 0 for the embeddings, then 1 for the lowest layer. */
const isFrozenAt = (depth: number, { frozenLayers = -1 }: Tuning): boolean => depth <= frozenLayers;

export function encoderSpecs(encoder: EncoderArchitecture, tuning: Tuning = {}): ParameterSpec[] {
  const family = familyOf(encoder);
  const layers = Array.from({ length: encoder.layers }, (_, layer) =>
    family.layerSpecs(encoder, layerAt(layer)),
  );
  const { adapterRank } = tuning;
  return [family.embeddingSpecs(encoder), ...layers].flatMap((specs, depth) =>
    specs.flatMap((spec): ParameterSpec[] => {
      if (!family.hasBiases && spec.name.endsWith('.bias')) return [];
      const isTuned = !isFrozenAt(depth, tuning);
      const rate = { peak: 'learningRate', decays: encoder.layers - depth } as const;
      const own = { ...spec, pretrained: true, frozen: !isTuned || adapterRank !== undefined, rate };
      return isTuned && adapterRank && isLargeMatrix(spec)
        ? [own, ...adapterSpecs(spec, adapterRank)]
        : [own];
    }),
  );
}

/** The layout of each layer's attention. Layers of one kind share theirs. */
function layoutsFor<Value>(
  ops: Ops<Value>,
  { attention, width, heads }: EncoderArchitecture,
  inputs: ModelInputs<Value>,
): (layer: number) => RowLayout<Value> {
  const made = new Map<string, RowLayout<Value>>();
  return (layer) => {
    const { reach, rotaryBase } = attention?.[layer] ?? {};
    const kind = `${reach} ${rotaryBase}`;
    if (!made.has(kind)) {
      const rotation = rotaryBase ? ops.rotation(inputs.positions, width / heads, rotaryBase) : undefined;
      made.set(kind, { ...inputs, mask: ops.attentionMask(inputs.segments, reach), rotation });
    }
    return made.get(kind)!;
  };
}

/**
 * The encoder's lowest `layers` over packed texts. Returns [N, H]. Frozen layers run without dropout, so that their output is the same
 * whether it is computed here or comes as `frozenStates`.
 */
export function encode<Value>(
  ops: Ops<Value>,
  parameters: Parameters<Value>,
  { encoder, entityPass }: Architecture,
  inputs: ModelInputs<Value>,
  dropout: DropoutRates,
  tuning: Tuning = {},
  layers = encoder.layers,
): Value {
  const { marks } = inputs;
  // In the precision that the frozen layers would give, or the layers above would round and drop differently.
  const frozenStates =
    inputs.frozenStates && ops.castLike(inputs.frozenStates, parameters('encoder.embeddings.norm.weight'));
  if (frozenStates && tuning.frozenLayers === encoder.layers) return frozenStates;
  const family = familyOf(encoder);
  const layoutAt = layoutsFor(ops, encoder, inputs);
  const named = (name: string): Norm<Value> =>
    family.hasBiases ? affine(parameters, name) : { weight: parameters(`${name}.weight`) };
  const toolsAt = (depth: number): EncoderTools<Value> => ({
    ...{ ops, parameters, encoder },
    dropout: isFrozenAt(depth, tuning) ? NO_DROPOUT : dropout,
    linear(x, name, activation) {
      const isAdapted = tuning.adapterRank && !isFrozenAt(depth, tuning);
      const adapter = isAdapted ? adapterOf(parameters, `${name}.weight`) : undefined;
      return ops.linear(x, { ...named(name), adapter }, activation);
    },
    norm: (x, name) => ops.layerNorm(x, named(name), encoder.normEpsilon),
  });
  const mark = (sum: Value): Value =>
    entityPass === 'separate'
      ? ops.add(sum, ops.linear(marks, { weight: parameters('marker.weight') }))
      : sum;

  let x = frozenStates ?? ops.scope(() => family.embed(toolsAt(0), inputs, mark));
  for (let layer = frozenStates ? tuning.frozenLayers! : 0; layer < layers; layer++) {
    // Outside the scope, which would free it.
    const layout = layoutAt(layer);
    x = ops.scope(() => family.layer(toolsAt(layer + 1), x, layerAt(layer), layout));
  }
  return x;
}
