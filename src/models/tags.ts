/** What a token is to the name of an entity, in the order of the tagger's outputs. */
export const Tag = { outside: 0, first: 1, inner: 2, last: 3, only: 4 } as const;
export const TAG_COUNT = Object.keys(Tag).length;

/** In place of a tag, at a token of which the data tells nothing. */
export const UNKNOWN_TAG = -1;
