import type { Command } from 'commander';
import { jsonOption } from './options.js';
import { showEvent } from './progress.js';

export function addVerifyCommand(program: Command): void {
  program
    .command('verify')
    .description("check a bundle's hashes and reference outputs on this machine")
    .argument('<bundle>', 'a folder that export made, or hf:NAME@REVISION')
    .addOption(jsonOption())
    .action(async (bundle: string, { json }: { json?: boolean }) => {
      const { verify } = await import('../export/verify.js');
      const result = await verify({ bundle, onEvent: showEvent });
      const { files, cases, largestDifference } = result;
      const summary = `${bundle} is sound: ${files.length} files match their hashes, and ${cases} reference cases match to ${largestDifference.toExponential(0)}`;
      console.log(json ? JSON.stringify(result) : summary);
    });
}
