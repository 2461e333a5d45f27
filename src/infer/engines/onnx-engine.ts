import type * as ort from 'onnxruntime-common';
import { findGpu, keepOnly } from '../../backend/gpu.js';
import type { Device, RuntimeOptions } from '../../backend/runtime.js';
import { groupBy } from '../../base/group-by.js';
import type { Target } from '../../data/batch/targets.js';
import { CheckError, InputError, messageOf, SetupError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import { withoutCredentials } from '../../io/proxy.js';
import { TAG_COUNT } from '../../models/tags.js';
import { type Manifest, OUTPUT_NAMES } from '../../run/manifest.js';
import { scoringBatches, standIn } from '../batching.js';
import {
  type Engine,
  SCORE_NAMES,
  type ScoreOptions,
  type Scores,
  scoresOf,
  type ScoringRuntime,
  type Tagged,
} from './engine.js';
import { mappedSession } from './onnx-mapping.js';
import { loadOnnxRuntime, type OnnxRuntime } from './onnx-runtime.js';

/** Tokens a pass: enough to fill the device, and on a CPU few enough for a layer to stay in the cache. */
const TOKEN_BUDGET = { cpu: 512, cuda: 16384 };

type OpenOptions = Pick<RuntimeOptions, 'device'> & Observed;

function chooseDevice(precision: Manifest['precision'], { device, onEvent }: OpenOptions): Device {
  if (device !== 'cuda') return 'cpu';
  if (precision !== 'int8') return 'cuda';
  // CUDA's MatMulInteger takes only signed bytes, so each product would be copied to the CPU and back.
  notify(
    onEvent,
    'An int8 bundle runs on the CPU, as its products have no CUDA kernel. For a GPU, export it in fp32.',
  );
  return 'cpu';
}

async function requireGpu(): Promise<void> {
  if (process.platform !== 'linux' || process.arch !== 'x64') {
    throw new SetupError('Its CUDA provider is only for Linux on x64.');
  }
  const gpu = await findGpu();
  if ('missing' in gpu) throw new SetupError(gpu.missing);
  // Otherwise every rank of a machine would take its first GPU.
  keepOnly(gpu);
}

function cudaFailure(error: unknown): SetupError {
  return new SetupError(
    `ONNX Runtime cannot use CUDA. ${withoutCredentials(messageOf(error)).trim()}\nUse --device cpu, or give the run in place of its bundle.`,
  );
}

/** A bundle's graph in ONNX Runtime. */
export class OnnxEngine implements Engine {
  private disposed = false;

  private constructor(
    private readonly library: OnnxRuntime,
    private readonly session: ort.InferenceSession,
    readonly runtime: ScoringRuntime,
    private readonly requireUnchanged?: () => void,
  ) {}

  static async open(
    file: string,
    precision: Manifest['precision'],
    options: OpenOptions = {},
  ): Promise<OnnxEngine> {
    if (chooseDevice(precision, options) === 'cpu') return OnnxEngine.start(file, precision, 'cpu', options);
    try {
      await requireGpu();
      return await OnnxEngine.start(file, precision, 'cuda', options);
    } catch (error) {
      throw cudaFailure(error);
    }
  }

  private static async start(
    file: string,
    precision: Manifest['precision'],
    device: Device,
    { onEvent }: Observed,
  ): Promise<OnnxEngine> {
    const library = await loadOnnxRuntime({ cuda: device === 'cuda', onEvent });
    const settings: ort.InferenceSession.SessionOptions = {
      executionProviders: [device],
      // 0 is the runtime's own choice.
      intraOpNumThreads: Math.max(0, parseInt(process.env.OMP_NUM_THREADS ?? '') || 0),
      // It plans memory for each shape that it meets, and keeps every plan.
      enableMemPattern: false,
      // Errors are thrown; it need not print them too.
      logSeverityLevel: 4,
    };
    // Whatever keeps a file from being mapped, the plain way either works or says what is wrong.
    const mapped =
      device === 'cpu' ? await mappedSession(library, file, settings).catch(() => undefined) : undefined;
    const session =
      mapped?.session ??
      (await library.InferenceSession.create(file, settings).catch((error: unknown) => {
        throw device === 'cuda'
          ? error
          : new CheckError(`ONNX Runtime cannot load ${file}: ${messageOf(error)}`);
      }));
    const detail = `ONNX Runtime ${library.env.versions.node}`;
    return new OnnxEngine(
      library,
      session,
      { backend: 'onnx', device, precision, detail },
      mapped?.requireUnchanged,
    );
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

  get tag(): Engine['tag'] {
    if (!this.session.outputNames.includes(OUTPUT_NAMES.tags)) return undefined;
    return async (passages, signal) => {
      const targets = passages.map(standIn);
      const tagged = new Array<Tagged>(targets.length);
      for (const batch of scoringBatches(targets, TOKEN_BUDGET[this.runtime.device])) {
        signal?.throwIfAborted();
        const { results } = await this.run(
          batch.map((index) => targets[index]!),
          [OUTPUT_NAMES.tags],
        );
        const { data, dims } = results[OUTPUT_NAMES.tags]!;
        batch.forEach((index, text) => {
          const start = text * dims[1]! * TAG_COUNT;
          tagged[index] = {
            tags: (data as Float32Array).subarray(start, start + passages[index]!.ids.length * TAG_COUNT),
          };
        });
      }
      return tagged;
    };
  }

  /** One pass, with `padding` more tokens and entities than it needs. */
  async scoreBatch(targets: Target[], { attention }: ScoreOptions = {}, padding = 0): Promise<Scores[]> {
    const wanted = SCORE_NAMES.slice(0, attention ? undefined : 1).filter((name) =>
      this.session.outputNames.includes(OUTPUT_NAMES[name]),
    );
    const { results, rows } = await this.run(
      targets,
      wanted.map((name) => OUTPUT_NAMES[name]),
      padding,
    );
    const outputs = wanted.map((name) => {
      const { data, dims } = results[OUTPUT_NAMES[name]]!;
      return [name, data as Float32Array, dims[2]!] as const;
    });
    return targets.map((target, index) => scoresOf(target, outputs, rows[index]!));
  }

  /** The graph's `outputs`, and the row that each target has in those of entities. */
  private async run(
    targets: Target[],
    outputs: string[],
    padding = 0,
  ): Promise<{ results: ort.InferenceSession.ReturnType; rows: number[] }> {
    if (this.disposed) throw new InputError('The model has been disposed of. Load it again.');
    this.requireUnchanged?.();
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

    const results = await this.session.run(feeds, outputs).catch((error: unknown) => {
      // The provider opens cuDNN only when a kernel needs it.
      throw this.runtime.device === 'cuda' ? cudaFailure(error) : error;
    });
    return { results, rows };
  }

  dispose(): void {
    if (!this.disposed) void this.session.release();
    this.disposed = true;
  }
}
