import type { Command } from 'commander';

export function addVerifyCommand(parent: Command): void {
  parent.command('verify').description('check a bundle');
}
