import type { Target } from '../../data/batch/targets.js';
import { finderFor } from '../../data/entities/aliases.js';
import type { Row } from '../../data/rows/example.js';
import type { Tokenizer } from '../../data/tokenizer/tokenizer.js';
import { InputError } from '../../errors.js';
import { notify } from '../../events.js';
import type { LoadOptions } from '../engines/engine.js';
import { Model } from '../model.js';
import { borrowModel } from '../options.js';
import { predictChunks, type Prediction, type PredictOptions } from '../predict/predict.js';
import { Batcher } from './batcher.js';
import { listen } from './listen.js';
import { requireFewEntities } from './request.js';

export interface ServeOptions
  extends LoadOptions, Pick<PredictOptions, 'model' | 'columns' | 'aliases' | 'exactNames' | 'findEntities'> {
  /** 8000 by default. 0 takes any free one. */
  port?: number;
  /** 127.0.0.1 by default, which only this machine can reach. */
  host?: string;
  /** The most requests in hand at once, 256 by default. More get HTTP 503. */
  maxQueue?: number;
}

export interface Service {
  /** As in `http://127.0.0.1:8000`. */
  url: string;
  /** Takes no new connections, and resolves when the requests in hand are answered. */
  close(): Promise<void>;
}

/** The model, for concurrent callers. Handing a text to the tokenizer's threads costs more than its tokens do. */
function batching({ parts }: Model): Model {
  const { engine, preprocessor } = parts;
  const scorer = new Batcher((targets: Target[]) => engine.score(targets));
  const tagger = engine.tag && new Batcher(engine.tag);
  const reader = new Batcher((texts: string[]) => preprocessor.tokenizer.tokenize(texts));
  const tokenizer = Object.create(preprocessor.tokenizer) as Tokenizer;
  tokenizer.tokenize = (texts) => reader.submit(texts);
  return new Model({
    ...parts,
    preprocessor: { ...preprocessor, tokenizer },
    engine: {
      runtime: engine.runtime,
      score: (targets, scoring) => scorer.submit(targets, scoring?.signal),
      tag: tagger && ((passages, signal) => tagger.submit(passages, signal)),
      dispose: () => engine.dispose(),
    },
  });
}

/** Answers POST /predict, whose body is a JSON list of rows, with what `predict` gives for them. */
export async function serve(options: ServeOptions): Promise<Service> {
  const { port = 8000, host = '127.0.0.1', maxQueue = 256, onEvent } = options;
  // To Node, no host means every interface.
  if (host.trim() === '')
    throw new InputError('--host is empty. Give an address, such as 127.0.0.1 or 0.0.0.0.');
  if (port > 65_535) throw new InputError(`--port is ${port}. Give a number from 0 to 65535.`);
  if (maxQueue < 1)
    throw new InputError('--max-queue is 0, which would refuse every request. Give 1 or more.');
  const [{ createApp }, aliases] = await Promise.all([import('./app.js'), finderFor(options)]);
  const { model, release } = await borrowModel(options.model, options);

  // Each request is read on its own, so its columns, offsets and faults owe nothing to another's.
  const reading = { ...options, model: batching(model), aliases, onEvent: undefined };
  const answering = new Set<Promise<unknown>>();

  async function predictAll(data: Row[], signal: AbortSignal): Promise<Prediction[]> {
    let predictions: Prediction[] = [];
    for await (const chunk of predictChunks({ ...reading, data, signal })) {
      predictions = predictions.concat(chunk);
      requireFewEntities(predictions.length);
    }
    return predictions;
  }

  function answer(rows: Row[], signal: AbortSignal): Promise<Prediction[]> {
    const work = predictAll(rows, signal).finally(() => answering.delete(work));
    answering.add(work);
    return work;
  }

  try {
    // Options that do not suit the model are refused now, and not at each request.
    if (aliases || options.findEntities) await predictAll([{ text: 'Ready' }], new AbortController().signal);
    const { backend, device, precision } = model.runtime;
    const facts = { labels: model.labels, backend, device, precision };
    const { address, close } = await listen(createApp({ answer, facts, maxQueue, onEvent }), port, host);
    if (!/^(127\.|::1$)/.test(address.address))
      notify(onEvent, `Anyone who can reach ${host} can use this service: it has no passwords and no TLS`);
    const url = `http://${address.family === 'IPv6' ? `[${address.address}]` : address.address}:${address.port}`;
    let closed: Promise<void> | undefined;
    // The request of a client that has left may still be in a batch.
    return {
      url,
      close: () =>
        (closed ??= close()
          .then(() => Promise.allSettled(answering))
          .then(release)),
    };
  } catch (error) {
    release();
    throw error;
  }
}
