import { test } from 'vitest';
import { findInstalledTorch } from '../../src/backend/torch/setup/locate.js';
import { packageFile } from '../../src/base/paths.js';
import { setVariables } from '../support/machine.js';
import { expectBindingsToLoad } from './cuda-build.js';

test('the bindings compile, link and load with an installed PyTorch for CUDA 13', async () => {
  setVariables({ PATH: `${packageFile('.cache/python/bin')}:${process.env.PATH}` });
  await expectBindingsToLoad((await findInstalledTorch())!, 13);
}, 600_000);
