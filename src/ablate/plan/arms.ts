import { createHash } from 'node:crypto';
import { isAbsolute, sep } from 'node:path';
import { closest } from 'fastest-levenshtein';
import { parseName } from '../../data/lexicon/names.js';
import { InputError } from '../../errors.js';
import { architectureSchema } from '../../models/architecture.js';
import { type Config, configSchema, settings } from '../../run/config.js';
import { type Layer, resolveConfig, settingOf, toLayer } from '../../run/resolve-config.js';
import type { Arm } from '../sweep-folder.js';
import { sizeSuffix } from './draws.js';
import { VARIANTS } from './variants.js';

export interface SweepDesign {
  /** Values of λ. By default the config's, or where that is 0, 0.1 for an arm that names a loss target. */
  lambda?: number[];
  /** Names, or names joined by `+`; by default `full`, which is the config as it is. */
  variants?: string[];
  /** Values to try, by dotted key. Every combination is run. */
  grid?: Record<string, unknown[]>;
  /** Counts of training rows, for a learning curve. `Infinity`, like any count past the data's, means all. */
  rows?: number[];
  /** Whether each arm brings its two controls: λ = 0, and no dictionary channel with λ = 0. True by default. */
  controls?: boolean;
}

type Model = Pick<Arm, 'config' | 'placebo' | 'lexiconSha256' | 'rows'>;
type Point = Record<string, unknown>;

const KEYS = [...settings().keys()];
/** The sweep fixes the rows, a cell the seed and a hash the dictionary; the others have no bearing on a result. */
const BESIDE_THE_MODEL =
  /^(data\.(?!maxLength$)|lexicon$|train\.(seed|report|checkpointSeconds)$|runtime\.(?!precision$))/;
/** More is surely a slip, and would take minutes just to plan. */
const MAX_ARMS = 1000;
/** At λ = 0 every loss target is the same model, which is not what whoever names one wants to see. */
const TRIAL_LAMBDA = 0.1;
/** Its defaults are what models did before each switch existed. */
const shapingSchema = architectureSchema.omit({ encoder: true, labelCount: true });

/** The settings that make no difference, given the others. */
function idleKeys({ data, encoder, model, loss, teacher }: Config): string[] {
  const hasAttention = model.semantic !== 'entity';
  const hasLoss = hasAttention && loss.lambda > 0;
  const filtersByDictionary =
    data.unlabelled !== undefined && teacher.keep > 0 && (teacher.filter ?? 'dictionary') === 'dictionary';
  return [
    encoder.adapters > 0 ? ['train.learningRate', 'train.layerDecay'] : ['train.adapterLearningRate'],
    encoder.freeze === true ? ['encoder.adapters'] : [],
    hasAttention ? [] : ['loss.lambda', 'model.distance', 'model.entityRow'],
    hasAttention || model.dictionaryChannel ? [] : ['model.gruSize'],
    model.dictionaryChannel ? [] : ['model.wordsOnly'],
    hasLoss ? [] : ['loss.target'],
    teacher.keep === 0 ? ['teacher.filter'] : teacher.filter === 'none' ? ['teacher.keep'] : [],
    hasLoss || model.dictionaryChannel || filtersByDictionary ? [] : ['lexicon'],
    model.tagger && model.entityPass === 'shared' ? [] : ['loss.tagging', 'train.taggerLearningRate'],
  ].flat();
}

/** Equal for arms that are the same model. A stored arm that lacks a switch has it off, whatever today's default. */
export function identityOf({ config: given, placebo, lexiconSha256, rows }: Model): string {
  const config = configSchema.parse({
    ...given,
    model: { ...given.model, ...shapingSchema.parse(given.model) },
  });
  const idle = idleKeys(config);
  const keys = KEYS.filter((key) => !BESIDE_THE_MODEL.test(key) && !idle.includes(key));
  const dictionary = idle.includes('lexicon') ? [] : [placebo, lexiconSha256];
  return JSON.stringify([keys.map((key) => settingOf(config, key)), dictionary, ...(rows ? [rows] : [])]);
}

const idOf = (model: Model): string =>
  createHash('sha256').update(identityOf(model)).digest('hex').slice(0, 12);

/** `paper` comes first and gives way to the rest, so that `paper+distance` is the paper with one change. */
function partsOf(variant: string): string[] {
  const names = Object.keys(VARIANTS);
  const parts = variant.split('+').map((part) => part.trim().toLowerCase());
  const setBy = new Map<string, string>();
  for (const part of parts) {
    if (!names.includes(part)) {
      throw new InputError(
        `--variants: there is no "${part}". Did you mean ${closest(part, names)}? The variants are ${names.join(', ')}.`,
      );
    }
    if (part === 'paper') continue;
    for (const [key, value] of Object.entries(VARIANTS[part]!)) {
      const other = setBy.get(key);
      if (other && VARIANTS[other]![key] !== value)
        throw new InputError(`--variants: ${other} and ${part} both set ${key}. List them apart.`);
      setBy.set(key, part);
    }
  }
  return names.filter((name) => parts.includes(name));
}

/** Every combination of the grid's values, checked. */
export function gridPoints(grid: SweepDesign['grid'] = {}): Point[] {
  let points: Point[] = [{}];
  for (const [name, values] of Object.entries(grid)) {
    if (values.length === 0) throw new InputError(`--grid: ${name} has no values. Write it as ${name}=a,b.`);
    const layers = values.map((value) => toLayer({ [name]: value }, '--grid'));
    for (const key of layers.flatMap((layer) => [...layer.keys()])) {
      const flag = { 'loss.lambda': '--lambda', 'train.seed': '--seeds' }[key];
      if (flag) throw new InputError(`--grid: vary ${key} with ${flag}.`);
      if (key === 'train.init' || (key !== 'lexicon' && BESIDE_THE_MODEL.test(key)))
        throw new InputError(`--grid: ${key} is the same for a whole sweep. Give it with --set.`);
    }
    requireFew(points.length * layers.length);
    points = points.flatMap((point) => layers.map((layer) => ({ ...point, ...Object.fromEntries(layer) })));
  }
  return points;
}

function requireFew(arms: number): void {
  if (arms > MAX_ARMS)
    throw new InputError(`The sweep has more than the limit of ${MAX_ARMS} arms. Try fewer values.`);
}

/** A grid's value in an arm's name. Names get published, so a path keeps only what tells it from the `others`. */
export function shown(value: unknown, others: unknown[]): string {
  if (Array.isArray(value)) return `[${value.map((item) => shown(item, others.flat())).join(',')}]`;
  if (typeof value !== 'string') return JSON.stringify(value);
  const { file, category } = parseName(value);
  if (category && isAbsolute(file)) {
    const files = others.map((other) => parseName(String(other)).file);
    return `${category}=${shown(file, files)}`;
  }
  if (!isAbsolute(value)) return value;
  const tails = value.split(sep).map((_, index, steps) => steps.slice(index).join(sep));
  const isOwn = (tail: string): boolean =>
    !others.some((other) => other !== value && `${sep}${String(other)}`.endsWith(sep + tail));
  return tails.findLast(isOwn) ?? value;
}

/** The distinct models of a design. `lexiconHash` gives nothing for the sweep's own dictionary. */
export function planArms(
  base: Config,
  design: SweepDesign,
  lexiconHash: (files: string[]) => string | undefined = () => undefined,
): Arm[] {
  const baseLayer: Layer = toLayer(base, 'config');
  const { lambda: lambdas = [base.loss.lambda], variants = ['full'], controls = true } = design;
  const points = gridPoints(design.grid);
  requireFew(points.length * variants.length * lambdas.length * (design.rows?.length ?? 1));
  if (design.rows?.length === 0 || design.rows?.some((count) => count < 1 || count !== Math.floor(count)))
    throw new InputError('--rows: give whole numbers from 1, as in 100,300,1000.');
  if (lambdas.length * variants.length === 0) throw new InputError('Give at least one λ and one variant.');
  for (const lambda of lambdas) toLayer({ 'loss.lambda': lambda }, '--lambda');

  function modelOf(parts: string[], lambda: number, point: Point): Model & Pick<Arm, 'grid' | 'overrides'> {
    const byVariant = Object.fromEntries(parts.flatMap((part) => Object.entries(VARIANTS[part]!)));
    const resolved = (values: Point): Config => resolveConfig(baseLayer, new Map(Object.entries(values)));
    const idle = idleKeys(resolved({ ...point, ...byVariant, 'loss.lambda': lambda }));
    const grid = Object.fromEntries(
      Object.entries(point).filter(([key]) => !idle.includes(key) && !(key in byVariant)),
    );
    const overrides = { ...grid, ...byVariant, 'loss.lambda': idle.includes('loss.lambda') ? 0 : lambda };
    const config = resolved(overrides);
    const placebo = parts.includes('placebo');
    return { grid, overrides, config, placebo, lexiconSha256: lexiconHash(config.lexicon) };
  }

  const arms = new Map<string, Arm>();
  function add(given: string[], lambda: number, point: Point): void {
    const identity = identityOf(modelOf(given, lambda, point));
    if (arms.has(identity)) return;
    function shortest(parts: string[]): string[] {
      const fewer = parts
        .map((part) => parts.filter((other) => other !== part))
        .findLast((kept) => identityOf(modelOf(kept, lambda, point)) === identity);
      return fewer ? shortest(fewer) : parts;
    }
    const parts = shortest(given);
    const model = modelOf(parts, lambda, point);
    const variant =
      Object.keys(VARIANTS)
        .filter((name) => parts.includes(name))
        .join('+') || 'full';
    const name = [
      variant,
      ...(model.config.model.semantic === 'entity' ? [] : [`λ=${lambda}`]),
      ...Object.entries(model.grid).map(
        ([key, value]) =>
          `${key}=${shown(
            value,
            points.map((other) => other[key]),
          )}`,
      ),
    ].join(' ');
    arms.set(identity, { id: idOf(model), name, variant, lambda: model.config.loss.lambda, ...model });
  }

  const lines = points.flatMap((point) => variants.map((variant) => ({ point, parts: partsOf(variant) })));
  for (const { point, parts } of lines) {
    const namesTarget = [point, ...parts.map((part) => VARIANTS[part]!)].some((set) => 'loss.target' in set);
    const own = namesTarget && !design.lambda ? [base.loss.lambda || TRIAL_LAMBDA] : lambdas;
    for (const lambda of [...own, ...(controls ? [0] : [])].sort((a, b) => a - b)) add(parts, lambda, point);
  }
  // An earlier run's weights fix the model's channels.
  if (controls && base.train.init === undefined)
    for (const { point, parts } of lines) add([...parts, 'no-dictionary'], 0, point);
  return [...arms.values()];
}

/** Each arm at each count of training rows, of which there are `available`. */
export function atSizes(arms: Arm[], available: number, counts = [Infinity]): Arm[] {
  const sizes = new Set(
    counts.toSorted((a, b) => a - b).map((count) => (count < available ? count : undefined)),
  );
  if (sizes.size === 1 && sizes.has(undefined)) return arms;
  return [...sizes].flatMap((rows) =>
    arms.map((arm) => ({ ...arm, rows, id: idOf({ ...arm, rows }), name: arm.name + sizeSuffix(rows) })),
  );
}

/** Gives `arms` the ids that their models have among `stored`, and then points each to its controls. */
export function linkArms(arms: Arm[], stored: Arm[] = []): Arm[] {
  const storedIds = new Map(stored.map((arm) => [identityOf(arm), arm.id]));
  const ids = new Map(arms.map((arm) => [identityOf(arm), storedIds.get(identityOf(arm)) ?? arm.id]));
  return arms.map((arm) => {
    const id = ids.get(identityOf(arm))!;
    function control(dictionaryChannel: boolean): string | undefined {
      const { model, loss } = arm.config;
      const config = { ...arm.config, model: { ...model, dictionaryChannel }, loss: { ...loss, lambda: 0 } };
      const found = ids.get(identityOf({ ...arm, config }));
      return found === id ? undefined : found;
    }
    return {
      ...arm,
      id,
      lossControl: control(arm.config.model.dictionaryChannel),
      dictionaryControl: control(false),
    };
  });
}
