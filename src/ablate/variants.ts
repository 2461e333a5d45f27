import { LOSS_TARGETS } from '../data/loss-targets.js';

/** What each named variant sets. `placebo` changes the dictionary instead. */
export const VARIANTS: Record<string, Record<string, unknown>> = {
  full: {},
  plain: { 'model.semantic': 'entity', 'model.dictionaryChannel': false },
  'no-bigru': { 'model.semantic': 'projection' },
  'no-dictionary': { 'model.dictionaryChannel': false },
  'words-only': { 'model.wordsOnly': true },
  'entity-row': { 'model.entityRow': true },
  distance: { 'model.distance': true },
  separate: { 'model.entityPass': 'separate' },
  ...Object.fromEntries(LOSS_TARGETS.map((target) => [target, { 'loss.target': target }])),
  placebo: {},
};
