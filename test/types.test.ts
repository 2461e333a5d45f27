import ts from 'typescript';
import { expect, test } from 'vitest';
import { packageFile } from '../src/base/paths.js';

test('the published types compile for a strict consumer that checks its libraries', () => {
  const options = {
    strict: true,
    exactOptionalPropertyTypes: true,
    module: ts.ModuleKind.NodeNext,
    types: ['node'],
    skipDefaultLibCheck: true,
  };
  const program = ts.createProgram([packageFile('dist/index.d.ts')], options);
  const errors = ts
    .getPreEmitDiagnostics(program)
    .map(
      ({ file, messageText }) => `${file?.fileName}: ${ts.flattenDiagnosticMessageText(messageText, ' ')}`,
    );
  expect(errors).toEqual([]);
});
