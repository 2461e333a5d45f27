import { type Command, Option } from 'commander';
import type { SetupOptions } from '../checks/setup.js';
import { collect, deviceOption } from './options.js';
import { showEvent } from './progress.js';

export function addSetupCommand(program: Command): void {
  program
    .command('setup')
    .description('do first-use set-up now, for an image or a host that will be offline')
    .addOption(deviceOption())
    .addOption(
      new Option('--cuda <version>', 'set up this CUDA, for hosts unlike this one').choices(['12', '13']),
    )
    .option('--encoder <name>', 'download this encoder too; repeatable', collect)
    .option('--ranks', 'also build what train needs under torchrun or srun')
    .option('--json', 'print the result as one JSON object')
    .action(
      async (
        flags: Pick<SetupOptions, 'device' | 'ranks'> & {
          cuda?: '12' | '13';
          encoder?: string[];
          json?: boolean;
        },
      ) => {
        const { setup } = await import('../checks/setup.js');
        const result = await setup({
          device: flags.device,
          cuda: flags.cuda && (Number(flags.cuda) as SetupOptions['cuda']),
          ranks: flags.ranks,
          encoders: flags.encoder,
          onEvent: showEvent,
        });
        const { version, cuda, folder } = result.torch;
        const ready = [
          `libtorch ${version} for ${cuda ? 'CUDA' : 'the CPU'}: ${folder}`,
          `ONNX Runtime: ${result.onnxRuntime}`,
          ...Object.entries(result.encoders).map(([name, place]) => `${name}: ${place}`),
        ];
        console.log(flags.json ? JSON.stringify(result) : ready.join('\n'));
      },
    );
}
