// What a researcher writes. The axis letters are explained in src/backend/ops.ts.

// TF.js's types do not compile without skipLibCheck, so ours must not import them. A user passes them in as `Tf`.
// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Untyped = any;
type TensorOf<Tf> = Tf extends { clone(x: never): infer Tensor }
  ? unknown extends Tf
    ? Untyped
    : Tensor
  : never;

/** One pass over E entities, whose longest text has T tokens, with C labels. Every tensor is float32. */
export interface OwnLossInputs<Tf = Untyped> {
  /** The TensorFlow.js that is training, so that a module need import nothing. */
  tf: Tf;
  /** [E, C] */
  logits: TensorOf<Tf>;
  /** [E, C] */
  probabilities: TensorOf<Tf>;
  /** [E, T] α, if the model has the semantic attention. It is 0 past a text's end. */
  attention?: TensorOf<Tf>;
  /** [E, T] β, if the model has the dictionary channel. */
  dictionaryAttention?: TensorOf<Tf>;
  /** [E, C] One-hot, or a teacher's probabilities. */
  labels: TensorOf<Tf>;
  /** [E, T] 1 at a text's tokens, and 0 past its end. */
  tokenMask: TensorOf<Tf>;
  /** [E, T] 1 at dictionary words outside the entity. */
  dictionaryWords: TensorOf<Tf>;
  /** [E, T] How many tokens each lies after the entity; negative before it. */
  distances: TensorOf<Tf>;
  /** [E] Equal for the entities of one text. It is −1 in rows that only fill a captured step's shape. */
  textIds: TensorOf<Tf>;
  /** Those of the term's `constants`. */
  constants: Record<string, TensorOf<Tf>>;
  /** The term's `settings`, as the config has them. */
  settings: Record<string, number>;
  /** The same values, through which no gradient flows. */
  stopGradient: (x: TensorOf<Tf>) => TensorOf<Tf>;
}

/** A term of the loss that the user writes. Its mean over a batch, times its weight, is added to the loss. */
export interface OwnLoss<Tf = Untyped> {
  /** In camel case. Its settings are `loss.terms.NAME.*`, and it is logged as `NAMELoss`. */
  name: string;
  /** Their defaults. `weight` is 1 unless it is given. */
  settings?: Record<string, number>;
  /** Arrays for `value` to read as tensors, since a step that makes tensors of its own cannot be captured. */
  constants?(labelNames: string[], settings: Record<string, number>): Record<string, number[] | number[][]>;
  /** [E] Each entity's loss, or nothing if the model lacks what the term is about. */
  value(inputs: OwnLossInputs<Tf>): TensorOf<Tf> | undefined;
}
