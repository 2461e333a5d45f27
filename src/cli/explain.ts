import { extname } from 'node:path';
import type { Command } from 'commander';
import { cannotWrite } from '../errors.js';
import { notify } from '../events.js';
import type { PictureFormat } from '../report/render-explanation.js';
import { checkpointOption, collect, jsonOption, type ScoringFlags, withRuntimeFlags } from './options.js';
import { showEvent } from './progress.js';

interface ExplainFlags extends ScoringFlags {
  text: string;
  entity?: string[];
  out?: string;
  overwrite?: boolean;
}

const FORMATS: Record<string, PictureFormat> = {
  '.png': 'png',
  '.svg': 'svg',
  '.html': 'html',
  '.htm': 'html',
};

export function addExplainCommand(program: Command): void {
  const command = program
    .command('explain')
    .description("show a prediction, and both channels' attention over the words")
    .argument('<model>', 'a run folder or an exported bundle')
    .requiredOption('--text <text>', 'the text to explain')
    .option('--entity <name...>', 'the entities of that text', collect)
    .option('--out <file>', 'also draw it in a .png, .svg or .html file')
    .option('--overwrite', 'replace that file')
    .addOption(jsonOption())
    .addOption(checkpointOption());
  withRuntimeFlags(command).action(async (model: string, flags: ExplainFlags) => {
    const { entity: entities, out } = flags;
    const { requireWritable, writeOutFile } = await import('../io/out-file.js');
    const format = FORMATS[extname(out ?? '').toLowerCase()];
    if (out !== undefined) {
      if (!format) throw cannotWrite(out, 'its name must end in .png, .svg or .html');
      requireWritable(out, { overwrite: flags.overwrite });
    }
    const [{ explain }, { explanationText }, { renderExplanation }] = await Promise.all([
      import('../infer/explain/explain.js'),
      import('../report/attention-text.js'),
      import('../report/render-explanation.js'),
    ]);
    const explanation = await explain({ ...flags, model, entities, onEvent: showEvent });
    if (out && format) {
      writeOutFile(out, [await renderExplanation(explanation, format)]);
      notify(showEvent, `Wrote ${out}`);
    }
    const { stdout } = process;
    const terminal = { columns: stdout.columns || undefined, colour: stdout.isTTY && stdout.hasColors(256) };
    console.log(flags.json ? JSON.stringify(explanation) : explanationText(explanation, terminal));
  });
}
