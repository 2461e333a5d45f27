import { dirname, resolve } from 'node:path';
import { closest } from 'fastest-levenshtein';
import { parseDocument, visit } from 'yaml';
import { z } from 'zod';
import { resolveLexicon } from '../../data/lexicon/lexicon.js';
import { nameKey } from '../../data/rows/columns.js';
import { InputError } from '../../errors.js';
import { describeIssues, readParsed } from '../../io/files.js';
import { isHubBundle } from '../../run/hub-bundle.js';
import { DATE_ORDERS, LINKS, REPEATS, ROLES, SCORE_KINDS } from '../choices.js';

export const MAX_MODERATORS = 20;

const SHARE = 'give a share under 0.5. 0.01 draws in 1% at each end';

/** YAML makes a number of a column called 2015. */
const text = z.union(
  [z.string().min(1), z.number().transform(String)],
  'expected a name or a text. Give one, or remove the key',
);
const listOf = <Item extends z.ZodType>(
  item: Item,
): z.ZodType<z.output<Item>[], z.input<Item> | z.input<Item>[]> =>
  z.preprocess((value) => [value].flat(), z.array(item));

function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `${issue.keys[0]} is not a setting. Did you mean ${closest(issue.keys[0]!, Object.keys(shape))}?`
        : undefined,
  });
}

/** Paths start at `folder`. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the schema is what gives the type
function schemaFrom(folder: string) {
  const path = text.transform((name) => (folder === '.' ? name : resolve(folder, name)));
  // eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- as above
  const reading = (roles: readonly string[]) => ({
    columns: section(Object.fromEntries(roles.map((role) => [role, text.optional()]))).optional(),
    dateOrder: z.enum(DATE_ORDERS).optional(),
    encoding: text.optional(),
    sheet: text.optional(),
  });
  return section({
    news: section({
      file: path,
      header: listOf(text).optional(),
      aliases: path.optional(),
      link: z.enum(LINKS).optional(),
      model: z.union([z.string().refine(isHubBundle), path]).optional(),
      lexicon: listOf(text.transform((name) => resolveLexicon(name, folder))).optional(),
      score: z.enum(SCORE_KINDS).optional(),
      repeats: z.enum(REPEATS).optional(),
      dropAnnouncements: z.boolean().optional(),
      dropTypes: listOf(text).optional(),
      timezone: text.optional(),
      ...reading(ROLES.news),
    }),
    prices: section({
      files: listOf(path),
      market: listOf(path).optional(),
      marketId: text.optional(),
      minReturns: z.int().optional(),
      ...reading(ROLES.prices),
    }),
    firms: section({ files: listOf(path), ...reading(ROLES.panel) }).optional(),
    ratings: section({ file: path, ...reading(ROLES.ratings) }).optional(),
    controls: listOf(text).optional(),
    instruments: listOf(text).optional(),
    moderators: listOf(text)
      .refine(({ length }) => length <= MAX_MODERATORS, `at most ${MAX_MODERATORS}`)
      .optional(),
    filter: text.optional(),
    cluster: listOf(text).default(['firm']),
    winsorize: z.number(SHARE).min(0, SHARE).lt(0.5, SHARE).optional(),
    labels: z.record(z.string(), text).optional(),
  });
}

export type PaperConfigInput = z.input<ReturnType<typeof schemaFrom>>;
export type PaperConfig = z.output<ReturnType<typeof schemaFrom>>;

function parseYaml(yaml: string): unknown {
  const document = parseDocument(yaml);
  visit(document, {
    Scalar(_, node) {
      // YAML would read `filter: ! st` as `st`.
      if (node.tag?.startsWith('!'))
        throw new Error(`put quotes around the value that starts with ${node.tag}`);
      if (typeof node.value === 'number' && /^0\d/.test(node.source!)) node.value = node.source;
    },
  });
  if (document.errors[0]) throw document.errors[0];
  return document.toJS() ?? {};
}

/** The steps' messages name their commands' flags. Here a flag is a key of the step's section. */
export async function inSection<Result>(
  name: 'news' | 'prices' | 'firms' | 'ratings',
  step: () => Result | Promise<Result>,
): Promise<Result> {
  try {
    return await step();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const schema = schemaFrom('.').shape[name];
    const { shape } = 'unwrap' in schema ? schema.unwrap() : schema;
    const hints = [...new Set(error.message.match(/(?<= )--[a-z-]+/g))].flatMap((flag) => {
      const word = nameKey(flag);
      const key = Object.keys(shape).find((own) => [word, `${word}s`].includes(nameKey(own)));
      return key === undefined ? [] : `${flag} is ${name}.${key}`;
    });
    throw hints.length > 0
      ? new InputError(`${error.message} In the config, ${hints.join(' and ')}.`)
      : error;
  }
}

export function readPaperConfig(config: string | PaperConfigInput): PaperConfig {
  if (typeof config === 'string')
    return readParsed(config, (yaml) => schemaFrom(dirname(config)).parse(parseYaml(yaml)));
  const { data, error } = schemaFrom('.').safeParse(config);
  if (error) throw new InputError(`config: ${describeIssues(error)}`);
  return data;
}
