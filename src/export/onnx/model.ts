import type { Preprocessor } from '../../data/batch/targets.js';
import { forward, parameterSpecs } from '../../models/bert-dca.js';
import { familyOf } from '../../models/encoders/families.js';
import { TAG_COUNT } from '../../models/tags.js';
import type { RunRecord } from '../../run/folder.js';
import { OUTPUT_NAMES } from '../../run/manifest.js';
import { Graph } from './graph.js';
import { graphInputs } from './inputs.js';
import { recorder, type RecorderOptions } from './recorder.js';

/** Runs the model's own forward function once, on ops that emit nodes. */
export function recordModel(
  {
    architecture,
    wholeText,
    alsoWholeTexts,
  }: Pick<RunRecord, 'architecture' | 'wholeText' | 'alsoWholeTexts'>,
  preprocessor: Preprocessor,
  { read, quantize }: Pick<RecorderOptions, 'read' | 'quantize'>,
): Graph {
  const graph = new Graph();
  const specs = new Map(parameterSpecs(architecture).map((spec) => [spec.name, spec]));
  for (const spec of specs.values())
    graph.initializer({ ...spec, type: 'float32', values: () => read(spec) });

  const { inputs, lengths, valid, toOutput } = graphInputs(
    graph,
    preprocessor,
    wholeText || alsoWholeTexts === true,
  );
  const { encoder } = architecture;
  const { hasOutliers } = familyOf(encoder);
  const ops = recorder(graph, { specs, read, quantize, lengths, width: encoder.width, hasOutliers });
  const outputs = forward(ops, (name) => name, architecture, inputs);

  for (const key of ['logits', 'probabilities', 'attention', 'dictionaryAttention'] as const) {
    const rows = outputs[key];
    const last = key === 'logits' || key === 'probabilities' ? architecture.labelCount : 'tokens';
    if (rows)
      graph.output(
        { name: OUTPUT_NAMES[key], type: 'float32', shape: ['batch', 'entities', last] },
        toOutput(rows),
      );
  }
  if (outputs.tags) {
    graph.output(
      { name: OUTPUT_NAMES.tags, type: 'float32', shape: ['batch', 'tokens', TAG_COUNT] },
      graph.gather(outputs.tags, inputs.textTokens),
    );
  }
  graph.output({ name: 'valid', type: 'bool', shape: ['batch', 'entities'] }, valid);
  return graph;
}
