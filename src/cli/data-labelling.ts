import type { Command } from 'commander';
import { counted } from '../base/counted.js';
import { notify } from '../events.js';
import type { Review, ReviewOptions } from '../labelling/review.js';
import type { SelectOptions } from '../labelling/select.js';
import { printable } from '../report/text.js';
import {
  collect,
  type CommonFlags,
  parseAssignments,
  type ScoringFlags,
  scoringOptions,
  wholeNumber,
  withScoringFlags,
} from './options.js';
import { finishProgress, showEvent } from './progress.js';
import { withModelFlags } from './train.js';

type ReviewFlags = CommonFlags & Omit<ReviewOptions, 'set'> & { top?: number };
type SelectFlags = ScoringFlags & Pick<SelectOptions, 'data' | 'count' | 'exclude' | 'out' | 'overwrite'>;

const SHOWN_CHARACTERS = 300;

function formatReview({ rows, disputed }: Review, { top = 20, out }: ReviewFlags): string {
  const blocks = rows
    .slice(0, top)
    .map(({ place, entity, text, label, labelProbability, suggestion, probabilities }) => {
      const rival =
        suggestion === label ? '' : `, but likelier ${suggestion} (${probabilities[suggestion]!.toFixed(2)})`;
      const verdict = `${place}: ${entity ?? 'the text'} is labelled ${label} (${labelProbability.toFixed(2)})${rival}`;
      const shown = text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
      return `${printable(verdict)}\n  ${printable(shown)}\n`;
    });
  const rest = out === undefined ? '--out writes them all, in order' : `All are in ${out}, in order`;
  return `${blocks.join('')}\nThe model disputes ${disputed} of ${counted(rows.length, 'label')}. ${rest}.`;
}

export function addReviewCommand(parent: Command): void {
  const command = parent
    .command('review')
    .description('rank the rows whose labels are likeliest wrong')
    .argument('<file>', 'labelled rows, - for standard input, or a public set: finentity, sentfin')
    .option('--config <file>', 'a YAML file, or a config that ships, to train the models with')
    .option(
      '--folds <count>',
      'how many models to train, each without a part of the texts; by default 5',
      wholeNumber,
    )
    .option('--top <count>', 'how many rows to print; by default 20', wholeNumber)
    .option('--out <file>', 'write every row there, as JSON Lines, .csv or .tsv')
    .option('--overwrite', 'replace that file');
  withModelFlags(command).action(async (data: string, flags: ReviewFlags) => {
    const { reviewData } = await import('../labelling/review.js');
    const set = await parseAssignments(flags.set);
    const review = await reviewData({ ...flags, data, set, onEvent: showEvent });
    finishProgress();
    console.log(flags.json ? JSON.stringify(review) : formatReview(review, flags));
  });
}

export function addSelectCommand(parent: Command): void {
  const command = parent
    .command('select')
    .description('pick the unlabelled rows most worth labelling, as tasks for Label Studio')
    .requiredOption('--data <file>', 'the rows to pick from; - for standard input')
    .requiredOption('--count <number>', 'how many rows to pick, each of another text', wholeNumber)
    .option(
      '--exclude <file>',
      'pick no text of this file, such as a test set or earlier tasks; repeatable',
      collect,
    )
    .option('--find-entities', 'let the model find the entities of rows that name none')
    .option('--out <file>', 'write the tasks there instead of to standard output')
    .option('--overwrite', 'replace that file');
  withScoringFlags(command).action(async (model: string, flags: SelectFlags) => {
    const { selectData, tasksJson } = await import('../labelling/select.js');
    const scoring = await scoringOptions('data select', flags);
    const selection = await selectData({ ...flags, ...scoring, model, onEvent: showEvent });
    finishProgress();
    if (flags.json) return console.log(JSON.stringify(selection));
    const { tasks, candidates, form } = selection;
    const advice = `Picked ${tasks.length} of ${counted(candidates, 'text')}. Import them into a Label Studio project with this labelling configuration:\n\n${form}`;
    if (flags.out !== undefined) return console.log(`${flags.out}: ${advice}`);
    process.stdout.write(tasksJson(tasks));
    notify(showEvent, advice);
  });
}
