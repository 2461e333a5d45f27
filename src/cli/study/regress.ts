import type { Command } from 'commander';

export function addRegressStudy(study: Command): void {
  study.command('regress');
}
