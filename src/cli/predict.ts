import { accessSync, constants, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Command, Option } from 'commander';
import { InputError, messageOf } from '../errors.js';
import { jsonLines } from '../json-lines.js';
import type { Data } from '../run/reading.js';
import { collect, type ScoringFlags, scoringOptions, withScoringFlags } from './options.js';
import { showEvent } from './progress.js';

interface PredictFlags extends ScoringFlags {
  data?: string;
  text?: string;
  entity?: string[];
  out?: string;
  overwrite?: boolean;
}

function inputOf({ data, text, entity }: PredictFlags): Data {
  if (data !== undefined) return data;
  if (text === undefined) throw new InputError('Give either --data FILE, or --text with --entity.');
  return entity?.map((name) => ({ text, entity: name })) ?? [{ text }];
}

function cannotWrite(out: string, error: unknown): InputError {
  return new InputError(`Cannot write to ${out}: ${messageOf(error)}. Choose another --out.`);
}

/** Checked before scoring, which can take long. */
function requireWritable(out: string, { data, overwrite }: PredictFlags): void {
  try {
    if (out === '') throw new Error('the name is empty');
    accessSync(dirname(out), constants.W_OK);
    const [target, source] = [out, data].map((file) => file && statSync(file, { throwIfNoEntry: false }));
    if (target && !target.isFile()) throw new Error('it is not a plain file');
    if (target && source && target.ino === source.ino && target.dev === source.dev)
      throw new Error('it is the input');
    if (target && target.size > 0 && !overwrite) throw new Error('it exists, and --overwrite was not given');
  } catch (error) {
    throw cannotWrite(out, error);
  }
}

export function addPredictCommand(program: Command): void {
  const command = program
    .command('predict')
    .description('print a JSON line of predictions for each row')
    .addOption(new Option('--data <file>', 'rows to score').conflicts(['text', 'entity']))
    .option('--text <text>', 'one text to score')
    .option('--entity <name...>', 'the entities of that text', collect)
    .option('--out <file>', 'write the JSON lines there instead of to standard output')
    .option('--overwrite', 'replace that file');
  withScoringFlags(command).action(async (model: string, flags: PredictFlags) => {
    const data = inputOf(flags);
    if (flags.out !== undefined) requireWritable(flags.out, flags);
    const [{ predict }, { writeAtomically }] = await Promise.all([
      import('../infer/predict.js'),
      import('../files.js'),
    ]);
    const predictions = await predict({
      ...(await scoringOptions('predict', flags)),
      model,
      data,
      onEvent: showEvent,
    });
    const pieces = jsonLines(flags.json ? [{ predictions }] : predictions);
    if (flags.out === undefined) for (const piece of pieces) process.stdout.write(piece);
    else {
      try {
        writeAtomically(flags.out, pieces);
      } catch (error) {
        throw cannotWrite(flags.out, error);
      }
    }
    const errors = predictions.flatMap(({ error }) => error ?? []);
    if (errors.length > 0) {
      throw new InputError(
        `${flags.data ?? '--text'}, ${errors[0]}. ${errors.length} of ${predictions.length} rows could not be scored; ` +
          'each has an "error" field in the output.',
      );
    }
  });
}
