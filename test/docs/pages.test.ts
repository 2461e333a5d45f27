import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Command } from 'commander';
import { describe, expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { program } from '../../src/cli/program.js';
import { readPage } from './pages.js';

const DOCS = readdirSync(packageFile('docs'), { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.md'))
  .map((path) => join('docs', path));

/** As GitHub makes them of headings. */
function anchorsOf(page: string): string[] {
  const headings = readPage(page).prose.match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
}

function brokenLinks(page: string, prose: string): string[] {
  const links = prose.replace(/`[^`\n]*`/g, '').match(/(?<=\]\()[^)\s]+|(?<=\b(src|href)=")[^"]+/g) ?? [];
  return links.filter((link) => {
    if (/^[a-z]+:/.test(link)) return false;
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(packageFile(target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
}

/** The words after each `bert-dca`, to the end of its command. Comments and quoted values are left out. */
function commandsIn(code: string): string[][] {
  const commands =
    code
      .replace(/(^| )#.*/gm, '')
      .replaceAll('\\\n', ' ')
      .match(/(?<=(^|[\s'"(`])bert-dca ).*/gm) ?? [];
  return commands.flatMap((line) => {
    const [own, ...rest] = line.replace(/"[^"]*"|'[^']*'/g, 'VALUE').split(/ [|>]|&&|;/);
    return [own!.trim().split(/\s+/), ...rest.flatMap(commandsIn)];
  });
}

function unknownWords(words: string[], command: Command = program): string[] {
  if (command.commands.length > 0 && !words[0]?.startsWith('-')) {
    const named = command.commands.find((child) => child.name() === words[0]);
    return named ? unknownWords(words.slice(1), named) : words.slice(0, 1);
  }
  const known = ['--help', ...command.options.map(({ long }) => long)];
  const flags = words.flatMap((word) => word.match(/^--[\w-]+/) ?? []);
  return flags.filter((flag) => !known.includes(flag));
}

describe.each(['README.md', 'CHANGELOG.md', ...DOCS])('%s', (page) => {
  const { prose, blocks } = readPage(page);

  test('links to files and headings that exist', () => {
    expect(brokenLinks(page, prose)).toEqual([]);
  });

  test('shows only commands and flags that exist', () => {
    // A console block has what the commands print, too.
    const typed = blocks.map(({ language, code }) =>
      language === 'console' ? code.replace(/^(?!\$ | +--).*/gm, '') : code,
    );
    expect(typed.flatMap(commandsIn).flatMap((words) => unknownWords(words))).toEqual([]);
  });
});

test('the checks find what is wrong', () => {
  const prose =
    '[a](setup.md#install) [b](setup.md#gone) [c](#gone) <img src="gone.png"> [d](https://example.com)';
  expect(brokenLinks('docs/cuda.md', prose)).toEqual(['setup.md#gone', '#gone', 'gone.png']);
  const code = `srun --ntasks 2 bert-dca data split a.csv \\\n --out "a --b" --gone=1 | bert-dca data lost # --c`;
  expect(commandsIn(code).flatMap((words) => unknownWords(words))).toEqual(['--gone', 'lost']);
});
