import { Command } from 'commander';
import { expect, test } from 'vitest';
import { addAblateCommand } from '../../src/cli/ablate.js';
import { refuseRepeats } from '../../src/cli/repeats.js';
import { addStudyCommand } from '../../src/cli/study.js';
import { cli, expectFailure } from '../support/cli.js';

test.each([
  ['predict run --data a.csv --data b.csv', /--data takes one value, but is given twice: a\.csv and b\.csv/],
  ['ablate --out s --validation a.csv --validation=b.csv', /--validation takes one value/],
  ['train --labels 0=negative --labels 1=positive', /--labels takes one value/],
  ['train --set lexicon=a --set train.seed=1 --set lexicon=b', /--set lexicon takes one value/],
  ['data split a.csv --out a --out b', /--out takes one value/],
  ['study index a.csv --column date=A --column date=B', /--column date takes one value/],
  ['doctor --device cpu --device cpu', /--device takes one value/],
])('"%s" is refused', async (command, message) => {
  expectFailure(await cli(command.split(' ')), 2, message);
});

function optionsOf(line: string) {
  const program = new Command().exitOverride();
  for (const add of [addAblateCommand, addStudyCommand]) add(program);
  refuseRepeats(program);
  const words = line.split(' ');
  let command = program;
  while (!words[0]!.startsWith('-')) {
    const name = words.shift();
    command = command.commands.find((each) => each.name() === name)!;
  }
  command.parseOptions(words);
  return command.opts();
}

test('options that take several values keep them all', () => {
  const sweep =
    '--lambda 0 --lambda 1 --lexicon a --lexicon b --grid x=1 --grid x=2 --set x=1 --set y=1 --json --json';
  expect(optionsOf(`ablate ${sweep}`)).toMatchObject({
    lambda: [0, 1],
    lexicon: ['a', 'b'],
    grid: ['x=1', 'x=2'],
    set: ['x=1', 'y=1'],
  });
  const regress = '--data a --data b --cluster f --cluster y --column firm=F --column period=P';
  expect(optionsOf(`study regress ${regress}`)).toMatchObject({
    data: ['a', 'b'],
    cluster: ['f', 'y'],
    columns: { firm: 'F', period: 'P' },
  });
});
