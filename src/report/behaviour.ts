import { type Accuracies, CHECKS } from '../evaluate/behaviour.js';
import { type Field, type Table, type TableCell, tabulate } from './tables.js';

const TITLES = Object.entries({ all: 'All checks', ...CHECKS }) as [keyof Accuracies, string][];

/** A row for each model, and a column for each check that any was given. */
export function behaviourTable(
  models: { name: TableCell; macroF1: number; behaviour: Accuracies }[],
  part: string,
): Table {
  const given = TITLES.filter(([check]) => models.some(({ behaviour }) => check in behaviour));
  return {
    name: 'behaviour',
    caption: `Accuracy on the behaviour checks, beside macro-F1 on the ${part} rows`,
    ...tabulate(models, [
      ['Model', ({ name }) => name],
      [{ header: 'Macro-F1', digits: 3 }, ({ macroF1 }) => macroF1],
      ...given.map(([check, header]): Field<(typeof models)[number]> => [
        { header, digits: 3 },
        ({ behaviour }) => behaviour[check],
      ]),
    ]),
    notes: [
      'The checks are plain sentences, model-written and model-labelled, that no model trains on. ' +
        'With a few dozen entities each, they show faults and do not measure accuracy on real text.',
    ],
  };
}
