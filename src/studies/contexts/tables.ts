import { type Table, type TableCell, tabulate } from '../../report/tables.js';
import { mean } from '../../stats/summary.js';
import { SIDES } from '../choices.js';
import { regressionTable } from '../regress/tables.js';
import type { Effects, Yield } from './effects.js';
import type { MergedEffect } from './merging.js';
import type { ContextSummary } from './results.js';
import { FOLDS } from './selection.js';
import { shareLabel } from './shares.js';

/** The most central clause, shown up to its 80th character. */
function labelOf([clause]: string[]): TableCell {
  return clause === undefined ? null : { value: clause, text: clause.replace(/^(.{80}).{2,}/u, '$1…') };
}

export function contextsTable(contexts: ContextSummary[]): Table {
  return {
    name: 'contexts',
    caption: 'Contexts',
    ...tabulate(contexts, [
      ['Context', ({ context }) => context],
      ['Clauses', ({ clauses }) => clauses],
      [{ header: 'Negative', percent: true }, ({ negative, clauses }) => negative / clauses],
      [{ header: 'Positive', percent: true }, ({ positive, clauses }) => positive / clauses],
      [{ header: 'Most central clause', prose: true }, ({ central }) => labelOf(central)],
    ]),
  };
}

export function centralTable(contexts: ContextSummary[]): Table {
  const rows = contexts.flatMap(({ context, central }) => central.map((clause) => [context, clause]));
  return {
    name: 'central',
    caption: 'The clauses nearest to each centre',
    columns: [{ header: 'Context' }, { header: 'Clause', prose: true }],
    rows,
    groupStarts: [...rows.keys()].filter((at) => at > 0 && rows[at]![0] !== rows[at - 1]![0]),
  };
}

export function lassoTable({ lasso }: Effects, contexts: ContextSummary[]): Table {
  const rows = Object.entries(lasso.coefficients).map(([name, coefficient]) => {
    const { central } = contexts[Number(name.split('_')[1]) - 1]!;
    return [{ value: name, text: shareLabel(name) }, coefficient, labelOf(central)];
  });
  return {
    name: 'lasso',
    caption: `The LASSO selects ${rows.length} of ${2 * contexts.length} shares`,
    columns: [{ header: 'Share' }, { header: 'Coefficient' }, { header: 'Most central clause', prose: true }],
    rows,
    notes: [`Penalty ${lasso.penalty.toPrecision(3)}, by ${FOLDS}-fold cross-validation.`],
  };
}

/** It stands under the stars, as the table is often read and copied without the checks. */
function caveatOf({ real, random }: Effects['assignment']): string {
  const asGood = random.filter(({ heldOutR2 }) => heldOutR2 >= real.heldOutR2).length;
  return (
    `The shares were chosen for their fit, so their stars overstate the evidence. Their held-out partial R² is ${real.heldOutR2.toFixed(3)}` +
    (random.length > 0 ? `, and ${asGood} of ${random.length} random assignments do as well.` : '.')
  );
}

export function effectsTable({ documentLevel, lasso, postLasso, doubleLasso, assignment }: Effects): Table {
  const models = Object.entries({
    Document: documentLevel,
    'Post-LASSO': postLasso,
    'Double LASSO': doubleLasso,
  });
  const fitted = models.flatMap(([header, fit]) => (fit ? { header, fit } : []));
  const selected = Object.keys(lasso.coefficients);
  const table = regressionTable(
    fitted.map(({ fit }) => fit),
    {
      caption: `${documentLevel.outcome} on the shares of negative and positive clauses`,
      headers: fitted.map(({ header }) => header),
      terms: [...new Set([...SIDES, ...selected, ...Object.keys(documentLevel.coefficients)])],
    },
  );
  const count = (of: object): number => Object.keys(of).length;
  const lacking = models.flatMap(([header, fit]) => (fit ? [] : header)).join(' or ');
  const notes = [
    doubleLasso &&
      `The double LASSO also holds ${count(doubleLasso.coefficients) - count(postLasso!.coefficients)} other shares fixed.`,
    postLasso && caveatOf(assignment),
    lacking &&
      `No ${lacking} model: ${selected.length > 0 ? 'too few documents for so many shares' : 'no share was selected'}.`,
  ];
  return {
    ...table,
    notes: [...(table.notes ?? []), ...notes.filter((note): note is string => Boolean(note))],
  };
}

export function assignmentTable({ assignment: { real, random } }: Effects): Table {
  const row = (label: string, name: keyof Yield, digits: number): Table['rows'][number] => [
    label,
    { value: real[name], digits },
    { value: mean(random.map((draw) => draw[name])), digits: digits || 1 },
    random.filter((draw) => draw[name] >= real[name]).length,
  ];
  return {
    name: 'random',
    caption: `Clauses assigned to contexts at random, ${random.length} times`,
    columns: ['', 'Real contexts', 'Random, mean', 'Draws with as much'].map((header) => ({ header })),
    rows: [
      row('Shares selected', 'selected', 0),
      row('Above zero at 5%', 'above', 0),
      row('Below zero at 5%', 'below', 0),
      row('Held-out partial R²', 'heldOutR2', 3),
    ],
  };
}

export function mergingTable(merged: MergedEffect[]): Table {
  return {
    name: 'merging',
    caption: 'The coefficient as random contexts are merged',
    ...tabulate(merged, [
      ['Share', ({ side }) => side],
      ['Contexts', ({ contexts }) => contexts],
      ['10%', ({ low }) => low],
      ['Median', ({ median }) => median],
      ['90%', ({ high }) => high],
      [{ header: 'Above zero', percent: true }, ({ above }) => above],
    ]),
  };
}
