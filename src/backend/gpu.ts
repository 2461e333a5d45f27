import { launchedRank } from '../cluster/ranks.js';
import { tryProgram } from '../io/subprocess.js';
import { hasNvidiaCard } from './pci.js';

export interface Gpu {
  name: string;
  /** 9 for an H100, 8.6 for an A10. */
  computeCapability: number;
  driver: string;
  /** Its UUID, or its MIG slice's. */
  id: string;
}

interface NoGpu {
  /** What is lacking, and the fix. */
  missing: string;
  /** Whether the machine has a GPU all the same. */
  present: boolean;
}

/**
 * This process's GPU, or why it has none. It is the first that CUDA may use, and the ranks on a machine take one
 * each in turn. So a rank that is shown only one takes that.
 */
export async function findGpu(): Promise<Gpu | NoGpu> {
  const { outcome, stdout, tail } = await tryProgram([
    'nvidia-smi',
    '--query-gpu=index,uuid,compute_cap,driver_version,name',
    '--format=csv,noheader',
  ]);
  if (outcome === 'missing') {
    return {
      missing:
        'No NVIDIA driver was found: nvidia-smi is not on the PATH. Install driver 525 or later, or start the container with --gpus all.',
      present: hasNvidiaCard(),
    };
  }
  if (outcome === 'failed' && !/no devices/i.test(tail)) {
    return {
      missing: `The NVIDIA driver does not answer. Install driver 525 or later and reboot. nvidia-smi says: ${tail.trim()}`,
      // Cloud images have nvidia-smi even on machines with no GPU, and there it says this.
      present: !/couldn't communicate/i.test(tail) || hasNvidiaCard(),
    };
  }
  const rows = stdout.split('\n').map((line) => line.split(', '));
  const gpus = rows.filter((fields) => fields.length >= 5);
  if (gpus.length === 0) {
    return {
      missing:
        'The NVIDIA driver finds no GPU. Attach one, ask the scheduler for one, or start the container with --gpus all.',
      present: hasNvidiaCard(),
    };
  }

  const visible = process.env.CUDA_VISIBLE_DEVICES;
  const offered = visible?.split(',') ?? gpus.map(([index]) => index!);
  const wanted = offered[launchedRank().local % offered.length]!.trim();
  // This query doesn't list MIG slices, so the first card stands for the one that holds the slice.
  const chosen = wanted.startsWith('MIG-')
    ? gpus[0]
    : gpus.find(([index, uuid]) => (wanted.startsWith('GPU-') ? uuid?.startsWith(wanted) : index === wanted));
  if (!chosen) {
    const indices = gpus.map(([index]) => index).join(', ');
    return {
      missing: `CUDA_VISIBLE_DEVICES="${visible}" leaves this process no GPU. Unset it, or set it to one of: ${indices}.`,
      present: true,
    };
  }
  const [, uuid = '', capability, driver = '', ...name] = chosen;
  const id = wanted.startsWith('MIG-') ? wanted : uuid;
  return { name: name.join(', '), computeCapability: Number(capability), driver, id };
}

/** Under a launcher, hides the other ranks' GPUs from this process and its children. Call it before CUDA starts. */
export function keepOnly({ id }: Gpu): void {
  const { count, local } = launchedRank();
  if (count > 1 || local > 0) process.env.CUDA_VISIBLE_DEVICES = id;
}
