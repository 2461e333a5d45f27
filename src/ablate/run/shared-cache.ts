import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Backend } from '../../backend/backend.js';
import { openBackend } from '../../backend/open.js';
import { seededRandom } from '../../base/random.js';
import {
  firstWindowOf,
  NO_TOKENS,
  type Preprocessor,
  type Target,
  toTargets,
  windowsOf,
} from '../../data/batch/targets.js';
import type { Lexicon } from '../../data/lexicon/lexicon.js';
import { Matcher } from '../../data/lexicon/matching.js';
import { InputError } from '../../errors.js';
import type { Watched } from '../../events.js';
import { FROZEN_CACHE_BYTES, FrozenCache } from '../../infer/frozen.js';
import { writeAtomically } from '../../io/files.js';
import { encoderSpecs } from '../../models/encoders/encoder.js';
import { Weights } from '../../models/weights.js';
import { usableTargets } from '../../run/reading.js';
import { cachedLayers, runtimeOf, tuningOf } from '../../train/freezing.js';
import { hashesOf } from '../../train/prepare/holdout.js';
import type { InitialWeights } from '../../train/prepare/initial-weights.js';
import type { StudentRows } from '../../train/teach/model-labels.js';
import { addTags } from '../../train/tagging/tags.js';
import { drawnFold } from '../plan/draws.js';
import { countWords, drawPlacebo, type WordCounts } from '../plan/placebo.js';
import type { Plan, Setup } from '../plan/plan.js';
import { poolOfCell } from '../plan/pool.js';
import { type CellKey, type Fold, sweepFile } from '../sweep-folder.js';
import { recast } from './coverage.js';
import type { Share } from './worker.js';

/** All that a cell takes from the work that cells share. */
export interface Supplies extends Setup, Pick<Plan, 'checks'> {
  /** With the cell's own dictionary. */
  preprocessor: Preprocessor;
  backend: Backend;
  /** With the cell's own dictionary. A training row comes once for each window. */
  targets: Fold<Target>;
  /** With the arm's real one, where the cell's is a placebo. */
  realTargets: Fold<Target>;
  /** Only in a sweep with unlabelled rows: those that the cell may train on, and its labelled ones, each once. */
  studentRows?: StudentRows;
  /** The weights that do not train. */
  frozen?: Weights;
  /** The output of a wholly frozen encoder. */
  cache?: FrozenCache;
}

async function remembered<Value>(
  memory: Map<string, Value>,
  parts: unknown[],
  make: () => Value | Promise<Value>,
): Promise<Value> {
  const key = JSON.stringify(parts);
  if (!memory.has(key)) memory.set(key, await make());
  return memory.get(key)!;
}

/** Does the work that cells share, once and when it is first needed. A process that runs cells has one. */
export class SharedCache {
  private readonly backends = new Map<string, Backend>();
  private readonly tokenised = new Map<string, Target[]>();
  private readonly matchers = new Map<string, Matcher>();
  private readonly wordCounts = new Map<string, WordCounts>();
  private readonly caches = new Map<string, FrozenCache>();
  /** One set at a time: loading another takes a second, and keeping it as much memory as an encoder. */
  private frozen?: { key: string; weights: Weights };

  constructor(
    private readonly plan: Omit<Plan, 'record' | 'runtime'> & { record: Pick<Plan['record'], 'rules'> },
    private readonly share: Share,
  ) {
    const { initial, maxLength, targets } = plan.tokenised;
    this.tokenised.set(JSON.stringify([initial.encoder, maxLength]), targets);
  }

  async supplies(key: CellKey, observer: Watched): Promise<Supplies> {
    const setup = this.plan.setups.get(key.arm)!;
    const { arm, initial, record } = setup;
    const runtime = runtimeOf(arm.config, initial.architecture);
    const backend = await remembered(this.backends, [runtime], () => openBackend(runtime));
    const reading = [initial.encoder, record.maxLength];
    const tokenised = await remembered(this.tokenised, reading, () =>
      this.tokenise(initial, record.maxLength),
    );
    const separate = record.architecture.entityPass === 'separate';
    const realMatcher = await remembered(this.matchers, [initial.encoder, arm.lexiconSha256], () =>
      Matcher.build(setup.lexicon, initial.tokenizer),
    );
    const matcher = arm.placebo
      ? await Matcher.build(await this.placebo(setup, key), initial.tokenizer)
      : realMatcher;
    const real = recast(tokenised, separate, setup.lexicon === this.plan.lexicon ? undefined : realMatcher);
    const own = arm.placebo ? recast(tokenised, separate, matcher) : real;
    const fold = drawnFold(this.plan, key, arm);
    const targets = this.inParts(own, fold);
    if (record.architecture.tagger)
      await addTags(targets.train, { tokenizer: initial.tokenizer, marked: arm.config.data.marked });

    const frozen = this.frozenWeights(setup, backend);
    const layers = cachedLayers(arm.config, { architecture: record.architecture, backend }, targets.train);
    let cache: FrozenCache | undefined;
    // Where some layers train, the cache is a small part of a cell's work, and the cell makes one of its own rows.
    if (layers === record.architecture.encoder.layers) {
      cache = await remembered(this.caches, [...reading, backend.runtime.precision], async () => {
        const held = [...this.caches.values()].reduce((bytes, other) => bytes + other.bytes, 0);
        if (held > FROZEN_CACHE_BYTES) this.caches.clear();
        // In the batches that `train` would use for the first fold, whichever cell asks first.
        const { train, validation, test } = this.inParts(own, this.plan.folds[0]!);
        return FrozenCache.of(
          { backend, parameters: frozen!.parameters, architecture: record.architecture },
          layers,
          [train, validation, test],
          observer,
        );
      });
    }
    const realTargets = this.inParts(real, fold);
    const preprocessor = { tokenizer: initial.tokenizer, matcher, maxLength: record.maxLength, separate };
    const examples = poolOfCell(this.plan, fold, arm);
    const pool =
      examples.length > 0
        ? await usableTargets({ ...this.plan.unlabelled!, unusable: [] }, preprocessor, examples)
        : [];
    // All unlabelled texts count as seen, whichever this cell trains on, so that all arms answer the same checks.
    const { checks, unlabelled } = this.plan;
    const pooled = unlabelled ? hashesOf(unlabelled) : [];
    return {
      ...setup,
      backend,
      targets,
      realTargets,
      preprocessor,
      studentRows: pool.length > 0 ? { labelled: fold.train.map((row) => own[row]!), pool } : undefined,
      checks: checks && { ...checks, seen: { texts: checks.seen.texts.concat(pooled) } },
      frozen,
      cache: cache?.holds(targets.train) ? cache : undefined,
    };
  }

  dispose(): void {
    this.frozen?.weights.dispose();
    this.frozen = undefined;
    this.caches.clear();
  }

  private inParts(targets: Target[], { train, validation, test }: Fold<number>): Fold<Target> {
    const at = (indices: number[]): Target[] => indices.map((index) => targets[index]!);
    return { train: at(train).flatMap(windowsOf), validation: at(validation), test: at(test) };
  }

  private async tokenise({ tokenizer, encoder }: InitialWeights, maxLength: number): Promise<Target[]> {
    const matcher = await Matcher.build(this.plan.lexicon, tokenizer);
    const targets = await toTargets(this.plan.examples, { tokenizer, matcher, maxLength });
    const lost = targets.find(({ tokens }) => tokens.length === 0)?.example;
    if (lost) {
      throw new InputError(
        `${encoder.name}, "${lost.entity ?? lost.text}": ${NO_TOKENS}. Every arm needs the same rows, so remove that one.`,
      );
    }
    return this.plan.record.rules?.firstWindowOnly ? targets.map(firstWindowOf) : targets;
  }

  /** It is written too, for people to read and for `train --lexicon`. */
  private async placebo({ arm, lexicon }: Setup, { seed, fold }: CellKey): Promise<Lexicon> {
    const { folder, rows, folds } = this.plan;
    const counts = await remembered(this.wordCounts, [arm.lexiconSha256, fold], () =>
      countWords(
        lexicon,
        folds[fold]!.train.map((index) => rows[index]!),
      ),
    );
    const placebo = drawPlacebo(counts, seededRandom('placebo', seed));
    const prefix = arm.lexiconSha256 ? `${arm.lexiconSha256.slice(0, 12)}-` : '';
    mkdirSync(sweepFile(folder, 'placebos'), { recursive: true });
    const file = join(sweepFile(folder, 'placebos'), `${prefix}seed${seed}-fold${fold}.json`);
    await this.share.inTurn(() => writeAtomically(file, `${JSON.stringify(placebo, null, 2)}\n`));
    return placebo;
  }

  private frozenWeights({ arm, initial, record }: Setup, backend: Backend): Weights | undefined {
    const tuning = tuningOf(arm.config, record.architecture);
    const key = JSON.stringify([
      initial.encoder,
      tuning,
      record.architecture.entityPass,
      backend.runtime.precision,
    ]);
    if (this.frozen?.key === key) return this.frozen.weights;
    this.frozen?.weights.dispose();
    this.frozen = undefined;
    const specs = encoderSpecs(initial.architecture, tuning).filter(({ frozen }) => frozen);
    if (specs.length === 0) return undefined;
    const weights = initial.weights(
      (read) =>
        new Weights(backend, record.architecture, (spec) => read(spec)!, 'scoring', { specs, tuning }),
    );
    this.frozen = { key, weights };
    return weights;
  }
}
