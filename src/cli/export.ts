import type { Command } from 'commander';

export function addExportCommand(parent: Command): void {
  parent.command('export').description('write an ONNX bundle');
}
