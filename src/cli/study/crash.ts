import type { Command } from 'commander';

export function addCrashStudy(study: Command): void {
  study.command('crash');
}
