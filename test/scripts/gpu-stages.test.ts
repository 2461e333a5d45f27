import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { runStages, type Session, type Stage } from '../../scripts/gpu-archive/stages.js';
import { scratchFolder } from '../support/machine.js';

const HANG = 'setInterval(() => {}, 1000)';
const stage = (name: string, source: string, seconds = 30): Stage => ({
  name,
  seconds,
  command: [process.execPath, '-e', source],
});

async function run(stages: Stage[], session: Partial<Session> = {}) {
  const out = scratchFolder();
  const results = await runStages(stages, { root: out, out, totalSeconds: 60, ...session });
  const read = (file: string): string => readFileSync(join(out, file), 'utf8');
  expect(JSON.parse(read('summary.json')).stages).toEqual(results);
  return { results, outcomes: results.map(({ outcome }) => outcome), read };
}

test('a failing stage keeps its output, and the next one runs with the results so far on disk', async () => {
  const { results, read } = await run([
    stage('first', `console.log('{"ok":false}'); console.error('why'); process.exitCode = 3`),
    { name: 'absent', seconds: 30, command: ['/no/such/program'] },
    stage('last', `console.log(require('./summary.json').stages.map((stage) => stage.outcome).join())`),
  ]);
  expect(results).toMatchObject([
    { outcome: 'failed', exitCode: 3, output: { ok: false } },
    { outcome: 'failed' },
    { outcome: 'passed', output: ['failed,failed,not run'] },
  ]);
  expect(read('first.log')).toContain('\nwhy\n');
});

test('a stage past its limit is stopped with its children', async () => {
  const parent = `console.log(child_process.spawn(process.execPath, ['-e', '${HANG}']).pid)`;
  const { results, outcomes } = await run([stage('slow', parent, 3), stage('next', '')]);
  expect(outcomes).toEqual(['timed out', 'passed']);
  expect(results[0]!.output).toBeTypeOf('number');
  const status = `/proc/${results[0]!.output}/status`;
  await vi.waitUntil(() => !existsSync(status) || readFileSync(status, 'utf8').includes('zombie'));
});

test('the total limit and an interruption each stop the current stage and skip the rest', async () => {
  const stages = [stage('slow', HANG), stage('next', '')];
  expect((await run(stages, { totalSeconds: 2 })).outcomes).toEqual(['timed out', 'not run']);
  expect((await run(stages, { signal: AbortSignal.timeout(500) })).outcomes).toEqual([
    'interrupted',
    'not run',
  ]);
});
