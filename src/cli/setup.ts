import type { Command } from 'commander';
import type { SetupOptions } from '../checks/setup.js';
import { choice, collect, deviceOption, jsonOption } from './options.js';
import { showEvent } from './progress.js';

type SetupFlags = Pick<SetupOptions, 'device' | 'ranks'> & {
  cuda?: '12' | '13';
  encoder?: string[];
  json?: boolean;
};

export function addSetupCommand(program: Command): void {
  program
    .command('setup')
    .description('do first-use set-up now, for an image or a host that will be offline')
    .addOption(deviceOption())
    .addOption(choice('--cuda <version>', 'set up this CUDA, for hosts unlike this one', ['12', '13']))
    .option('--encoder <name>', 'download this encoder too; repeatable', collect)
    .option('--ranks', 'also build what train needs under torchrun or srun')
    .addOption(jsonOption())
    .action(async (flags: SetupFlags) => {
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
    });
}
