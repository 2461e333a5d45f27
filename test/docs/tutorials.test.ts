// Runs each tutorial's `sh` blocks as they stand. A block that needs an account or a second terminal is marked `bash`.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { modelCache, snapshotFolder } from '../../src/models/hub/cache.js';
import { fakeProgram, scratchFolder, setVariables, writeFiles } from '../support/machine.js';
import { DEMO_ROWS, writeTinyEncoder } from '../support/tiny.js';
import { readPage } from './pages.js';

const ENCODER = 'sentence-transformers/all-MiniLM-L6-v2';
const NEWS = DEMO_ROWS.slice(0, 240);

/** A reader's folder and shell. The Hub's cache holds a tiny encoder under the name that the tutorials give. */
function newReader() {
  const [folder, tools] = [scratchFolder(), scratchFolder()];
  writeFiles(folder, { 'news.csv': stringify(NEWS, { header: true, columns: ['text', 'entity', 'label'] }) });
  fakeProgram(tools, 'bert-dca', `exec "${process.execPath}" "${packageFile('dist/cli/main.js')}" "$@"`);
  setVariables({ PATH: tools + delimiter + process.env.PATH, HF_HUB_CACHE: tools, HF_HUB_OFFLINE: '1' });
  const commit = '0'.repeat(40);
  const words = NEWS.flatMap(({ text }) => text.toLowerCase().match(/[a-z]+/g)!);
  writeTinyEncoder(snapshotFolder(ENCODER, commit), {}, words);
  writeFiles(modelCache(ENCODER), { 'refs/main': commit });

  return {
    shell: (code: string) =>
      spawnSync('bash', ['-eo', 'pipefail', '-c', code], { cwd: folder, encoding: 'utf8', timeout: 120_000 }),
    has: (file: string) => existsSync(join(folder, file)),
    read: (file: string) => readFileSync(join(folder, file), 'utf8'),
  };
}

type Outcome = ReturnType<typeof newReader> & { printed: string };

const PROMISES: Record<string, (outcome: Outcome) => void> = {
  'fine-tune.md'({ read, printed }) {
    const rowsIn = (part: string) => read(`parts/${part}.jsonl`).trim().split('\n').length;
    expect(rowsIn('train') + rowsIn('validation') + rowsIn('test')).toBe(NEWS.length);
    expect(read('model/report.html')).toMatch(/confident errors/i);
    expect(printed).toMatch(/macro-F1/i);
    expect(printed).toMatch(/"entity":"Acme".*\n.*"entity":"Zeta"/);
    expect(parse(read('scores.csv'), { columns: true })).toHaveLength(rowsIn('test'));
  },

  'ablation.md'({ has, read }) {
    expect(read('sweep/report.html')).toContain('Does the dictionary loss help?');
    const included = read('paper.tex').match(/sweep\/[^}]+/g)!;
    expect(included.filter((file) => !has(file))).toEqual([]);
  },

  'release.md'({ has, shell, printed }) {
    expect(has('bundle/model.onnx')).toBe(true);
    expect(printed).toContain('bundle is sound');
    // The gate let the better model through, and would stop the worse one.
    const back = shell(
      'bert-dca export old --out worse --data parts/test.jsonl --baseline new --max-drop 0.02',
    );
    expect(back.status, back.stderr).toBe(3);
    expect(has('worse/model.onnx')).toBe(false);
  },
};

test.each(readdirSync(packageFile('docs/tutorials')))('%s gives what it promises', (page) => {
  const reader = newReader();
  let printed = '';
  for (const { language, code } of readPage(`docs/tutorials/${page}`).blocks) {
    if (language !== 'sh') continue;
    const { status, stdout, stderr } = reader.shell(code);
    expect(status, code + stderr).toBe(0);
    printed += stdout;
  }
  PROMISES[page]!({ ...reader, printed });
});
