import type { Command } from 'commander';

export function addIndexStudy(study: Command): void {
  study.command('index');
}
