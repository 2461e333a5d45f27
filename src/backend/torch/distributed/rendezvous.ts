import { InputError } from '../../../errors.js';

/** Where ranks find each other, and how long they wait for each other. */
export interface Rendezvous {
  host: string;
  port: number;
  /** torchrun keeps the store of addresses itself. Otherwise rank 0 does. */
  launcherHosts: boolean;
  /** Then no rank need listen beyond the loopback interface. */
  oneMachine: boolean;
  /** Tells this start from earlier ones, whose addresses are still in torchrun's store. */
  attempt: string;
  /** How long a rank may give no sign of life. */
  silenceSeconds: number;
}

function isOnOneMachine(count: number, env: NodeJS.ProcessEnv): boolean {
  // First, since the first of several machines may be told to find itself at localhost.
  if (env.LOCAL_WORLD_SIZE) return Number(env.LOCAL_WORLD_SIZE) === count;
  if (env.SLURM_STEP_NUM_NODES === '1' && Number(env.SLURM_STEP_NUM_TASKS) === count) return true;
  return ['localhost', '127.0.0.1', '::1'].includes(env.MASTER_ADDR!);
}

export function rendezvousOf(count: number, env: NodeJS.ProcessEnv = process.env): Rendezvous {
  const { MASTER_ADDR: host, MASTER_PORT: portText } = env;
  if (!host || !portText) {
    throw new InputError(
      `This is one of ${count} ranks, but ${host ? 'MASTER_PORT' : 'MASTER_ADDR'} is not set. Before srun, run:\n` +
        '  export MASTER_ADDR=$(scontrol show hostnames | head -n 1) MASTER_PORT=29500\n' +
        'For a separate run in each task, set RANK=0 WORLD_SIZE=1 instead.',
    );
  }
  const port = Number(portText);
  if (!Number.isInteger(port) || port < 1 || port > 65535)
    throw new InputError(`MASTER_PORT is "${portText}". Set it to a free port, from 1 to 65535.`);
  const silenceSeconds = Number(env.BERT_DCA_SILENCE_SECONDS || 60);
  if (!(silenceSeconds >= 1 && silenceSeconds <= 86_400)) {
    throw new InputError(
      `BERT_DCA_SILENCE_SECONDS is "${env.BERT_DCA_SILENCE_SECONDS}". Set it to a number from 1 to 86400.`,
    );
  }
  const launcherHosts = env.TORCHELASTIC_USE_AGENT_STORE === 'True';
  const oneMachine = isOnOneMachine(count, env);
  return {
    host: oneMachine && !launcherHosts ? '127.0.0.1' : host,
    port,
    launcherHosts,
    oneMachine,
    attempt: env.TORCHELASTIC_RESTART_COUNT ?? '0',
    silenceSeconds,
  };
}
