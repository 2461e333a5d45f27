import type { Command } from 'commander';

export function addBacktestStudy(study: Command): void {
  study.command('backtest');
}
