import type { Command } from 'commander';

export function addContextsStudy(study: Command): void {
  study.command('contexts');
}
