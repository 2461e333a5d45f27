import { createHash } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import { startBackend } from '../../backend/open.js';
import type { Device } from '../../backend/runtime.js';
import { Group, LostRankError } from '../../backend/torch/distributed/group.js';
import { rendezvousOf } from '../../backend/torch/distributed/rendezvous.js';
import { VERSION } from '../../base/version.js';
import type { Rank } from '../../cluster/ranks.js';
import { InputError } from '../../errors.js';
import { type Listener, notify, type Observed } from '../../events.js';
import { termsOf } from '../../losses/losses.js';
import type { Weights } from '../../models/weights.js';
import { DATA_SETTINGS, settings } from '../../run/config.js';
import { settingOf } from '../../run/resolve-config.js';
import type { TrainJob } from '../job.js';
import { runtimeOf } from '../freezing.js';
import type { ReadWeight } from '../prepare/initial-weights.js';
import type { Prepared } from '../prepare/prepare.js';
import type { RankRole } from '../role.js';
import { AllReduce } from './all-reduce.js';

/** Files may lie elsewhere on another machine, so they are compared by content. The rest is each rank's own affair. */
const MAY_DIFFER = /^(runtime\.|teacher\.model$|lexicon$|encoder\.name$|train\.init$)/;

function digest(parts: Iterable<string | Float32Array>): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(part);
  return `SHA-256 ${hash.digest('hex').slice(0, 12)}`;
}

/** Those that start at random follow from the seed, which is compared with the other settings. */
function* valuesOf(weights: Weights, read: ReadWeight): Generator<string | Float32Array> {
  for (const { spec } of weights.all) yield read(spec) ?? spec.name;
}

/** Every rank comes to the same verdict. */
function requireSame(group: Group, facts: Record<string, unknown>, fix: string): void {
  const [first, ...others] = group.gather(facts);
  others.forEach((other, index) => {
    const name = Object.keys(facts).find((fact) => !isDeepStrictEqual(first![fact], other[fact]));
    if (name === undefined) return;
    const [ours, theirs] = [first!, other].map((each) => JSON.stringify(each[name]) ?? 'unset');
    throw new InputError(
      `The ranks differ in ${name}: ${ours} on rank 0, but ${theirs} on rank ${index + 1}. ${fix}`,
    );
  });
}

/** Ranks exchange only gradients, so they must start alike and draw the same batches. */
function requireAlike(group: Group, { run, config, source }: Prepared, weights: Weights): void {
  const keys = [...settings().keys()].filter((key) => !MAY_DIFFER.test(key) && !DATA_SETTINGS.includes(key));
  const facts = {
    ...Object.fromEntries(keys.map((key) => [key, settingOf(config, key)])),
    'the training data': run.record.data.train.sha256,
    'the validation data': run.record.data.validation?.sha256,
    'the unlabelled data': run.record.data.unlabelled?.sha256,
    'the texts kept out': run.record.data.keptOut?.sha256,
    'the teacher': run.record.teacher?.sha256,
    'the texts held out': digest(run.seen.validation),
    'the dictionary': digest([JSON.stringify(run.lexicon)]),
    'the tokenizer': digest([run.tokenizer.json]),
    'the architecture': run.record.architecture,
    'the first weights': source((read) => digest(valuesOf(weights, read))),
  };
  requireSame(group, facts, 'Give every rank the same command and the same files.');
}

/** Ranks above 0 forward the loop's notices and progress, and save nothing. */
function roleIn(group: Group, { onEvent }: Observed): RankRole {
  const isFirst = group.index === 0;
  const forward: Listener = (event) => {
    if (event.type === 'notice') notify(onEvent, `Rank ${group.index}: ${event.message}`);
    else if (event.type === 'progress') onEvent?.(event);
  };
  return {
    onEvent: isFirst ? onEvent : undefined,
    onLoopEvent: isFirst ? onEvent : forward,
    saves: isFirst,
    join(trainer, prepared) {
      requireAlike(group, prepared, trainer.weights);
      trainer.ranks = group;
      trainer.allReduce = new AllReduce(group, trainer.weights, termsOf(trainer.lossSettings).length);
    },
    once: async (work) => group.gather(isFirst ? await work() : undefined)[0]!,
  };
}

function requireOwnGpus(group: Group): void {
  // Opening the backend has left only this rank's GPU there.
  const gpus = group.gather(process.env.CUDA_VISIBLE_DEVICES);
  const second = gpus.findIndex((gpu, rank) => gpus.indexOf(gpu) < rank);
  if (second < 0) return;
  throw new InputError(
    `Ranks ${gpus.indexOf(gpus[second])} and ${second} would share a GPU, which NCCL does not allow. Start one rank for each GPU.`,
  );
}

function threadAdvice(device: Device): string | undefined {
  const { OMP_NUM_THREADS, LOCAL_WORLD_SIZE } = process.env;
  const threads = Math.floor(availableParallelism() / Number(LOCAL_WORLD_SIZE));
  if (device !== 'cpu' || OMP_NUM_THREADS !== '1' || !(threads > 1)) return undefined;
  return `Each rank has one thread, as torchrun sets OMP_NUM_THREADS=1 unless you set it. Try OMP_NUM_THREADS=${threads}.`;
}

/** The ranks meet before they read or download anything, so that from then on one's failure stops all. */
export async function dataParallel<Result>(
  rank: Rank,
  { config, folder, resumed }: TrainJob,
  { onEvent }: Observed,
  work: (role: RankRole) => Promise<Result>,
): Promise<Result> {
  if (config.runtime.backend === 'tensorflow') {
    throw new InputError(
      `This is one of ${rank.count} ranks, but the tensorflow backend trains in one process only. Use --backend torch, or start one process.`,
    );
  }
  const rendezvous = rendezvousOf(rank.count);
  const { device, precision } = (await startBackend({ ...runtimeOf(config), backend: 'torch', onEvent }))
    .runtime;
  const advice = rank.index === 0 && threadAdvice(device);
  if (advice) notify(onEvent, advice);
  const group = await Group.join(rank, rendezvous, device, { onEvent });
  let result: Result;
  try {
    requireSame(group, { 'the release': VERSION }, 'Install the same bert-dca on every machine.');
    requireSame(group, { device, precision }, 'Name them with --device and --precision.');
    if (device === 'cuda') requireOwnGpus(group);
    const progress = {
      'the step to resume at': resumed && (resumed.state?.step ?? 0),
      "the run's end": resumed?.state?.ended,
    };
    requireSame(group, progress, `To resume, every rank must be able to read ${folder}.`);
    result = await work(roleIn(group, { onEvent }));
  } catch (error) {
    const failure = firstFailure(group, error);
    group.leave(failure);
    throw failure;
  }
  group.leave();
  return result;
}

/** On a GPU, a lost rank may first show as a loss that is not finite, or as an error of CUDA's. */
function firstFailure(group: Group, error: unknown): unknown {
  if (error instanceof InputError || error instanceof LostRankError) return error;
  try {
    group.check();
    return error;
  } catch (lost) {
    return lost;
  }
}
