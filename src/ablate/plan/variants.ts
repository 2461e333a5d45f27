import { LOSS_TARGETS } from '../../data/batch/loss-targets.js';

/** What each named variant sets, whatever the defaults are. `placebo` changes the dictionary instead. */
export const VARIANTS: Record<string, Record<string, unknown>> = {
  full: {},
  paper: {
    'model.semantic': 'bigru',
    'model.dictionaryChannel': true,
    'model.wordsOnly': false,
    'model.entityRow': false,
    'model.distance': false,
    'model.entityPass': 'shared',
    'model.tagger': false,
    'loss.target': 'binary',
  },
  plain: { 'model.semantic': 'entity', 'model.dictionaryChannel': false },
  bigru: { 'model.semantic': 'bigru' },
  'no-bigru': { 'model.semantic': 'projection' },
  dictionary: { 'model.dictionaryChannel': true },
  'no-dictionary': { 'model.dictionaryChannel': false },
  'words-only': { 'model.wordsOnly': true },
  'no-words-only': { 'model.wordsOnly': false },
  'entity-row': { 'model.entityRow': true },
  'no-entity-row': { 'model.entityRow': false },
  distance: { 'model.distance': true },
  'no-distance': { 'model.distance': false },
  separate: { 'model.entityPass': 'separate' },
  shared: { 'model.entityPass': 'shared' },
  ...Object.fromEntries(LOSS_TARGETS.map((target) => [target, { 'loss.target': target }])),
  placebo: {},
};
