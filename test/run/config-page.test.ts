import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { configPage, PAGE } from '../../scripts/config-page.js';

test('docs/config.md lists the settings as the schema has them (npm run docs rewrites it)', async () => {
  expect(readFileSync(PAGE, 'utf8')).toBe(await configPage());
});
