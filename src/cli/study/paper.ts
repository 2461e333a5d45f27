import type { Command } from 'commander';
import type { PaperOptions } from '../../studies/paper/paper.js';
import { withRuntimeFlags } from '../options.js';
import { finishProgress, showEvent } from '../progress.js';
import { keepMemorySteady } from '../steady-memory.js';
import { beforeStopping } from '../stop.js';

export function addPaperStudy(study: Command): void {
  const command = study
    .command('paper')
    .description("run the paper's whole sequence of tables, from news and prices to one report")
    .argument('<config>', 'a YAML file that names the data')
    .requiredOption('--out <folder>', 'for the report; a stopped job goes on when run again')
    .option('--overwrite', 'replace a finished report; its scores are used again where they still hold')
    .option('--json', 'print the result as one JSON object');
  withRuntimeFlags(command).action(async (config: string, flags: PaperOptions & { json?: boolean }) => {
    const [{ studyPaper }, { findingsTable }, { tableText }] = await Promise.all([
      import('../../studies/paper/paper.js'),
      import('../../studies/paper/findings.js'),
      import('../../report/table-formats.js'),
    ]);
    keepMemorySteady();
    beforeStopping(() => console.error(`Stopped. Run the same command to go on with ${flags.out}.`));
    const result = await studyPaper({ ...flags, config, onEvent: showEvent });
    finishProgress();
    console.log(
      flags.json
        ? JSON.stringify(result)
        : `${tableText(findingsTable(result.tables))}\n\nWrote ${result.report}.`,
    );
  });
}
