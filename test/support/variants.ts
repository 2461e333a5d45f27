/** Settings for each variant of the model alone, and for two mixtures. */
export const MODEL_VARIANTS: Record<string, Record<string, unknown>> = {
  projection: { 'model.semantic': 'projection' },
  entity: { 'model.semantic': 'entity' },
  'no dictionary channel': { 'model.dictionaryChannel': false },
  distance: { 'model.distance': true },
  'words only': { 'model.wordsOnly': true },
  'entity row': { 'model.entityRow': true },
  separate: { 'model.entityPass': 'separate' },
  'plain BERT': { 'model.semantic': 'entity', 'model.dictionaryChannel': false },
  'projection, distance and separate': {
    'model.semantic': 'projection',
    'model.distance': true,
    'model.entityPass': 'separate',
  },
};
