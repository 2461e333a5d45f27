import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { STORED_RUN } from '../fixtures/stored-run.js';
import { cli, expectFailure, RUNTIME_FLAGS, trainArguments } from '../support/cli.js';
import { scratchFolder } from '../support/machine.js';
import { BACKEND, RUNTIME, toyRows, writeRows } from '../support/tiny.js';
import { toyOptions } from '../train/toy.js';

const withDataFile = () =>
  toyOptions({
    data: writeRows(join(scratchFolder(), 'rows.jsonl'), toyRows(30)),
    set: { 'train.maxSteps': 4 },
  });

test('train --json prints one object, and says on standard error what it runs on', async () => {
  const options = withDataFile();
  const { code, stdout, stderr } = await cli([...trainArguments(options), ...RUNTIME_FLAGS, '--json']);
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    ...RUNTIME,
    run: options.out,
    steps: 4,
    entitiesPerSecond: expect.any(Number),
    validation: { macroF1: expect.any(Number) },
  });
  expect(stderr).toMatch(new RegExp(`^Backend ${BACKEND}, device cpu, precision fp32 `, 'm'));
  expect(stderr).toMatch(/^Epoch [\d.]+ \(step 4\): validation macro-F1 /m);
});

test('--device cuda without a GPU names what is missing, and never takes the CPU', async () => {
  const options = withDataFile();
  const args = [...trainArguments(options), '--backend', BACKEND, '--device', 'cuda'];
  const result = await cli(args, { env: { CUDA_VISIBLE_DEVICES: '' } });
  expectFailure(result, 1, /--device cuda needs a usable GPU: .*(NVIDIA driver|CUDA_VISIBLE_DEVICES)/);
  expect(existsSync(options.out)).toBe(false);
});

test.runIf(BACKEND === 'tensorflow')(
  'without libtorch, auto takes tensorflow and says so; torch fails',
  async () => {
    const args = ['predict', STORED_RUN, '--text', 'Acme rose on 9-1', '--entity', 'Acme', '--device', 'cpu'];
    const env = { BERT_DCA_TORCH: scratchFolder() };
    const { code, stdout, stderr } = await cli(args, { env });
    expect(code, stderr).toBe(0);
    expect(stderr).toMatch(
      /^Using the slower tensorflow backend, as libtorch could not be set up.*BERT_DCA_TORCH/m,
    );
    expect(stderr).toMatch(/^Backend tensorflow, device cpu/m);
    expect(JSON.parse(stdout).prediction).toBe('positive');
    expectFailure(await cli([...args, '--backend', 'torch'], { env }), 1, /BERT_DCA_TORCH cannot be used/);
  },
);
