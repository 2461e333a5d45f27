/** Settings for each variant of the model alone, and for some mixtures. */
export const MODEL_VARIANTS: Record<string, Record<string, unknown>> = {
  projection: { 'model.semantic': 'projection' },
  entity: { 'model.semantic': 'entity' },
  'no dictionary channel': { 'model.dictionaryChannel': false },
  default: {},
  'no distance': { 'model.distance': false },
  'not words only': { 'model.wordsOnly': false },
  'no entity row': { 'model.entityRow': false },
  "the paper's": { 'model.distance': false, 'model.wordsOnly': false, 'model.entityRow': false },
  separate: { 'model.entityPass': 'separate' },
  'plain BERT': { 'model.semantic': 'entity', 'model.dictionaryChannel': false },
  'projection and separate': {
    'model.semantic': 'projection',
    'model.entityPass': 'separate',
  },
};
