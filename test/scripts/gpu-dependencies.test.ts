import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { isNeeded } from '../../scripts/gpu-archive/dependencies.js';
import { packageFile } from '../../src/base/paths.js';

test.each(['fs-native-extensions', 'tokenizers'])("the archive takes one of %s's addons", (name) => {
  const files = readdirSync(packageFile(`node_modules/${name}`), { recursive: true, encoding: 'utf8' });
  expect(files.filter((file) => /\.(node|bare)$/.test(file) && isNeeded(name, file))).toEqual([
    expect.stringMatching(/linux-x64.*\.node$/),
  ]);
});
