import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { train } from '../../src/index.js';
import { listener, stopAt, toyOptions } from './toy.js';

test('a run that ends gets a report, outlives one that fails, and loses it when replaced', async () => {
  const options = toyOptions({ set: { 'train.report': true } });
  const page = join(options.out, 'report.html');
  await train({ ...options, ...stopAt(1) });
  expect(existsSync(page)).toBe(false);

  writeFileSync(join(options.out, 'tables'), 'in the way');
  const { notices, onEvent } = listener();
  expect(await train({ ...options, resume: true, onEvent })).toMatchObject({ status: 'completed' });
  expect(notices.at(-1)).toContain('The report could not be written');

  rmSync(join(options.out, 'tables'));
  mkdirSync(join(options.out, 'tables'));
  await train({ ...options, resume: true });
  expect(readFileSync(page, 'utf8')).toMatch(/confident/i);

  await train({ ...options, overwrite: true, set: { ...options.set, 'train.report': false } });
  expect(existsSync(page)).toBe(false);
});
