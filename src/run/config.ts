import { z } from 'zod';
import { BACKENDS, CAPTURE_MODES, DEVICES, PRECISIONS } from '../backend/runtime.js';
import { LOSS_TARGETS } from '../data/batch/loss-targets.js';
import { readingSchema } from '../data/rows/reading-settings.js';
import { ENTITY_PASSES, SEMANTIC_CHANNELS } from '../models/architecture.js';

// The one definition of a config: its checks, its types, its defaults and the text of docs/config.md.

const count = z.int().positive();
const share = z.number().min(0).lt(1);
const path = z.string().min(1);
const paths = z.union([path, z.array(path).min(1)], 'expected a path, or a list of paths');
const seed = z.int().nonnegative();

/** The name of a user's loss term, or of a setting of one. It becomes a key of plain objects. */
export const isTermWord = (word: string): boolean => /^[a-z][A-Za-z0-9]*$/.test(word) && !(word in {});

/** So that the order in which they were given makes no difference, to a sum or to an arm's identity. */
const byKey = <Value>(record: Record<string, Value>): Record<string, Value> =>
  Object.fromEntries(Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1)));

export const configSchema = z.strictObject({
  data: z
    .strictObject({
      train: paths.optional().describe('The labelled file, or a list of them. `--data` sets it.'),
      validation: path
        .optional()
        .describe('The labelled file that chooses the best checkpoint. `--validation` sets it.'),
      unlabelled: paths
        .optional()
        .describe('Rows for a model to label, which then train too. `--unlabelled` sets it.'),
      keepOut: paths
        .optional()
        .describe('Test rows, whose texts are kept out of the unlabelled ones. `--keep-out` sets it.'),
      validationShare: share
        .default(0.1)
        .describe(
          'Without a validation file, the share of the data held out for it. With 0, the last weights are the best.',
        ),
      splitSeed: seed.default(0).describe('Decides which texts are held out.'),
      maxLength: z
        .int()
        .min(8)
        .default(256)
        .describe(
          "The most tokens read at once, up to the encoder's own limit. A longer text gives a window for each mention.",
        ),
      marked: z
        .enum(['auto', 'all', 'some'])
        .default('auto')
        .describe(
          "Whether the rows mark `all` of a text's entities or only `some`; `auto` judges each file. The tagger needs to know.",
        ),
      ...readingSchema.shape,
    })
    .prefault({}),
  encoder: z
    .strictObject({
      name: path
        .default('FacebookAI/roberta-base')
        .describe('A Hugging Face name or a folder. `--encoder` sets it.'),
      revision: z.string().optional().describe('The branch, tag or commit of a Hugging Face encoder.'),
      freeze: z
        .union([z.boolean(), z.int().nonnegative()], 'expected true, false or a number of layers')
        .optional()
        .describe(
          '`true` trains only the head. A number freezes the embeddings and that many of the lowest layers: by default a third of them with adapters, and none without.',
        ),
      adapters: z
        .int()
        .nonnegative()
        .max(1024)
        .default(16)
        .describe(
          "The rank of the adapters that train in place of the encoder's weights; 0 trains the weights themselves, as does giving `train.learningRate`.",
        ),
      dropout: share.optional().describe("Replaces the encoder's own dropout rates."),
    })
    .prefault({}),
  lexicon: z
    .preprocess((files) => (typeof files === 'string' ? [files] : files), z.array(path))
    .default(['builtin'])
    .describe(
      'Dictionary files. `builtin` and `builtin-zh` ship; Chinese texts get both by default. `--lexicon` sets it.',
    ),
  model: z
    .strictObject({
      gruSize: count.max(4096).default(128).describe("The BiGRU's width in each direction."),
      semantic: z
        .enum(SEMANTIC_CHANNELS)
        .default('bigru')
        .describe(
          "The semantic channel: attention over a `bigru`, over a `projection` of each token, or just the `entity`'s vector.",
        ),
      dictionaryChannel: z
        .boolean()
        .default(true)
        .describe('Whether the model has the dictionary-word channel.'),
      wordsOnly: z
        .boolean()
        .default(true)
        .describe('Whether that channel scales its scores and, where a word matches, leaves the target out.'),
      entityRow: z
        .boolean()
        .default(true)
        .describe("Whether the entity's own vector is fused with the channels'."),
      distance: z
        .boolean()
        .default(true)
        .describe("Whether the semantic attention sees each token's distance to the target."),
      entityPass: z
        .enum(ENTITY_PASSES)
        .default('shared')
        .describe(
          "`shared`: one encoder pass for all of a text's entities. `separate`: one for each, with its tokens marked.",
        ),
      tagger: z
        .boolean()
        .default(true)
        .describe(
          'Whether a model of entities also learns to find them, for `--find-entities`. It needs a `shared` pass.',
        ),
      dropout: share.default(0.1).describe('On the fused vector.'),
    })
    .prefault({}),
  loss: z
    .strictObject({
      lambda: z
        .number()
        .nonnegative()
        .default(0.1)
        .describe('The weight λ of the dictionary-attention loss.'),
      target: z
        .enum(LOSS_TARGETS)
        .default('clause')
        .describe(
          'The attention that loss asks for: `normalized`, `binary`, `averaged`, `nearby` or `clause`.',
        ),
      tagging: z.number().positive().default(0.02).describe("The weight of the tagger's loss."),
      classWeights: z
        .union(
          [z.enum(['none', 'balanced']), z.record(z.string(), z.number().positive())],
          'expected none, balanced, or positive weights by label, as in "{negative: 2}" with its space',
        )
        .default('none')
        .describe(
          '`none`, `balanced` (inverse frequency), or weights by label, as in `{negative: 2}`; others get 1.',
        ),
      terms: z
        .record(z.string(), z.record(z.string(), z.union([z.number(), z.string()])).transform(byKey))
        .transform(byKey)
        .optional()
        .describe(
          'The settings of [your own terms](losses.md), as in `loss.terms.NAME.weight`. `--loss` gives their code.',
        ),
    })
    .prefault({}),
  train: z
    .strictObject({
      epochs: count
        .optional()
        .describe(
          'Passes over the data. By default, 20 for 200 rows, 7 for 1,500, 3 for 10,000 and never under 2.',
        ),
      maxSteps: count.optional().describe('Train for this many steps instead, however many epochs that is.'),
      batchSize: count.max(16384).default(32).describe('Labelled entities a step.'),
      accumulationSteps: count
        .default(1)
        .describe("Splits each step's batch into this many passes, for the same update in less memory."),
      seed: seed.default(0).describe("Decides the head's first weights, the order of the data and dropout."),
      join: z
        .number()
        .min(0)
        .max(1)
        .default(0.5)
        .describe('The share of the short texts that each epoch joins in pairs, to teach entities apart.'),
      learningRate: z
        .number()
        .positive()
        .default(1e-4)
        .describe("Without adapters, the peak rate of the encoder's top layer."),
      layerDecay: z
        .number()
        .positive()
        .max(1)
        .default(0.9)
        .describe("Each lower layer's rate, as a share of the one above."),
      adapterLearningRate: z
        .number()
        .positive()
        .default(7e-4)
        .describe('The peak rate of adapters, in place of those two.'),
      headLearningRate: z
        .number()
        .positive()
        .default(1e-3)
        .describe('The peak rate of all that is neither the encoder nor the tagger.'),
      taggerLearningRate: z
        .number()
        .positive()
        .default(2e-3)
        .describe("The peak rate of the tagger's own layer."),
      weightDecay: z
        .number()
        .nonnegative()
        .default(0.01)
        .describe("AdamW's, on matrices but not tables, biases or norms."),
      warmup: share.default(0.1).describe('The share of the steps over which the rates rise to their peak.'),
      schedule: z
        .enum(['linear', 'cosine', 'constant'])
        .default('linear')
        .describe('How the rates fall after that: `linear`, `cosine` or `constant`.'),
      clipNorm: z.number().nonnegative().default(1).describe('The largest gradient norm; 0 for no clipping.'),
      patience: z
        .int()
        .nonnegative()
        .default(5)
        .describe(
          'Stop after this many validations in a row, past the warm-up, without a better result; 0 never stops early.',
        ),
      validateEvery: count.optional().describe('Steps between validations, instead of one epoch.'),
      logEvery: count.default(10).describe('Steps between lines of `metrics.jsonl`.'),
      checkpointSeconds: z
        .number()
        .nonnegative()
        .default(120)
        .describe('Time between checkpoints for resuming.'),
      calibrate: z
        .boolean()
        .default(true)
        .describe('Scale the logits by the temperature that best fits the validation data.'),
      report: z
        .boolean()
        .default(true)
        .describe('When the run ends, write its HTML report, figures, tables and TensorBoard log.'),
      init: path.optional().describe('An earlier run whose weights to start from. `--init` sets it.'),
    })
    .prefault({}),
  teacher: z
    .strictObject({
      model: path
        .optional()
        .describe(
          'A run or a bundle whose probabilities to learn, in place of a first pass. `--teacher` sets it.',
        ),
      filter: z
        .enum(['dictionary', 'confidence', 'none'])
        .optional()
        .describe(
          'Which unlabelled rows train. `confidence`: the surest of each label. `dictionary`: likewise, but first those that the dictionary agrees with. `none`: all, with their probabilities in place of a label. By default `none` with a teacher, and otherwise `dictionary`.',
        ),
      keep: z
        .number()
        .min(0)
        .max(1)
        .default(0.65)
        .describe('The share of the rows that a filter keeps. In a sweep, 0 is the labelled rows alone.'),
    })
    .prefault({}),
  runtime: z
    .strictObject({
      backend: z
        .enum(['auto', ...BACKENDS])
        .default('auto')
        .describe('`torch`, `tensorflow`, or `auto`: torch if it can be set up.'),
      device: z
        .enum(['auto', ...DEVICES])
        .default('auto')
        .describe('`cuda`, `cpu`, or `auto`: a GPU if there is one.'),
      precision: z
        .enum(['auto', ...PRECISIONS])
        .default('auto')
        .describe(
          '`bf16`, `fp16`, `fp32`, `int8` for frozen matrices on a CPU, or `auto`: the quickest that suits the hardware.',
        ),
      capture: z
        .enum(CAPTURE_MODES)
        .default('auto')
        .describe(
          'CUDA graphs. `auto` uses them if they work, `off` never, and `strict` fails without them and rehearses them on a CPU.',
        ),
    })
    .prefault({}),
});

export type Config = z.output<typeof configSchema>;
/** A config as a user writes it, with any key left out. */
export type ConfigInput = z.input<typeof configSchema>;

/** The settings that name files of rows. Files may move, so runs and ranks compare them by content. */
export const DATA_SETTINGS = ['data.train', 'data.validation', 'data.unlabelled', 'data.keepOut'];

/** Every setting's schema, by its dotted key. */
export function settings(schema: z.ZodObject = configSchema, prefix = ''): Map<string, z.ZodType> {
  return new Map(
    Object.entries<z.ZodType>(schema.shape).flatMap(([name, field]) =>
      field instanceof z.ZodPrefault
        ? [...settings(field.unwrap() as z.ZodObject, `${prefix}${name}.`)]
        : [[prefix + name, field]],
    ),
  );
}
