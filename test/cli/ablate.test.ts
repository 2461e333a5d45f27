import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { VARIANTS } from '../../src/ablate/plan/variants.js';
import { cli, expectFailure, RUNTIME_FLAGS, trainArguments } from '../support/cli.js';
import { scratchFolder } from '../support/machine.js';
import { toyRows, writeRows } from '../support/tiny.js';
import { toyOptions } from '../train/toy.js';

test('ablate prints its table and answers, and run again, trains nothing', async () => {
  const options = toyOptions({ data: writeRows(join(scratchFolder(), 'rows.jsonl'), toyRows(40)) });
  options.out += " Jo's sweep";
  delete options.set!['train.report'];
  const args = [
    ...trainArguments(options).with(0, 'ablate'),
    ...RUNTIME_FLAGS,
    ...['--lambda', '0, 1', '--seeds', '2', '--variants', 'full,plain', 'placebo'],
    ...['--grid', 'loss.classWeights={negative: 2, neutral: 3},'],
  ];
  const first = await cli([...args, '--set', 'train.report=true']);
  expect(first.code, first.stderr).toBe(0);
  expect(first.stdout).toMatch(
    /Placebo dictionary, λ = 1.*Does the dictionary loss help\?.*winner\.yaml.*report\.html/s,
  );
  expect(first.stdout).toContain(`train '${options.out.replace("'", "'\\''")}/winner.yaml'\n`);
  expect(existsSync(join(options.out, 'report.html'))).toBe(true);

  const again = await cli([
    ...args,
    '--json',
    '--no-baselines',
    '--hide-test',
    '--set',
    'train.report=false',
  ]);
  expect(JSON.parse(again.stdout)).toMatchObject({
    status: 'completed',
    cells: { total: 12, done: 12, ran: 0 },
    analysis: { part: 'validation' },
  });
});

test('its help names every variant, and a λ that is no number is a usage error', async () => {
  const { stdout } = await cli(['ablate', '--help']);
  for (const name of Object.keys(VARIANTS)) expect(stdout).toContain(name);
  expectFailure(await cli(['ablate', '--out', 'sweep', '--lambda', '0;1']), 2, /as in 0,0\.1,1/);
});
