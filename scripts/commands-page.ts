// Writes docs/commands.md from the commands' own help: `npm run docs`.
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import type { Argument, Command, Option } from 'commander';
import { format, resolveConfig } from 'prettier';
import { groupBy } from '../src/base/group-by.js';
import { packageFile } from '../src/base/paths.js';
import { program } from '../src/cli/program.js';

export const PAGE = packageFile('docs/commands.md');

const INTRODUCTION = `# Commands

\`\`\`sh
bert-dca train --data train.jsonl --out run
bert-dca train --help
\`\`\`

\`npm run docs\` writes this page from the commands' help. Options that several commands take are described once, under [shared options](#shared-options).`;

const STUDIES = `## The studies

Each study has a page of its own, so its options are only named here. Its \`--help\` describes them and gives their defaults.`;

/** Commands name what they replace, so no one of their wordings suits them all. */
const OVERWRITE = '- `--overwrite`: replace the earlier output at --out';

/** Every command takes it, so no section names it. */
export const UNIVERSAL = '--json';

/** An option that this many commands word alike is shared. */
const LEAST_SHARING = 3;

/** Each command words these for itself, but they mean the same. */
const ALWAYS_SHARED = ['--overwrite', '--set'];

/** Shared options that come together, so that one word can stand for them. */
export const OPTION_GROUPS = {
  reading: ['--labels', '--thresholds', '--encoding', '--sheet', '--header', '--aliases', '--set'],
  runtime: ['--device', '--backend', '--precision'],
  training: ['--encoder', '--lexicon', '--init', '--loss'],
};

function leavesOf(command: Command): Command[] {
  return command.commands.length === 0 ? [command] : command.commands.flatMap(leavesOf);
}

function nameOf(command: Command): string {
  return command.parent === program ? command.name() : `${nameOf(command.parent!)} ${command.name()}`;
}

/** Help is plain text, in which Markdown's marks mean nothing. */
const plain = (text: string): string => text.replace(/[\\*_<[\]~`]/g, '\\$&');

function item(term: string, { description, argChoices }: Option | Argument): string {
  const choices = argChoices ? ` (${argChoices.join(', ')})` : '';
  return `- \`${term}\`: ${plain(description + choices)}`;
}

const optionItem = (option: Option): string =>
  option.long === '--overwrite' ? OVERWRITE : item(option.flags, option);
const optionsOf = (command: Command): Option[] => command.options.filter(({ hidden }) => !hidden);

/** Of each flag, only the commonest wording, so that its name alone points to it. */
function sharedItems(commands: Command[]): Set<string> {
  const optional = commands.flatMap(optionsOf).filter(({ mandatory }) => !mandatory);
  return new Set(
    [...groupBy(optional, ({ long }) => long).values()].flatMap((options) => {
      const [commonest] = [...groupBy(options, optionItem)].sort(([, a], [, b]) => b.length - a.length);
      return commonest![1].length >= LEAST_SHARING ? commonest![0] : [];
    }),
  );
}

/** Names the options, with a group's name in place of its members. */
function namesOf(options: Option[]): string {
  const flags = options.map(({ long }) => long!).filter((flag) => flag !== UNIVERSAL);
  const groups = Object.entries(OPTION_GROUPS).filter(([, group]) =>
    group.every((flag) => flags.includes(flag)),
  );
  const loose = flags.filter((flag) => !groups.some(([, group]) => group.includes(flag)));
  return [...groups.map(([name]) => `_${name}_`), ...loose.map((flag) => `\`${flag}\``)].join(', ');
}

function sharedSection(shared: Set<string>): string {
  const groupOf = (line: string): string =>
    Object.entries(OPTION_GROUPS).find(([, group]) => group.includes(/--[\w-]+/.exec(line)![0]))?.[0] ??
    'other';
  const lines = groupBy([...shared].sort(), groupOf);
  const lists = [...Object.keys(OPTION_GROUPS), 'other'].map(
    (name) => `The _${name}_ options:\n\n${lines.get(name)!.join('\n')}`,
  );
  return ['## Shared options', `Every command takes \`${UNIVERSAL}\`.`, ...lists].join('\n\n');
}

function termOf(argument: Argument): string {
  const name = argument.name() + (argument.variadic ? '...' : '');
  return argument.required ? `<${name}>` : `[${name}]`;
}

function summary(command: Command): string {
  const needed = optionsOf(command).flatMap(({ mandatory, flags }) => (mandatory ? flags : []));
  const usage = ['bert-dca', nameOf(command), ...command.registeredArguments.map(termOf), ...needed];
  return `\`${usage.join(' ')}\`: ${plain(command.description())}.`;
}

function section(command: Command, shared: Set<string>): string {
  const options = optionsOf(command);
  const isShared = (option: Option): boolean =>
    shared.has(optionItem(option)) || ALWAYS_SHARED.includes(option.long!);
  const own = [
    ...command.registeredArguments.map((argument) => item(termOf(argument), argument)),
    ...options.filter((option) => !isShared(option)).map(optionItem),
  ];
  const others = namesOf(options.filter(isShared));
  return [`## ${nameOf(command)}`, summary(command), own.join('\n'), others && `Shared: ${others}`].join(
    '\n\n',
  );
}

function studySection(command: Command): string {
  const others = namesOf(optionsOf(command).filter(({ mandatory }) => !mandatory));
  const heading = `### [${nameOf(command)}](studies/${command.name()}.md)`;
  return [heading, summary(command), `Options: ${others}`].join('\n\n');
}

export async function commandsPage(): Promise<string> {
  const studies = program.commands.find((command) => command.name() === 'study')!.commands;
  const commands = leavesOf(program).filter((command) => !studies.includes(command));
  const shared = sharedItems(commands);
  const page = [
    INTRODUCTION,
    sharedSection(shared),
    ...commands.map((command) => section(command, shared)),
    STUDIES,
    ...studies.map(studySection),
  ].join('\n\n');
  return format(page, { ...(await resolveConfig(PAGE)), filepath: PAGE });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(PAGE, await commandsPage());
