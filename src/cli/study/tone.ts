import type { Command } from 'commander';

export function addToneStudy(study: Command): void {
  study.command('tone');
}
