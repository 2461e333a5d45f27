/** Unicode code point offsets, end exclusive. */
export interface Span {
  start: number;
  end: number;
}

/** One line of the canonical JSON Lines format. Without `entity`, the row is about the whole text. */
export interface Row {
  text: string;
  entity?: string;
  start?: number;
  end?: number;
  label?: string;
  /** Where the text has the entity, if it does so under other names. */
  mentions?: Span[];
  /** Says that the text is about the entity, though it may not name it. */
  unnamed?: boolean;
  /** Says that the row is about its whole text, whatever other fields it has. */
  wholeText?: boolean;
}

/** A row whose target has been found in its text. */
export interface Example extends Omit<Row, 'mentions' | 'unnamed' | 'wholeText'> {
  /** Every mention of the target, in text order; never empty. A whole-text row has one span over it all. */
  spans: Span[];
  /** Only in a dataset of several files: the `name` of its part. */
  file?: string;
  /** Only in training, where a model has scored the row: the probabilities to learn, in the order of the labels. */
  softLabel?: number[];
  /** The number that `data.thresholds` cut into the label. */
  score?: number;
}

/** An entity that its text never names has one empty span. It stands for the firm that the text is about. */
export function isUnnamed({ entity, spans }: Pick<Example, 'entity' | 'spans'>): boolean {
  return entity !== undefined && spans[0]?.end === 0;
}

/** Where a row came from. */
export interface Origin {
  /** Position among all the file's rows (one for each entity), from 0. */
  index: number;
  /** For messages, as a person would look it up: "line 12", "item 3, entity 2". */
  place: string;
  /** The input's own fields, for `predict` to repeat. */
  fields: Record<string, unknown>;
}

/** Something that a person should be told about one row. */
export interface RowNote extends Origin {
  cause: string;
}

export interface Terms {
  licence: string;
  credit: string;
}

export interface Dataset {
  file: string;
  /** Of the file's bytes; empty in a chunk of a stream. */
  sha256: string;
  /** Of a public set that the file is, or was split from. */
  terms?: Terms;
  /** Only if it joins several files. Its own name and hash are then made of theirs. */
  parts?: ({ name: string; sha256: string } & Partial<Terms>)[];
  examples: (Example & Origin)[];
  /** The fields that the examples were made from. The others are the user's own. */
  roleColumns?: string[];
  /** Rows left out of `examples`. */
  unusable: RowNote[];
  /** Rows in `examples` that had to be mended. */
  repaired: RowNote[];
  /** Texts in which the `entities` option found none. They give no row, so they take no index. */
  withoutEntities?: Omit<Origin, 'index'>[];
}
