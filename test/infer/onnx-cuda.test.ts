import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { SetupError } from '../../src/errors.js';
import type { ProgressEvent } from '../../src/events.js';
import { OnnxEngine } from '../../src/infer/engines/onnx-engine.js';
import { prepareOnnxRuntime } from '../../src/infer/engines/onnx-runtime.js';
import { fakeProgram, scratchFolder, setVariables, writeFiles } from '../support/machine.js';

const GRAPH = packageFile('test/fixtures/bundle-format-1/model.onnx');
const PROVIDER = 'bin/napi-v6/linux/x64/libonnxruntime_providers_cuda.so';
const hasRealProvider = existsSync(join(dirname(await prepareOnnxRuntime()), '..', PROVIDER));

test('an int8 graph takes the CPU with a notice, and auto takes it with none', async () => {
  const events: ProgressEvent[] = [];
  const onEvent = (event: ProgressEvent) => events.push(event);
  expect((await OnnxEngine.open(GRAPH, 'fp32', { device: 'auto', onEvent })).runtime.device).toBe('cpu');
  expect((await OnnxEngine.open(GRAPH, 'int8', { device: 'cuda', onEvent })).runtime.device).toBe('cpu');
  expect(events).toEqual([{ type: 'notice', message: expect.stringMatching(/int8 bundle runs on the CPU/) }]);
});

describe.runIf(!hasRealProvider && process.arch === 'x64')('--device cuda, with a mock provider', () => {
  let root: string;
  const open = () => OnnxEngine.open(GRAPH, 'fp32', { device: 'cuda' });
  const fakeDriver = (driver: string) =>
    fakeProgram(join(root, 'bin'), 'nvidia-smi', `echo '0, GPU-a, 9.0, ${driver}, H100'`);

  function sharedLibrary(path: string, ...flags: string[]): string {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    execFileSync('c++', [
      '-shared',
      '-Wl,--no-as-needed',
      ...flags,
      '-x',
      'c++',
      '/dev/null',
      '-o',
      join(root, path),
    ]);
    return join(root, path);
  }

  /** Stands in for the package. Its session says whether the libraries were loaded before it, and fails. */
  const PACKAGE = {
    'package.json': '{"main":"dist/index.js"}',
    'dist/index.js': `exports.InferenceSession = { async create(file, { executionProviders }) {
      const loaded = require('fs').readFileSync('/proc/self/maps', 'utf8').match(/libcu\\w+/g);
      throw new Error(\`\${executionProviders} with \${[...new Set(loaded)].sort()}, TF32 \${process.env.NVIDIA_TF32_OVERRIDE}\`);
    } };`,
    'script/install.js': `if (process.env.ONNXRUNTIME_NODE_INSTALL !== 'true') process.exit();
      if (process.env.GLOBAL_AGENT_HTTP_PROXY) throw new Error('refused by ' + process.env.GLOBAL_AGENT_HTTP_PROXY);
      require('fs').cpSync(__dirname + '/provider.so', __dirname + '/../${PROVIDER}');`,
  };

  beforeEach(() => {
    root = scratchFolder();
    const mock = 'npm/node_modules/onnxruntime-node';
    writeFiles(join(root, mock), PACKAGE);
    writeFiles(join(root, 'site/torch'), {
      'version.py': "__version__ = '2.11.0'\ncuda = '13.0'\n",
      'include/ATen/Context.h': '',
      'lib/libtorch_cpu.so': '',
      'lib/libtorch_cuda.so': '',
    });
    const cublas = sharedLibrary('site/nvidia/cu13/lib/libcublas.so.13', '-Wl,-soname,libcublas.so.13');
    sharedLibrary('site/nvidia/cudnn/lib/libcudnn.so.9');
    sharedLibrary('site/nvidia/cu13/lib/libcusolver.so.12');
    sharedLibrary(`${mock}/script/provider.so`, cublas);
    mkdirSync(join(root, 'bin'));
    fakeProgram(join(root, 'bin'), 'npm', `cp -r ${root}/npm "$3"`);
    fakeProgram(join(root, 'bin'), 'python3', `echo ${root}/site/torch`);
    fakeDriver('580.65.06');
    setVariables({ PATH: `${root}/bin:${process.env.PATH}`, BERT_DCA_CACHE: join(root, 'cache') });
    const unset = ['BERT_DCA_TORCH', 'CUDA_VISIBLE_DEVICES', 'NVIDIA_TF32_OVERRIDE', 'LD_LIBRARY_PATH'];
    for (const name of [...unset, 'http_proxy', 'https_proxy', 'HTTP_PROXY', 'HTTPS_PROXY'])
      setVariables({ [name]: undefined });
  });

  test("fetches it, loads PyTorch's cuBLAS and cuDNN, turns TF32 off, and reports its failure", async () => {
    setVariables({ ONNXRUNTIME_NODE_INSTALL: 'skip' });
    await expect(open()).rejects.toThrow(SetupError);
    await expect(open()).rejects.toThrow(
      /cannot use CUDA\. cuda with libcublas,libcudnn, TF32 0\n.*--device cpu/,
    );
    expect(await prepareOnnxRuntime()).toMatch(/-cuda\/node_modules/);
  });

  test('says how to get the libraries when PyTorch is for another CUDA', async () => {
    const facts = readFileSync(join(root, 'site/torch/version.py'), 'utf8');
    writeFiles(root, { 'site/torch/version.py': facts.replace('13.0', '12.8') });
    await expect(open()).rejects.toThrow(/needs libcublas\.so\.13\. Run `bert-dca setup --cuda 13`/);
  });

  test('names the driver that it needs', async () => {
    fakeDriver('550.54.15');
    await expect(open()).rejects.toThrow(/provider needs NVIDIA driver 580 or later.*550\.54\.15/);
  });

  test('fetches nothing without a GPU', async () => {
    setVariables({ CUDA_VISIBLE_DEVICES: '' });
    await expect(open()).rejects.toThrow(/cannot use CUDA.*leaves this process no GPU/);
    expect(existsSync(join(root, 'cache'))).toBe(false);
  });

  test('gives the proxy to the download, and keeps nothing if that fails', async () => {
    setVariables({ HTTPS_PROXY: 'me:secret@127.0.0.1:1' });
    await expect(open()).rejects.toThrow(/could not be fetched.*refused by http:\/\/127\.0\.0\.1:1/s);
    expect(readdirSync(join(root, 'cache'))).toEqual([]);
  });
});
