import type { Command } from 'commander';

export function addLexiconCommand(parent: Command): void {
  parent.command('lexicon').description('work with dictionaries');
}
