import { rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { RuntimeOptions } from '../backend/runtime.js';
import type { Target } from '../data/batch/targets.js';
import { answersOf } from '../evaluate/compare/baseline.js';
import { notify } from '../events.js';
import type { Engine } from '../infer/engines/engine.js';
import { OnnxEngine } from '../infer/engines/onnx-engine.js';
import { openRun } from '../infer/engines/run-model.js';
import { checkpointFile, type CheckpointName, readRun, type Run } from '../run/folder.js';
import { BUNDLE_FILES, type Manifest } from '../run/manifest.js';
import { preprocessorFor } from '../run/reading.js';
import { checkpointSummary, withScoringWeights } from '../run/scoring-weights.js';
import { baselineJudge } from './baseline-gate.js';
import { completeBundle } from './bundle/bundle.js';
import { throughDraft } from './bundle/draft.js';
import { referenceTargets } from './bundle/reference-cases.js';
import { checkShapes, dictionaryTarget, FP32_TOLERANCE, int8Tolerance } from './bundle/self-check.js';
import { type GateOptions, gateRows, int8Targets, judgeGate, judgeInt8, withCertainty } from './gates.js';
import { writeOnnx } from './onnx/file.js';
import { recordModel } from './onnx/model.js';

export interface ExportOptions extends GateOptions, Pick<RuntimeOptions, 'backend'> {
  run: string;
  out: string;
  quantize?: 'int8';
  /** The best by default. */
  checkpoint?: CheckpointName;
  /** Replace the bundle in `out`. */
  overwrite?: boolean;
  /** @internal */
  maxEmbeddedBytes?: number;
}

export interface ExportResult extends Pick<
  Manifest,
  'precision' | 'labels' | 'files' | 'metrics' | 'digest'
> {
  /** The bundle's folder. */
  bundle: string;
  /** Between the fp32 graph and the run, over all outputs and the shapes that were checked. */
  largestDifference: number;
}

/** A graph's own results, a target at a time. */
function oneByOne(graph: OnnxEngine): Pick<Engine, 'score'> {
  return {
    async score(targets, options) {
      const scores = [];
      for (const target of targets) scores.push(...(await graph.scoreBatch([target], options)));
      return scores;
    },
  };
}

async function build(run: Run, draft: string, options: ExportOptions): Promise<Omit<ExportResult, 'bundle'>> {
  const { quantize, backend, checkpoint, onEvent, signal } = options;
  const { labels, wholeText } = run.record;
  const weightsFile = checkpointFile(run.folder, checkpoint);
  const preprocessor = await preprocessorFor(run);
  // Mistakes in the user's files come first.
  const gate = await gateRows(run, preprocessor, options);
  const validationTargets: Target[] = quantize ? await int8Targets(run, preprocessor, gate, options) : [];
  const judgeBaseline = await baselineJudge(run, preprocessor, gate, options);
  const references = await referenceTargets(preprocessor, wholeText);
  const probes = [...references, dictionaryTarget(references[0]!, preprocessor)];

  const graphFile = join(draft, BUNDLE_FILES.graph);
  const engines: Engine[] = [];
  async function writeGraph(precision: Manifest['precision']): Promise<OnnxEngine> {
    signal?.throwIfAborted();
    notify(onEvent, `Writing and checking the ${precision} graph`);
    rmSync(`${graphFile}.data`, { force: true });
    withScoringWeights(weightsFile, (read) => {
      const graph = recordModel(run.record, preprocessor, { read, quantize: precision === 'int8' });
      writeOnnx(graphFile, graph, { labels: JSON.stringify(labels) }, options.maxEmbeddedBytes);
    });
    const engine = await OnnxEngine.open(graphFile, precision, { onEvent });
    engines.push(engine);
    return engine;
  }

  try {
    // An int8 graph is too far from the run for a tight check, so its structure is checked in fp32.
    let graph = await writeGraph('fp32');
    const exact = { backend, device: 'cpu', precision: 'fp32', checkpoint, onEvent } as const;
    const { engine: trained } = await openRun(run.folder, exact, { run, preprocessor });
    engines.push(trained);
    const largestDifference = await checkShapes(graph, trained, probes, "the run's");
    trained.dispose();

    const { step, validation } = checkpointSummary(weightsFile);
    const metrics: Manifest['metrics'] = { validation: withCertainty(run, validation) };
    let tolerance = FP32_TOLERANCE;
    if (quantize) {
      const fp32 = graph;
      graph = await writeGraph(quantize);
      await checkShapes(graph, oneByOne(graph), probes, 'those of each text alone');
      metrics.int8 = await judgeInt8({ fp32, int8: graph }, labels, validationTargets, options);
      tolerance = await int8Tolerance(graph, fp32, references);
    }
    if (gate) {
      const answers = await answersOf(graph, labels, gate.targets, 'Scoring the graph', options);
      metrics.data = judgeGate(labels, answers, gate, options);
      if (judgeBaseline) metrics.baseline = await judgeBaseline(graph, answers);
    }
    const precision = quantize ?? 'fp32';
    const { files, digest } = await completeBundle(draft, graph, {
      run,
      step,
      references,
      tolerance,
      precision,
      metrics,
    });
    return { precision, labels, files, metrics, digest, largestDifference };
  } finally {
    for (const engine of engines) engine.dispose();
  }
}

/** Writes a run as an ONNX bundle, if it passes its own checks and the gates. A failure throws a `CheckError`. */
export async function exportModel(options: ExportOptions): Promise<ExportResult> {
  const run = readRun(options.run);
  const result = await throughDraft(options, (draft) => build(run, draft, options));
  return { bundle: resolve(options.out), ...result };
}
