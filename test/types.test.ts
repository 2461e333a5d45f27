import { readFileSync } from 'node:fs';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { groupBy } from '../src/base/group-by.js';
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

test('no two exported types share a name', () => {
  const declared = ts.sys.readDirectory(packageFile('src'), ['.ts']).flatMap((file) =>
    [
      ...readFileSync(file, 'utf8').matchAll(
        /^export (?:abstract )?(?:interface|type|class|enum) (\w+)(.*)/gm,
      ),
    ]
      // The library's class that checks its arguments is, to users, the class that it extends.
      .filter(([, name, rest]) => !new RegExp(`^ extends \\w+\\.${name} `).test(rest))
      .map(([, name]) => ({ name, file })),
  );
  expect(declared.length).toBeGreaterThan(100);
  expect([...groupBy(declared, ({ name }) => name).values()].filter(({ length }) => length > 1)).toEqual([]);
});
