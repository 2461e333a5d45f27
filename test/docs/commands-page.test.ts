import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { commandsPage, OPTION_GROUPS, PAGE, UNIVERSAL } from '../../scripts/commands-page.js';
import { program } from '../../src/cli/program.js';

test('docs/commands.md has the commands as they are (npm run docs rewrites it)', async () => {
  expect(readFileSync(PAGE, 'utf8')).toBe(await commandsPage());
});

test("a command's section names every option of its --help", async () => {
  let page = await commandsPage();
  for (const [name, flags] of Object.entries(OPTION_GROUPS))
    page = page.replaceAll(`_${name}_`, flags.join(' '));
  const sections = page.split(/\n#+ \[?/);
  for (const parent of program.commands) {
    for (const command of parent.commands.length > 0 ? parent.commands : [parent]) {
      const name = command === parent ? parent.name() : `${parent.name()} ${command.name()}`;
      const named = sections.find((section) => section.split(/[\]\n]/)[0] === name)!.match(/--[\w-]+/g) ?? [];
      const flags = command.helpInformation().match(/(?<=^ {2})--[\w-]+/gm)!;
      expect(flags, name).toContain(UNIVERSAL);
      expect([...named, UNIVERSAL], name).toEqual(expect.arrayContaining(flags));
    }
  }
});
