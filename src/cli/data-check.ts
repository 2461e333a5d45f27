import type { Command } from 'commander';

export function addCheckCommand(parent: Command): void {
  parent.command('check').description('report on a labelled file');
}
