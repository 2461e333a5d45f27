import { counted } from '../base/counted.js';
import { streamDataset } from '../data/rows/dataset.js';
import type { Dataset } from '../data/rows/example.js';
import { NoteCount } from '../data/rows/notes.js';
import { amongSeveral } from '../data/rows/several-files.js';
import { knownBy, perText, textHash } from '../data/text/same-text.js';
import { InputError } from '../errors.js';
import { notify } from '../events.js';
import { likeliest } from '../infer/engines/engine.js';
import type { Model } from '../infer/model.js';
import { withModel } from '../infer/options.js';
import { type InputChunk, scoreChunks } from '../infer/predict/chunks.js';
import { inputChunks, type PredictOptions } from '../infer/predict/predict.js';
import { requireWritable, writeOutFile } from '../io/out-file.js';
import { formFor, type LabellingTask, taskOf } from './label-studio-tasks.js';
import { type Candidate, pickVaried } from './varied.js';

export interface SelectOptions extends PredictOptions {
  /** How many rows to pick. No two share a text. */
  count: number;
  /** Files whose texts are not to be picked, such as a test set or earlier tasks. */
  exclude?: string[];
  /** A file for the tasks, as JSON. */
  out?: string;
  overwrite?: boolean;
}

export interface Selection {
  /** For Label Studio to import, the most useful first. */
  tasks: LabellingTask[];
  /** The labelling configuration, as XML, for their project. */
  form: string;
  /** The different texts that there were to pick from. */
  candidates: number;
  /** Rows left out: those of texts that the model has seen or that are excluded, and those that cannot be scored. */
  setAside: { seen: number; unusable: number };
}

interface ScoredRow extends Candidate {
  example: Dataset['examples'][number];
  probability: number;
}

async function knownTexts({ parts: { seen, task } }: Model, options: SelectOptions): Promise<string[]> {
  const { exclude = [], onEvent } = options;
  if (!('texts' in seen) && exclude.length === 0)
    notify(onEvent, 'A bundle cannot tell which texts it has seen. Name its training files with --exclude');
  const hashes = 'texts' in seen ? [seen.texts] : [];
  const reading = {
    columns: options.columns,
    labelled: false,
    wholeText: true,
    trainedColumns: task.columns,
  };
  for (const file of exclude) {
    for await (const { examples } of streamDataset(file, amongSeveral(reading)))
      hashes.push(perText(examples, textHash));
  }
  return hashes.flat();
}

async function selectWith(model: Model, options: SelectOptions): Promise<Selection> {
  const { labels } = model;
  const { count, onEvent } = options;
  const isKnown = knownBy(await knownTexts(model, options));
  const unusable = new NoteCount();
  let [file, seen] = ['', 0];

  async function* unseen(): AsyncGenerator<InputChunk> {
    for await (const chunk of inputChunks(model, options)) {
      const known = perText(chunk.examples, isKnown);
      const examples = chunk.examples.filter((_, row) => !known[row]);
      seen += chunk.examples.length - examples.length;
      yield { ...chunk, examples };
    }
  }

  // The most doubtful row of each text and its copies.
  const byText = new Map<string, ScoredRow>();
  for await (const { chunk, targets, scores } of scoreChunks(model, unseen(), options)) {
    file = chunk.file;
    unusable.add(file, chunk.unusable);
    const examples = targets.map(({ example }) => example);
    perText(examples, textHash).forEach((hash, row) => {
      const [example, { probabilities }] = [examples[row]!, scores[row]!];
      const [probability, next] = probabilities.toSorted((a, b) => b - a) as [number, number];
      const margin = probability - next;
      if (margin >= (byText.get(hash)?.margin ?? Infinity)) return;
      const suggestion = labels[likeliest(probabilities)]!;
      byText.set(hash, { example, text: example.text, suggestion, probability, margin });
    });
  }
  unusable.report('set aside', options);
  if (byText.size === 0) {
    const cause = seen > 0 ? 'the model has seen every text, or it is excluded' : 'no row can be scored';
    throw new InputError(`${file}: nothing is left to pick, as ${cause}. Give other texts.`);
  }
  if (seen > 0) notify(onEvent, `${file}: set aside ${counted(seen, 'row')} of seen or excluded texts`);
  if (byText.size < count) notify(onEvent, `${file} has only ${counted(byText.size, 'new text')} to pick`);
  return {
    tasks: pickVaried([...byText.values()], count).map(({ example, suggestion, probability }) =>
      taskOf(example, suggestion, probability),
    ),
    form: formFor(labels, model.parts.task.wholeText),
    candidates: byText.size,
    setAside: { seen, unusable: unusable.count },
  };
}

/** A JSON list with a task on each line. */
export function tasksJson(tasks: LabellingTask[]): string {
  return `[\n${tasks.map((task) => JSON.stringify(task)).join(',\n')}\n]\n`;
}

/** Picks the unlabelled rows that a model would learn most from: those it doubts, with varied labels and wording. */
export async function selectData(options: SelectOptions): Promise<Selection> {
  const { model, data, aliases, exclude = [], count, out, overwrite } = options;
  if (!Number.isInteger(count) || count < 1) throw new InputError('--count must be a whole number from 1.');
  if (out !== undefined) requireWritable(out, { inputs: [data, aliases, ...exclude], overwrite });
  const selection = await withModel(model, options, (loaded) => selectWith(loaded, options));
  if (out !== undefined) writeOutFile(out, tasksJson(selection.tasks));
  return selection;
}
