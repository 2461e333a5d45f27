import type { Command } from 'commander';

export function addAblateCommand(parent: Command): void {
  parent.command('ablate').description('compare settings over seeds');
}
