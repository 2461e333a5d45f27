import { accessSync, constants, statSync } from 'node:fs';
import { dirname, extname } from 'node:path';
import { type Command, Option } from 'commander';
import { InputError, messageOf } from '../errors.js';
import type { PictureFormat } from '../report/render-explanation.js';
import { collect, type ScoringFlags, withRuntimeFlags } from './options.js';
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

function writingTo<Result>(out: string, write: () => Result): Result {
  try {
    return write();
  } catch (error) {
    throw new InputError(`Cannot write to ${out}: ${messageOf(error)}. Choose another --out.`);
  }
}

function formatOf(out: string, overwrite?: boolean): PictureFormat {
  const format = FORMATS[extname(out).toLowerCase()];
  if (!format) throw new Error('its name must end in .png, .svg or .html');
  accessSync(dirname(out), constants.W_OK);
  if (statSync(out, { throwIfNoEntry: false })?.size && !overwrite)
    throw new Error('it exists, and --overwrite was not given');
  return format;
}

export function addExplainCommand(program: Command): void {
  const command = program
    .command('explain')
    .description("show a prediction, and both channels' attention over the words")
    .argument('<model>', 'a run folder or an exported bundle')
    .requiredOption('--text <text>', 'the text to explain')
    .option('--entity <name...>', 'the entities of that text', collect)
    .option('--out <file>', 'also draw it in a .png, .svg or .html file')
    .option('--overwrite', 'replace that file')
    .option('--json', 'print the result as one JSON object')
    .addOption(
      new Option('--checkpoint <name>', 'the weights to use; best by default').choices(['best', 'last']),
    );
  withRuntimeFlags(command).action(async (model: string, flags: ExplainFlags) => {
    const { entity: entities, out } = flags;
    const picture =
      out === undefined ? undefined : { out, format: writingTo(out, () => formatOf(out, flags.overwrite)) };
    const [{ explain }, { explanationText }, { renderExplanation }, { writeAtomically }] = await Promise.all([
      import('../infer/explain.js'),
      import('../report/attention-text.js'),
      import('../report/render-explanation.js'),
      import('../files.js'),
    ]);
    const explanation = await explain({ ...flags, model, entities, onEvent: showEvent });
    if (picture) {
      const bytes = await renderExplanation(explanation, picture.format);
      writingTo(picture.out, () => writeAtomically(picture.out, [bytes]));
      showEvent({ type: 'notice', message: `Wrote ${picture.out}` });
    }
    const { stdout } = process;
    const terminal = { columns: stdout.columns || undefined, colour: stdout.isTTY && stdout.hasColors(256) };
    console.log(flags.json ? JSON.stringify(explanation) : explanationText(explanation, terminal));
  });
}
