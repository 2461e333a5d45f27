import { execFileSync } from 'node:child_process';
import { packageFile } from '../../src/paths.js';

export interface ClassicalReply {
  tfidf: Record<string, number>[][];
  vader: Record<'compound' | 'pos' | 'neg' | 'neu', number>[];
  fits: { seconds: number; scores: number[][] }[][];
}

/** See test/reference/classical.py for the request. */
export function askPython(request: Partial<Record<keyof ClassicalReply, unknown[]>>): ClassicalReply {
  const input = JSON.stringify(request, (_, value) =>
    ArrayBuffer.isView(value) ? [...(value as Int32Array)] : value,
  );
  const python = process.env.TEST_PYTHON ?? packageFile('.cache/python/bin/python');
  const script = packageFile('test/reference/classical.py');
  return JSON.parse(execFileSync(python, [script], { input, encoding: 'utf8', maxBuffer: 2 ** 29 }));
}
