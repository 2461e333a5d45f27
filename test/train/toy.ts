import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { InputError, type ProgressEvent, train, type TrainOptions } from '../../src/index.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { RUNTIME, toyRows, writeTinyEncoder } from '../support/tiny.js';

const TOY_SETTINGS = {
  'model.gruSize': 8,
  'train.batchSize': 8,
  'train.maxSteps': 2,
  'train.learningRate': 0.005,
  'train.headLearningRate': 0.02,
  'train.patience': 0,
  'train.report': false,
};
export const TOY_LEXICON = { positive: ['rose'], negative: ['fell'], neutral: ['flat'] };

/** Options for a short run of the tiny encoder in a new folder. `set` adds to TOY_SETTINGS. */
export function toyOptions({ set, ...options }: TrainOptions = {}): TrainOptions & { out: string } {
  const folder = scratchFolder();
  writeFiles(folder, { 'words.json': JSON.stringify(TOY_LEXICON) });
  const start = options.init
    ? {}
    : { encoder: writeTinyEncoder(join(folder, 'tiny')), lexicon: [join(folder, 'words.json')] };
  const defaults = { ...RUNTIME, ...start, data: toyRows(30), out: join(folder, 'run') };
  return { ...defaults, ...options, set: { ...TOY_SETTINGS, ...set } };
}

export const trainToy = (options?: TrainOptions) => train(toyOptions(options));

/** Options that interrupt a run once it has done `step` steps. At 0 it saves its first weights. */
export function stopAt(step: number): Pick<TrainOptions, 'signal' | 'onEvent'> {
  const stop = new AbortController();
  return { signal: stop.signal, onEvent: (event) => void (isStep(event, step) && stop.abort()) };
}

export function isStep(event: ProgressEvent, step: number): boolean {
  return event.type === 'progress' && event.task === 'Training' && event.done === step;
}

export function listener() {
  const notices: string[] = [];
  const onEvent = (event: ProgressEvent) => void (event.type === 'notice' && notices.push(event.message));
  return { notices, onEvent };
}

export async function expectRefusal(attempt: Promise<unknown>, message: string | RegExp) {
  await expect(attempt).rejects.toThrow(InputError);
  await expect(attempt).rejects.toThrow(message);
}

export function parseLines<Line = Record<string, unknown>>(text: string): Line[] {
  return text
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

export function linesOf<Type extends 'train' | 'validation'>(run: string, type: Type) {
  const lines = parseLines<ProgressEvent>(readFileSync(join(run, 'metrics.jsonl'), 'utf8'));
  return lines.filter((line) => line.type === type) as Extract<ProgressEvent, { type: Type }>[];
}

/** Every tensor of a checkpoint, read without the product's own reader. */
export function tensorsOf(
  run: string,
  checkpoint: 'best' | 'last' | 'frozen' = 'last',
): Record<string, Float32Array> {
  const bytes = readFileSync(join(run, `${checkpoint}.safetensors`));
  const start = 8 + Number(bytes.readBigUInt64LE());
  const header: Record<string, { data_offsets: [number, number] }> = JSON.parse(
    bytes.toString('utf8', 8, start),
  );
  delete header.__metadata__;
  return Object.fromEntries(
    Object.entries(header).map(
      ([
        name,
        {
          data_offsets: [from, to],
        },
      ]) => [name, new Float32Array(Uint8Array.from(bytes.subarray(start + from, start + to)).buffer)],
    ),
  );
}

const isMoment = (name: string) => name.includes('Moment/');
export const sha256 = (content: NodeJS.ArrayBufferView) => createHash('sha256').update(content).digest('hex');

/** A hash of each weight, by name. */
export function weightHashes(
  run: string,
  checkpoint?: Parameters<typeof tensorsOf>[1],
): Record<string, string> {
  const weights = Object.entries(tensorsOf(run, checkpoint)).filter(([name]) => !isMoment(name));
  return Object.fromEntries(weights.map(([name, values]) => [name, sha256(values)]));
}

/** The names of the weights whose bits differ. */
export function changedWeights(before: Record<string, string>, after: Record<string, string>): string[] {
  return Object.keys(before).filter((name) => before[name] !== after[name]);
}

/** All that a repeated or resumed run must reproduce exactly. */
export function outcomeOf(run: string) {
  return {
    last: weightHashes(run, 'last'),
    best: weightHashes(run, 'best'),
    metrics: readFileSync(join(run, 'metrics.jsonl'), 'utf8'),
    files: readdirSync(run).sort(),
  };
}

export function fileHashes(folder: string): Record<string, string> {
  return Object.fromEntries(
    readdirSync(folder).map((name) => [name, sha256(readFileSync(join(folder, name)))]),
  );
}

/** Dropout is on, an epoch has 5 or 6 steps, and step 8 is inside an epoch and between two lines of metrics. */
export const RESUMABLE = { 'train.maxSteps': 14, 'train.logEvery': 3, 'train.validateEvery': 5 };
