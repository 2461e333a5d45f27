import type { Entry } from '../../io/table/entry.js';
import type { ReadOptions } from '../rows/rows.js';
import type { Annotated } from '../text/marks.js';
import { isSameSentence, taggedShape } from './bio.js';
import { doccanoShape } from './doccano.js';
import { isSameTask, labelStudioShape } from './label-studio.js';
import { prodigyShape } from './prodigy.js';

export type Convert = (entries: Entry[]) => Annotated[];

/** A converter if the entries are an annotation tool's export, or tagged tokens. */
export function recogniseShape(entries: Entry[], options: ReadOptions): Convert | undefined {
  return (
    labelStudioShape(entries, options) ??
    prodigyShape(entries, options) ??
    doccanoShape(entries, options.labelled) ??
    taggedShape(entries, options)
  );
}

/** Whether two neighbouring entries may be about one text, and so must be converted together. */
export function continues(previous: Entry, next: Entry): boolean {
  return isSameTask(previous, next) || isSameSentence(previous, next);
}
