import type * as ort from 'onnxruntime-common';
import { findGpu, keepOnly } from '../backend/gpu.js';
import type { RuntimeOptions } from '../backend/runtime.js';
import type { Target } from '../data/targets.js';
import { CheckError, InputError, messageOf, SetupError } from '../errors.js';
import type { Observed } from '../events.js';
import { groupBy } from '../group-by.js';
import { launchedRank } from '../ranks.js';
import { type Manifest, OUTPUT_NAMES } from '../run/manifest.js';
import { scoringBatches } from './batching.js';
import {
  type Engine,
  SCORE_NAMES,
  type ScoreOptions,
  type Scores,
  scoresOf,
  type ScoringRuntime,
} from './engine.js';
import { loadOnnxRuntime, type OnnxRuntime } from './onnx-runtime.js';

/** Tokens a pass: enough to fill the device, and on a CPU few enough for a layer to stay in the cache. */
const TOKEN_BUDGET = { cpu: 512, cuda: 16384 };

/** A bundle's graph in ONNX Runtime. */
export class OnnxEngine implements Engine {
  private disposed = false;

  private constructor(
    private readonly library: OnnxRuntime,
    private readonly session: ort.InferenceSession,
    readonly runtime: ScoringRuntime,
  ) {}

  static async open(
    file: string,
    precision: Manifest['precision'],
    options: Pick<RuntimeOptions, 'device'> & Observed = {},
  ): Promise<OnnxEngine> {
    const device = options.device === 'cuda' ? 'cuda' : 'cpu';
    // Otherwise every rank of a machine would take its first GPU.
    const gpu = device === 'cuda' && launchedRank().count > 1 ? await findGpu() : undefined;
    if (gpu && !('missing' in gpu)) keepOnly(gpu);
    const library = await loadOnnxRuntime(options);
    const session = await library.InferenceSession.create(file, {
      executionProviders: [device],
      // 0 is the runtime's own choice.
      intraOpNumThreads: Math.max(0, parseInt(process.env.OMP_NUM_THREADS ?? '') || 0),
      // It plans memory for each shape that it meets, and keeps every plan.
      enableMemPattern: false,
      // Errors are thrown; it need not print them too.
      logSeverityLevel: 4,
    }).catch((error: unknown) => {
      throw device === 'cuda'
        ? new SetupError(
            `ONNX Runtime cannot use CUDA: ${messageOf(error)} Install onnxruntime-node with its CUDA files, or use --device cpu.`,
          )
        : new CheckError(`ONNX Runtime cannot load ${file}: ${messageOf(error)}`);
    });
    const detail = `ONNX Runtime ${library.env.versions.node}`;
    return new OnnxEngine(library, session, { backend: 'onnx', device, precision, detail });
  }

  get version(): string {
    return this.library.env.versions.node!;
  }

  async score(targets: Target[], options: ScoreOptions = {}): Promise<Scores[]> {
    const scores = new Array<Scores>(targets.length);
    let done = 0;
    for (const batch of scoringBatches(targets, TOKEN_BUDGET[this.runtime.device])) {
      options.signal?.throwIfAborted();
      const results = await this.scoreBatch(
        batch.map((index) => targets[index]!),
        options,
      );
      batch.forEach((index, place) => (scores[index] = results[place]!));
      options.onProgress?.((done += batch.length));
    }
    return scores;
  }

  /** One pass, with `padding` more tokens and entities than it needs. */
  async scoreBatch(targets: Target[], { attention }: ScoreOptions = {}, padding = 0): Promise<Scores[]> {
    if (this.disposed) throw new InputError('The model has been disposed of. Load it again.');
    const texts = [...groupBy(targets.keys(), (index) => targets[index]!.passage)];
    const tokens = padding + Math.max(...texts.map(([{ ids }]) => ids.length));
    const entities = padding + Math.max(...texts.map(([, indices]) => indices.length));
    const zeros = (...shape: number[]): ort.TypedTensor<'int64'> =>
      new this.library.Tensor('int64', new BigInt64Array(shape.reduce((a, b) => a * b)), shape);
    const feeds = {
      input_ids: zeros(texts.length, tokens),
      attention_mask: zeros(texts.length, tokens),
      entity_mask: zeros(texts.length, entities, tokens),
    };
    const rows = new Array<number>(targets.length);
    texts.forEach(([{ ids }, indices], text) => {
      feeds.input_ids.data.set(ids.map(BigInt), text * tokens);
      feeds.attention_mask.data.fill(1n, text * tokens, text * tokens + ids.length);
      indices.forEach((index, entity) => {
        rows[index] = text * entities + entity;
        for (const token of targets[index]!.tokens) feeds.entity_mask.data[rows[index] * tokens + token] = 1n;
      });
    });

    const wanted = SCORE_NAMES.slice(0, attention ? undefined : 1).filter((name) =>
      this.session.outputNames.includes(OUTPUT_NAMES[name]),
    );
    const results = await this.session.run(
      feeds,
      wanted.map((name) => OUTPUT_NAMES[name]),
    );
    const outputs = wanted.map((name) => {
      const { data, dims } = results[OUTPUT_NAMES[name]]!;
      return [name, data as Float32Array, dims[2]!] as const;
    });
    return targets.map((target, index) => scoresOf(target, outputs, rows[index]!));
  }

  dispose(): void {
    if (!this.disposed) void this.session.release();
    this.disposed = true;
  }
}
