import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import { findInstalledTorch } from '../../src/backend/torch/locate.js';
import { prepareGroup, prepareTorch } from '../../src/backend/torch/setup.js';
import { packageFile } from '../../src/paths.js';
import { scratchFolder, setVariables } from '../support/machine.js';

const require = createRequire(import.meta.url);

test("the CUDA graph and NCCL parts compile, link and load with PyTorch's CUDA build, and need no GPU for that", async () => {
  setVariables({ PATH: `${packageFile('.cache/python/bin')}:${process.env.PATH}` });
  setVariables({ BERT_DCA_TORCH: await findInstalledTorch(), BERT_DCA_CACHE: scratchFolder() });
  // Before CUDA starts, so that a host with a GPU behaves alike.
  setVariables({ CUDA_VISIBLE_DEVICES: '' });
  const torch = await prepareTorch({ cuda: true });
  expect(torch).toMatchObject({ version: '2.11.0+cu130', graphs: { binding: expect.any(String) } });
  const { binding } = torch.graphs as { binding: string };

  const group = await prepareGroup(torch, {});

  for (const addon of [binding, group]) {
    // Node supplies its own API when it loads an addon. Everything else must come from a linked library.
    const report = execFileSync('ldd', ['-r', addon], { encoding: 'utf8' });
    expect(report.match(/undefined symbol: (?!napi_|node_api_)\S+/g)).toBeNull();
    expect(report).toMatch(/libtorch_cuda\.so => \//);
    expect(report).toMatch(/libc10_cuda\.so => \//);
  }

  for (const library of torch.libraries) require(torch.binding).loadLibrary(library);
  const graphs = require(binding);
  expect(Object.keys(graphs)).toEqual([
    'useSideStream',
    'captureBegin',
    'captureEnd',
    'replay',
    'freeGraphs',
    'emptyCache',
  ]);
  expect(() => graphs.captureEnd()).toThrow('no capture is under way');
  expect(() => graphs.replay(1)).toThrow('freed or never captured');
  graphs.freeGraphs();
  graphs.emptyCache();

  // A group of one gets as far as NCCL's own constructor, which looks for a GPU.
  require(group);
  setVariables({ GLOO_SOCKET_IFNAME: 'lo' });
  const join = require(torch.binding).findOp('group::join', '');
  expect(() => join('127.0.0.1', 0, true, false, '', 0, 1, true, 5000, 5000)).toThrow(
    /ProcessGroupNCCL .* no GPUs found/,
  );
}, 300_000);
