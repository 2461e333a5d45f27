import { expect, test } from 'vitest';
import { rendezvousOf } from '../../src/backend/torch/distributed/rendezvous.js';

const TORCHRUN = { TORCHELASTIC_USE_AGENT_STORE: 'True', LOCAL_WORLD_SIZE: '4' };

test.each([
  ['torchrun on one machine', TORCHRUN, 'node1', true],
  [
    'torchrun on the first of two',
    { ...TORCHRUN, LOCAL_WORLD_SIZE: '2', MASTER_ADDR: 'localhost' },
    'localhost',
    false,
  ],
  ['srun on one machine', { SLURM_STEP_NUM_NODES: '1', SLURM_STEP_NUM_TASKS: '4' }, '127.0.0.1', true],
  ['srun on two', { SLURM_STEP_NUM_NODES: '2', SLURM_STEP_NUM_TASKS: '4' }, 'node1', false],
  ['an srun for each of two', { SLURM_STEP_NUM_NODES: '1', SLURM_STEP_NUM_TASKS: '2' }, 'node1', false],
  ['a start by hand', { MASTER_ADDR: 'localhost' }, '127.0.0.1', true],
])('where four ranks meet under %s', (_, env, host, oneMachine) => {
  expect(rendezvousOf(4, { MASTER_ADDR: 'node1', MASTER_PORT: '29500', ...env })).toMatchObject({
    host,
    oneMachine,
  });
});
