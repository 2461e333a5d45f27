import type { Command } from 'commander';

export function addExplainCommand(parent: Command): void {
  parent.command('explain').description("show a model's attention");
}
