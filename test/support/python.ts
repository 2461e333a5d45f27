import { execFileSync } from 'node:child_process';
import { packageFile } from '../../src/base/paths.js';

/** Runs a script of test/reference with JSON on its standard input, and returns the JSON that it prints. */
export function askPython<Answer>(script: string, request: unknown): Answer {
  const python = process.env.TEST_PYTHON ?? packageFile('.cache/python/bin/python');
  const output = execFileSync(python, [packageFile(`test/reference/${script}`)], {
    input: JSON.stringify(request, (_, value) =>
      ArrayBuffer.isView(value) ? [...(value as Int32Array)] : value,
    ),
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  return JSON.parse(output) as Answer;
}
