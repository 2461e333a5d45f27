import { tryProgram } from '../subprocess.js';

export interface Gpu {
  name: string;
  /** 9 for an H100, 8.6 for an A10. */
  computeCapability: number;
  driver: string;
}

/** The first GPU that CUDA may use, or a sentence that names what is lacking and the fix. */
export async function findGpu(): Promise<Gpu | { missing: string }> {
  const { outcome, stdout, tail } = await tryProgram([
    'nvidia-smi',
    '--query-gpu=index,uuid,compute_cap,driver_version,name',
    '--format=csv,noheader',
  ]);
  if (outcome === 'missing') {
    return {
      missing:
        'No NVIDIA driver was found: nvidia-smi is not on the PATH. Install driver 580 or later, or start the container with --gpus all.',
    };
  }
  if (outcome === 'failed' && !/no devices/i.test(tail)) {
    return {
      missing: `The NVIDIA driver does not answer. Install driver 580 or later and reboot. nvidia-smi says: ${tail.trim()}`,
    };
  }
  const rows = stdout.split('\n').map((line) => line.split(', '));
  const gpus = rows.filter((fields) => fields.length >= 5);
  if (gpus.length === 0) {
    return { missing: 'The NVIDIA driver finds no GPU. Attach one, or start the container with --gpus all.' };
  }

  const visible = process.env.CUDA_VISIBLE_DEVICES;
  const wanted = visible?.split(',')[0]?.trim();
  // This query doesn't list MIG slices, so the first card stands for the one that holds the slice.
  const chosen =
    wanted === undefined || wanted.startsWith('MIG-')
      ? gpus[0]
      : gpus.find(([index, uuid]) =>
          wanted.startsWith('GPU-') ? uuid?.startsWith(wanted) : index === wanted,
        );
  if (!chosen) {
    const indices = gpus.map(([index]) => index).join(', ');
    return {
      missing: `CUDA_VISIBLE_DEVICES="${visible}" hides every GPU. Unset it, or set it to one of: ${indices}.`,
    };
  }
  const [, , capability, driver = '', ...name] = chosen;
  return { name: name.join(', '), computeCapability: Number(capability), driver };
}
