import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { train } from '../../src/index.js';
import { cli, expectFailure, RUNTIME_FLAGS, trainArguments } from '../support/cli.js';
import { scratchFolder } from '../support/machine.js';
import { toyRows, writeRows } from '../support/tiny.js';
import { listener, outcomeOf, RESUMABLE, toyOptions, trainToy } from '../train/toy.js';

let expected: ReturnType<typeof outcomeOf> | undefined;
const unbroken = async () => (expected ??= outcomeOf((await trainToy({ set: RESUMABLE })).run));

/** Trains until metrics.jsonl has step 6. The process signals itself, so it cannot finish while we are slow. */
async function signalled(signal: NodeJS.Signals, set = {}) {
  const data = writeRows(join(scratchFolder(), 'rows.jsonl'), toyRows(30));
  const options = toyOptions({ data, set: { ...RESUMABLE, ...set } });
  const preload = `
    import { existsSync, readFileSync } from 'node:fs';
    const file = ${JSON.stringify(join(options.out, 'metrics.jsonl'))};
    const watch = setInterval(() => {
      if (!existsSync(file) || !readFileSync(file, 'utf8').includes('"step":6,')) return;
      clearInterval(watch);
      process.kill(process.pid, '${signal}');
    }, 1).unref();`;
  return { out: options.out, result: await cli([...trainArguments(options), ...RUNTIME_FLAGS], { preload }) };
}

test('SIGINT saves and stops, and the command that it prints ends as the unbroken run', async () => {
  const { out, result } = await signalled('SIGINT');
  expectFailure(result, 1, /Interrupted and saved at step [67]\. Go on with: bert-dca /);

  const resumed = await cli(/Go on with: bert-dca (.*)/.exec(result.stderr)![1]!.split(' '));
  expect(resumed).toMatchObject({ code: 0, stderr: expect.stringMatching(/Resuming .* at step [67]\n/) });
  expect(resumed.stdout).toMatch(/^Validation at step \d+: macro-F1 [^]*Trained for 14 steps/);
  expect(outcomeOf(out)).toEqual(await unbroken());
});

test('SIGTERM saves and stops too', async () => {
  const { out, result } = await signalled('SIGTERM');
  expectFailure(result, 1, /Interrupted and saved at step [67]\./);
  await train({ out, resume: true });
  expect(outcomeOf(out)).toEqual(await unbroken());
});

test.each([
  ['before the first checkpoint', 3600, 0],
  ['after a checkpoint', 0, 5],
])('kill -9 %s loses nothing', async (_, seconds, savedStep) => {
  const { out, result } = await signalled('SIGKILL', { 'train.checkpointSeconds': seconds });
  expect(result.signal).toBe('SIGKILL');
  expect(existsSync(join(out, 'last.safetensors'))).toBe(savedStep > 0);
  // What a kill in the middle of a write would leave.
  writeFileSync(join(out, 'last.safetensors.partial'), 'half a checkpoint');
  appendFileSync(join(out, 'metrics.jsonl'), '{"type":"tra');

  const { notices, onEvent } = listener();
  await train({ out, resume: true, onEvent });
  expect(notices).toContain(`Resuming ${out} at step ${savedStep}`);
  expect(outcomeOf(out)).toEqual(await unbroken());
});
