import type { Command } from 'commander';
import { jsonOption } from './options.js';
import { finishProgress, showEvent } from './progress.js';

export function addPublishCommand(program: Command): void {
  program
    .command('publish')
    .description(
      'verify a bundle and upload it to the Hugging Face hub in one commit, with the token in HF_TOKEN',
    )
    .argument('<bundle>', 'a folder that export made')
    .requiredOption('--repo <name>', 'OWNER/NAME on the hub; it is made if it does not exist')
    .option('--public', 'let anyone see it, if its recorded licences allow that; by default it is private')
    .addOption(jsonOption())
    .action(
      async (bundle: string, { json, ...flags }: { repo: string; public?: boolean; json?: boolean }) => {
        const { publish } = await import('../export/publish.js');
        const result = await publish({ bundle, ...flags, onEvent: showEvent });
        finishProgress();
        const summary = `Published ${result.public ? 'publicly' : 'privately'} at ${result.url}\nUse it as ${result.model}`;
        console.log(json ? JSON.stringify(result) : summary);
      },
    );
}
