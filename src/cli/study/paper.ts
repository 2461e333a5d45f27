import type { Command } from 'commander';
import type { PaperOptions } from '../../studies/paper/paper.js';
import { jsonOption, withRuntimeFlags } from '../options.js';
import { showEvent } from '../progress.js';
import { keepMemorySteady } from '../steady-memory.js';
import { offerToResume } from '../stop.js';
import { type Flags, showResult } from './show.js';

async function run(config: string, flags: Flags<PaperOptions>): Promise<void> {
  const { studyPaper } = await import('../../studies/paper/paper.js');
  keepMemorySteady();
  offerToResume(flags.out);
  const result = await studyPaper({ ...flags, config, onEvent: showEvent });
  const { findingsTable } = await import('../../studies/paper/findings.js');
  const { signsTable } = await import('../../studies/paper/signs.js');
  await showResult(result, flags, {
    blocks: () => [findingsTable(result.tables), signsTable(result.tables, 'models') ?? []].flat(),
  });
}

export function addPaperStudy(study: Command): void {
  const command = study
    .command('paper')
    .description("run the paper's whole sequence of tables, from news and prices to one report")
    .argument('<config>', 'a YAML file that names the data')
    .requiredOption('--out <folder>', 'for the report; a stopped job goes on when run again')
    .option('--overwrite', 'replace a finished report; its scores are used again where they still hold')
    .addOption(jsonOption());
  withRuntimeFlags(command).action(run);
}
