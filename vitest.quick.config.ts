// The tests that need no backend and no Python. A new test file is among them unless it shows such a need.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { defineConfig } from 'vitest/config';

/** Imports of what runs a model or another program, paths into the build, and a file's own word that it is slow. */
const HEAVY =
  /\/(support\/(python|cli|tiny)|src\/index|src\/backend\/.+)\.js'|child_process|startNode|['/]dist\/|^\/\/ Slow:/m;

/** The file, or a helper that it imports. machine.ts is judged by which of its functions the file names. */
function isHeavy(file: string): boolean {
  const source = readFileSync(file, 'utf8');
  const helpers = [...source.matchAll(/from '(\..+)\.js'/g)]
    .map(([, path]) => join(dirname(file), `${path}.ts`))
    .filter((path) => path.startsWith('test/') && path !== 'test/support/machine.ts');
  return HEAVY.test(source) || helpers.some(isHeavy);
}

const tests = readdirSync('test', { recursive: true, encoding: 'utf8' })
  .filter((path) => path.endsWith('.test.ts'))
  .map((path) => join('test', path));

export default defineConfig({
  test: {
    include: tests.filter((file) => !isHeavy(file)),
    // Loading the modules again for each file would take longer than the tests.
    isolate: false,
    testTimeout: 60_000,
  },
});
