import { existsSync } from 'node:fs';
import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Backend } from '../../backend/backend.js';
import { openBackend, startBackend } from '../../backend/open.js';
import { InputError, BertDcaError } from '../../errors.js';
import { notify } from '../../events.js';
import { type Embedder, openEmbedder } from '../../infer/embed.js';
import { writeThroughDraft } from '../../io/files.js';
import { csvLines } from '../../io/table/write.js';
import { rowOf } from '../../stats/points.js';
import { type DocumentOptions, readDocuments } from '../filings/documents.js';
import { assignClauses } from './assign.js';
import { clauseCutter, phrasesToKeep } from './clauses.js';
import { type Clause, collectClauses, type Corpus, type DocumentEntry } from './collect.js';
import { fitCentres, sampleOf } from './fit.js';
import { CONTEXTS_FORMAT, type FittedContexts, type Measurement, writeFitted } from './fitted.js';
import { CLAUSES_FILE, removeContextsReport } from './folder.js';
import { masker, MASKS } from './masks.js';
import { type Judge, openJudge, type SentimentOptions } from './sentiment.js';
import type { FitSettings } from './settings.js';
import { type Counts, writeShares } from './shares.js';
import { Spill } from './spill.js';

const DEFAULT_ENCODER = 'sentence-transformers/all-MiniLM-L6-v2';
/** Clauses that the encoder is tried on before it embeds any. */
const TRIED = 1000;

export interface MeasureOptions extends DocumentOptions, SentimentOptions {
  /** A sentence encoder, by its Hugging Face name or folder. With `apply`, where the saved one is now. */
  encoder?: string;
}

export interface Measured {
  fitted: FittedContexts;
  counts: Counts;
}

interface Job {
  files: readonly string[];
  out: string;
  settings: FitSettings;
  saved?: FittedContexts;
  /** Sees the documents before any is embedded, and may refuse them. */
  check?: (documents: DocumentEntry[]) => void;
}

/**
 * By default int8 where the CPU has it, and otherwise fp32. Rounding can move a clause that lies near a border, so
 * contexts that were not fitted in int8 are not applied in it.
 */
async function backendFor(options: MeasureOptions, saved?: FittedContexts): Promise<Backend> {
  const { precision = 'auto', onEvent } = options;
  if (precision !== 'auto') return openBackend(options);
  const { runtime } = await startBackend({ ...options, suitsInt8: !saved || saved.precision === 'int8' });
  return openBackend({ ...runtime, onEvent, precision: runtime.precision === 'int8' ? 'int8' : 'fp32' });
}

async function embedderFor(
  backend: Backend,
  options: MeasureOptions,
  saved?: FittedContexts,
): Promise<Embedder> {
  const { encoder, onEvent } = options;
  if (!saved) return openEmbedder(backend, encoder ?? DEFAULT_ENCODER, { onEvent });
  const { name, revision, sha256 } = saved.encoder;
  const fix = `The contexts were fitted with ${name}. Name it, or its folder, with --encoder.`;
  const wanted = encoder ?? name;
  // A folder's name is not to be looked up on the Hub.
  if (encoder === undefined && revision === undefined && !existsSync(name))
    throw new InputError(`There is no folder ${name} here. ${fix}`);
  const embedder = await openEmbedder(backend, wanted, {
    onEvent,
    revision: wanted === name ? revision : undefined,
  }).catch((error: unknown) => {
    if (error instanceof BertDcaError) error.message += ` ${fix}`;
    throw error;
  });
  if (embedder.identity.sha256 === sha256) return embedder;
  embedder.dispose();
  throw new InputError(`The weights of ${wanted} are not those of the saved contexts. ${fix}`);
}

/** What would keep new shares from being compared with the saved ones. */
function differences(saved: Measurement, { sentiment, section }: Omit<Measurement, 'dropped'>): string[] {
  return [
    saved.sentiment !== sentiment &&
      `Sentiment is by ${sentiment}, but by ${saved.sentiment} where the contexts were saved. To compare shares, give the same --lexicon or --model`,
    saved.section !== section &&
      `The contexts were saved with --section ${saved.section}. To compare shares, give it again`,
  ].filter((message) => message !== false);
}

/** From documents to their clauses' contexts and sentiment, which it writes to `out` with the contexts themselves. */
export async function measureContexts(job: Job, options: MeasureOptions): Promise<Measured> {
  const { files, out, settings, saved } = job;
  const { onEvent, section = 'all' } = options;
  const spill = await Spill.in<Clause>(out);
  let judge: Judge | undefined;
  let embedder: Embedder | undefined;
  try {
    judge = await openJudge(options);
    const method = { sentiment: judge.description, section };
    for (const message of saved ? differences(saved.shares, method) : []) notify(onEvent, message);
    const backend = await backendFor(options, saved);
    embedder = await embedderFor(backend, options, saved);
    const { phrases, masks } = saved ?? { phrases: phrasesToKeep(judge.entries), masks: MASKS };
    const corpus: Corpus = await collectClauses(
      readDocuments(files, options),
      clauseCutter(phrases),
      judge,
      spill,
    );
    job.check?.(corpus.documents);
    await embedder.requireReadable(await sampleOf(corpus, TRIED, settings.seed));

    const { width, identity } = embedder;
    const tools = { multiplier: backend, embedder, mask: masker(masks), onEvent };
    const fit = saved ? undefined : await fitCentres(corpus, settings, tools);
    const centres = fit?.centres ?? {
      values: Float32Array.from(saved!.contexts.flatMap(({ centre }) => centre)),
      width,
    };
    let batches = 0;
    const { counts, central } = await writeThroughDraft(join(out, CLAUSES_FILE), (draft) =>
      assignClauses(corpus, { ...fit, centres }, tools, (rows) =>
        appendFile(draft, [...csvLines(rows, { header: batches++ === 0 })].join('')),
      ),
    );
    const fitted: FittedContexts = {
      ...(saved ?? {
        encoder: identity,
        precision: backend.runtime.precision,
        phrases,
        masks,
        seed: settings.seed,
        sampled: fit!.sampled,
        gap: fit!.gap,
        contexts: central.map((clauses, context) => ({
          central: clauses,
          // Nine digits read back as the same 32-bit number.
          centre: Array.from(rowOf(centres, context), (value) => Number(value.toPrecision(9))),
        })),
      }),
      format: CONTEXTS_FORMAT,
      sharesOfDocument: undefined,
      shares: { ...method, dropped: corpus.dropped },
    };
    removeContextsReport(out);
    writeFitted(out, fitted);
    writeShares(out, counts);
    return { fitted, counts };
  } finally {
    judge?.release?.();
    embedder?.dispose();
    await spill.close();
  }
}
