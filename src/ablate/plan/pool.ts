import type { Dataset, Example } from '../../data/rows/example.js';
import { reportNotes } from '../../data/rows/notes.js';
import { perText, textHash } from '../../data/text/same-text.js';
import { InputError } from '../../errors.js';
import type { Observed } from '../../events.js';
import { hashesOf } from '../../train/prepare/holdout.js';
import { untakenRows } from '../../train/prepare/pool.js';
import type { Inputs } from '../../train/prepare/prepare.js';
import type { Arm, Fold } from '../sweep-folder.js';
import { gridPoints, type SweepDesign } from './arms.js';
import { changed, type Stored } from './resume.js';

// A sweep's unlabelled rows.

export function requireSuitablePool(
  { teacher, datasets }: Inputs,
  { grid }: SweepDesign,
  stored?: Stored,
): void {
  const varied = gridPoints(grid).flatMap((point) => Object.keys(point));
  if (teacher || varied.includes('teacher.model'))
    throw new InputError(
      'A sweep takes no teacher, as it may have seen the test texts. Leave out teacher.model.',
    );
  const idle = varied.find((key) => key.startsWith('teacher.'));
  if (idle && !datasets.unlabelled)
    throw new InputError(`--grid: ${idle} needs rows to choose among. Give --unlabelled.`);
  for (const part of ['unlabelled', 'keptOut'] as const) {
    if (stored && stored.record.data[part]?.sha256 !== datasets[part]?.sha256)
      throw changed(stored, 'its unlabelled rows have changed');
  }
}

export function withoutTests(
  { datasets }: Inputs,
  tests: Dataset[],
  observer: Observed,
): Dataset | undefined {
  const { unlabelled, keptOut } = datasets;
  if (!unlabelled) return undefined;
  reportNotes(unlabelled, observer);
  const taken = [...tests, ...(keptOut ? [keptOut] : [])].flatMap((test) => hashesOf(test));
  return { ...unlabelled, examples: untakenRows(unlabelled, taken) };
}

/** A text that the cell's draw leaves out may be among them, so `--rows` can take `--data` as its pool. */
export function poolOfCell(
  { unlabelled, examples }: { unlabelled?: Dataset; examples: Example[] },
  { train, validation }: Fold<number>,
  { config }: Arm,
): Dataset['examples'] {
  if (!unlabelled || config.teacher.keep === 0) return [];
  const labelled = [...train, ...validation].map((row) => examples[row]!);
  return untakenRows(unlabelled, perText(labelled, textHash));
}
