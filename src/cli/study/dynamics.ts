import type { Command } from 'commander';

export function addDynamicsStudy(study: Command): void {
  study.command('dynamics');
}
