import { existsSync } from 'node:fs';
import { z } from 'zod';
import { type Target, toTargets, windowsOf } from '../../data/batch/targets.js';
import type { Example } from '../../data/rows/example.js';
import { labelKey } from '../../data/rows/labels.js';
import type { Watched } from '../../events.js';
import { likeliest, type ModelParts } from '../../infer/engines/engine.js';
import { scoreWindows } from '../../infer/windows.js';
import { readJson, writeAtomically } from '../../io/files.js';
import type { Config } from '../../run/config.js';
import { modelLabelledSchema, runFile } from '../../run/folder.js';
import { byText } from '../batches.js';
import { keptRows, type ScoredTarget } from './filter.js';

/** A row's place among its kind, and then its probabilities. */
const scoredRows = z.array(z.array(z.number()));
const modelLabelsSchema = z.object({
  summary: modelLabelledSchema,
  pool: scoredRows,
  /** Only a teacher scores these: a first pass would merely repeat their labels. */
  labelled: scoredRows,
});

/** It holds no text, so a run's folder gives none of the pool away. */
export type ModelLabels = z.infer<typeof modelLabelsSchema>;

/** One target for each row, as the student reads them. */
export type StudentRows = Record<'labelled' | 'pool', Target[]>;

/** In the target of a labelled row. The rest is its label. */
const TEACHER_SHARE = 0.5;
/** Labelled rows are repeated until they are about this share of an epoch, so that the pool does not drown them. */
const LABELLED_SHARE = 1 / 3;
const MAX_REPEATS = 5;

export function readModelLabels(folder: string): ModelLabels | undefined {
  const file = runFile(folder, 'modelLabels');
  return existsSync(file) ? readJson(file, modelLabelsSchema) : undefined;
}

export function writeModelLabels(folder: string, modelLabels: ModelLabels): void {
  writeAtomically(runFile(folder, 'modelLabels'), `${JSON.stringify(modelLabels)}\n`);
}

/** Has `teacher`, which may be a first pass, score the rows, and chooses among those of the pool. */
export async function labelRows(
  teacher: Pick<ModelParts, 'task' | 'preprocessor'> & { engine: Pick<ModelParts['engine'], 'score'> },
  rows: StudentRows,
  labels: string[],
  settings: Config['teacher'],
  { signal, onEvent }: Watched,
): Promise<ModelLabels> {
  const order = labels.map((label) => teacher.task.labels.map(labelKey).indexOf(labelKey(label)));
  async function scored(targets: Target[]): Promise<(ScoredTarget & { place: number })[]> {
    const examples = targets.map(({ example }) => example);
    const asRead = await toTargets(examples, teacher.preprocessor);
    // The teacher has a tokenizer of its own, and may never have seen a whole text.
    const { wholeText, alsoWholeTexts } = teacher.task;
    const places = [...asRead.keys()].filter(
      (place) =>
        asRead[place]!.tokens.length > 0 &&
        (wholeText || alsoWholeTexts || examples[place]!.entity !== undefined),
    );
    const onProgress = (done: number): void =>
      onEvent?.({ type: 'progress', task: 'Labelling', done, total: places.length, unit: 'entities' });
    const readable = places.map((place) => asRead[place]!);
    const scores = await scoreWindows(teacher.engine, teacher.task.labels, readable, { signal, onProgress });
    return places.map((place, at) => ({
      place,
      target: targets[place]!,
      probabilities: order.map((label) => Number(scores[at]!.probabilities[label]!.toPrecision(5))),
    }));
  }
  const pool = await scored(rows.pool);
  const kept = keptRows(pool, labels, settings);
  const labelled = settings.model === undefined ? [] : await scored(rows.labelled);
  const stored = (all: typeof pool): number[][] =>
    all.map(({ place, probabilities }) => [place, ...probabilities]);
  return {
    summary: { rows: pool.length, kept: kept.length },
    pool: stored(kept),
    labelled: stored(labelled),
  };
}

function withExample(target: Target, more: Partial<Example>): Target[] {
  const example = { ...target.example, ...more };
  return windowsOf(target).map((window) => ({ ...window, example }));
}

/** As other texts, so that the copies fall in other batches. */
function copiesOf(targets: Target[]): Target[] {
  return byText(targets).flatMap((entities) => {
    const ids = [...entities[0]!.passage.ids];
    const passages = new Map(entities.map(({ passage }) => [passage, { ...passage, ids }]));
    return entities.map((target) => ({ ...target, passage: passages.get(target.passage)! }));
  });
}

/** What the student trains on: a target for each window of the labelled rows and of the pool's kept ones. */
export function studentTargets(rows: StudentRows, modelLabels: ModelLabels, labels: string[]): Target[] {
  const taught = new Map(modelLabels.labelled.map(([place, ...probabilities]) => [place!, probabilities]));
  const labelled = rows.labelled.flatMap((target, place) => {
    const own = (label: number): number => Number(labels[label] === target.example.label);
    const softLabel = taught
      .get(place)
      ?.map((share, label) => TEACHER_SHARE * share + (1 - TEACHER_SHARE) * own(label));
    return withExample(target, { softLabel });
  });
  const pool = modelLabels.pool.flatMap(([place, ...softLabel]) =>
    withExample(rows.pool[place!]!, { label: labels[likeliest(softLabel)], softLabel }),
  );
  const wanted = (pool.length * LABELLED_SHARE) / (1 - LABELLED_SHARE);
  const repeats = Math.min(Math.round(wanted / Math.max(1, labelled.length)), MAX_REPEATS);
  const copies = Array.from({ length: Math.max(0, repeats - 1) }, () => copiesOf(labelled));
  return [labelled, ...copies, pool].flat();
}
