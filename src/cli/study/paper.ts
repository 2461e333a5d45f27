import type { Command } from 'commander';

export function addPaperStudy(study: Command): void {
  study.command('paper');
}
