import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { expect } from 'vitest';
import { CUDA_BUILDS } from '../../src/backend/torch/setup/builds.js';
import { cudaTargets } from '../../src/backend/torch/setup/locate.js';
import { prepareGroup, prepareTorch } from '../../src/backend/torch/setup/setup.js';
import { scratchFolder, setVariables } from '../support/machine.js';

const require = createRequire(import.meta.url);

/**
 * Compiles, links and loads the bindings with a CUDA build of PyTorch, which needs no GPU. A process can load only
 * one libtorch, so each build has a test file of its own.
 */
export async function expectBindingsToLoad(folder: string, cudaMajor: number): Promise<void> {
  const build = CUDA_BUILDS.find(({ cuda }) => cuda.major === cudaMajor)!;
  expect(cudaTargets(folder)).toEqual(build.cuda.targets);
  setVariables({ BERT_DCA_TORCH: folder, BERT_DCA_CACHE: scratchFolder() });
  // Before CUDA starts, so that a host with a GPU behaves alike.
  setVariables({ CUDA_VISIBLE_DEVICES: '' });
  const torch = await prepareTorch({ cuda: true, cudaMajor });
  expect(torch).toMatchObject({
    version: expect.stringContaining(`${build.version}+cu${cudaMajor}`),
    graphs: { binding: expect.any(String) },
  });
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
  expect(() => require(torch.binding).initCuda()).toThrow(/no NVIDIA driver|No CUDA GPUs/);
  const graphs = require(binding);
  expect(Object.keys(graphs)).toEqual([
    'useSideStream',
    'captureBegin',
    'captureEnd',
    'replay',
    'freeGraphs',
    'emptyCache',
    'peakMemory',
    'profile',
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
}
