import { type Command, InvalidArgumentError, Option } from 'commander';
import { BACKENDS, DEVICES, PRECISIONS, type RuntimeOptions } from '../backend/runtime.js';
import type { Reading } from '../data/rows/reading-settings.js';
import { InputError } from '../errors.js';
import type { Config } from '../run/config.js';
import type { CheckpointName } from '../run/folder.js';

export interface CommonFlags {
  set?: string[];
  json?: boolean;
}

export interface ScoringFlags extends CommonFlags, RuntimeOptions {
  checkpoint?: CheckpointName;
}

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(value: string): number {
  if (!/^\d+$/.test(value)) throw new InvalidArgumentError('Give a whole number from 0.');
  return Number(value);
}

export function share(value: string): number {
  if (!/^(0?\.\d+|0\.?|1(\.0*)?)$/.test(value))
    throw new InvalidArgumentError('Give a number from 0 to 1, such as 0.85 for 85 points.');
  return Number(value);
}

export const maxDropOption = (consequence: string, ending = ''): Option =>
  new Option(
    '--max-drop <number>',
    `${consequence} if macro-F1 falls by more than this, overall or on any one file; 0.02 is two points${ending}`,
  ).argParser(share);

export const choice = (flags: string, description: string, choices: readonly string[]): Option =>
  new Option(flags, description).choices(choices);

export const deviceOption = (): Option =>
  choice('--device <device>', 'auto takes a GPU if there is one', ['auto', ...DEVICES]);

export const backendOption = (): Option =>
  choice('--backend <backend>', 'auto takes torch if it can be set up', ['auto', ...BACKENDS]);

const precisionOption = (): Option =>
  choice('--precision <precision>', 'auto takes the quickest that suits the hardware', [
    'auto',
    ...PRECISIONS,
  ]);

export const checkpointOption = (): Option =>
  choice('--checkpoint <name>', 'the weights to use; best by default', ['best', 'last']);

export const jsonOption = (): Option => new Option('--json', 'print the result as one JSON object');

/** A flag that is short for `--set KEY=…`, and arrives as one, in its place among the others. */
class SettingFlag extends Option {
  constructor(flags: string, description: string, toValue = (text: string): string => text) {
    super(flags, description);
    this.argParser((text, earlier?: string[]) => collect(`data.${this.name()}=${toValue(text)}`, earlier));
  }

  override attributeName(): string {
    return 'set';
  }
}

function labelMapping(text: string): string {
  const pairs = text.split(/[,，]/).map((pair) => pair.split('=').map((part) => part.trim()));
  const isWellFormed = pairs.every((pair) => pair.length === 2 && !pair.includes(''));
  if (!isWellFormed || new Set(pairs.map(([label]) => label)).size < pairs.length) {
    throw new InvalidArgumentError('Name each label once, as in 0=negative,1=positive,2=neutral.');
  }
  return JSON.stringify(Object.fromEntries(pairs));
}

/** The flags of a command that reads rows. `example` is a setting that it takes. */
export function withCommonFlags(command: Command, example = 'data.columns.text=Headline'): Command {
  const cuts = (text: string): string => (text.includes(',') ? `[${text}]` : text);
  return command
    .addOption(
      new SettingFlag(
        '--labels <mapping>',
        'names for labels, as in 0=negative,1=positive,2=neutral',
        labelMapping,
      ),
    )
    .addOption(
      new SettingFlag('--thresholds <low,high>', 'cut scores into negative, neutral and positive', cuts),
    )
    .addOption(
      new SettingFlag(
        '--encoding <name>',
        "a text file's encoding, such as gbk or latin1; by default a guess",
      ),
    )
    .addOption(new SettingFlag('--sheet <name>', "a workbook's sheet, by name or number"))
    .addOption(
      new SettingFlag(
        '--header <names>',
        'the columns of a file with no header, as in label,entity,text',
        (text) => JSON.stringify(text.split(/[,，]/).map((name) => name.trim())),
      ),
    )
    .addOption(
      new SettingFlag(
        '--aliases <file>',
        'a list of entities and their other names; predict also finds them in rows that name none',
      ),
    )
    .option('--set <key=value>', `change a setting, as in ${example}; repeatable`, collect)
    .addOption(jsonOption());
}

export function withRuntimeFlags(command: Command): Command {
  return command.addOption(deviceOption()).addOption(backendOption()).addOption(precisionOption());
}

export const MODEL_HELP = 'a run folder, an exported bundle, or hf:NAME@REVISION for a published one';

export function withScoringFlags(command: Command): Command {
  command.argument('<model>', MODEL_HELP);
  command.addOption(checkpointOption());
  return withCommonFlags(withRuntimeFlags(command));
}

/** Values are YAML, as in a config file, except where the setting is text: a column may be called `2024`. */
export async function parseAssignments(assignments: string[] = []): Promise<Record<string, unknown>> {
  const { parseDocument } = await import('yaml');
  const entries = assignments.map((assignment) => {
    const [, key, text] = /^\s*([^=\s]+)\s*=(.*)$/s.exec(assignment) ?? [];
    if (key === undefined || text === undefined)
      throw new InputError(`--set ${assignment}: write it as KEY=VALUE.`);
    const isText =
      /^data\.(columns\.|(train|validation|encoding|sheet|aliases)$)|^encoder\.(name|revision)$|^train\.init$|^teacher\.model$/.test(
        key,
      );
    if (isText && text !== '') return [key, text];
    const document = parseDocument(text);
    return [key, document.errors.length > 0 ? text : document.toJS()] as [string, unknown];
  });
  return Object.fromEntries(entries) as Record<string, unknown>;
}

/** The settings of a command that takes no config file. One that it would ignore is refused. */
export async function settingsFor(
  command: string,
  allowed: string[],
  assignments?: string[],
): Promise<Config> {
  const { resolveConfig, toLayer } = await import('../run/resolve-config.js');
  const layer = toLayer(await parseAssignments(assignments), '--set');
  for (const key of layer.keys()) {
    if (!allowed.some((prefix) => key.startsWith(prefix))) {
      throw new InputError(`--set: ${key} has no bearing on ${command}, which takes ${allowed.join(', ')}.`);
    }
  }
  return resolveConfig(layer);
}

export async function scoringOptions(
  command: string,
  flags: ScoringFlags,
): Promise<RuntimeOptions & Reading & { checkpoint?: CheckpointName }> {
  const { READING_KEYS, readingOf } = await import('../data/rows/reading-settings.js');
  const allowed = READING_KEYS.filter((key) => key !== 'data.wholeText');
  const { data, runtime } = await settingsFor(command, [...allowed, 'runtime'], flags.set);
  const {
    backend = runtime.backend,
    device = runtime.device,
    precision = runtime.precision,
    checkpoint,
  } = flags;
  return { backend, device, precision, checkpoint, ...readingOf(data) };
}
