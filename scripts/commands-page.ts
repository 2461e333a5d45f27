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

This page has every command's help, and is written by \`npm run docs\`. Options that several commands take stand once, under [shared options](#shared-options). [Usage](usage.md) describes the library, exit codes and backends.`;

/** An option that this many commands word alike is shared. */
const LEAST_SHARING = 3;

/** Each command words these for itself, but they mean the same. */
const ALWAYS_SHARED = ['--overwrite', '--set'];

/** Shared options that come together, so that one word can stand for them. */
export const OPTION_GROUPS = {
  reading: ['--labels', '--thresholds', '--encoding', '--sheet', '--header', '--aliases', '--set'],
  runtime: ['--device', '--backend', '--precision'],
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

const optionItem = (option: Option): string => item(option.flags, option);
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

function sharedLine(flags: string[]): string {
  const groups = Object.entries(OPTION_GROUPS).filter(([, group]) =>
    group.every((flag) => flags.includes(flag)),
  );
  const loose = flags.filter((flag) => !groups.some(([, group]) => group.includes(flag)));
  return `Shared: ${[...groups.map(([name]) => `_${name}_`), ...loose.map((flag) => `\`${flag}\``)].join(', ')}`;
}

function sharedSection(shared: Set<string>): string {
  const groupOf = (line: string): string =>
    Object.entries(OPTION_GROUPS).find(([, group]) => group.includes(/--[\w-]+/.exec(line)![0]))?.[0] ??
    'other';
  const lines = groupBy([...shared].sort(), groupOf);
  const lists = [...Object.keys(OPTION_GROUPS), 'other'].map(
    (name) => `The _${name}_ options:\n\n${lines.get(name)!.join('\n')}`,
  );
  return ['## Shared options', ...lists].join('\n\n');
}

function section(command: Command, shared: Set<string>): string {
  const options = optionsOf(command);
  const isShared = (option: Option): boolean =>
    shared.has(optionItem(option)) || ALWAYS_SHARED.includes(option.long!);
  const terms = command.registeredArguments.map((argument) => {
    const name = argument.name() + (argument.variadic ? '...' : '');
    return { argument, term: argument.required ? `<${name}>` : `[${name}]` };
  });
  const needed = options.filter(({ mandatory }) => mandatory).map(({ flags }) => flags);
  const usage = ['bert-dca', nameOf(command), ...terms.map(({ term }) => term), ...needed].join(' ');
  const own = [
    ...terms.map(({ argument, term }) => item(term, argument)),
    ...options.filter((option) => !isShared(option)).map(optionItem),
  ];
  const others = options.filter(isShared).map(({ long }) => long!);
  return [
    `## ${nameOf(command)}`,
    `\`${usage}\`: ${plain(command.description())}.`,
    own.join('\n'),
    others.length > 0 ? sharedLine(others) : '',
  ].join('\n\n');
}

export async function commandsPage(): Promise<string> {
  const commands = leavesOf(program);
  const shared = sharedItems(commands);
  const sections = commands.map((command) => section(command, shared));
  const page = [INTRODUCTION, sharedSection(shared), ...sections].join('\n\n');
  return format(page, { ...(await resolveConfig(PAGE)), filepath: PAGE });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(PAGE, await commandsPage());
