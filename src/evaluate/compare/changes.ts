import { groupBy } from '../../base/group-by.js';
import { perText, textKey } from '../../data/text/same-text.js';
import { bootstrap, difference, macroF1s, means, type Statistics } from '../../stats/bootstrap.js';
import { intervalOver } from '../../stats/interval.js';

/** A row that both models answered. The three labels are spelt alike. */
export interface PairedRow {
  text: string;
  entity?: string;
  label: string;
  baseline: string;
  candidate: string;
}

/** One score of both models on the same rows. */
export interface Change {
  count: number;
  baseline: number;
  candidate: number;
  /** The candidate's less the baseline's. */
  difference: number;
  /** The difference's 95% interval, over the choice of texts. */
  low: number;
  high: number;
}

const SIDES = ['baseline', 'candidate'] as const;

/** `statistics` gives the baseline's score and the candidate's. The intervals of a `family` hold together. */
function changeIn(rows: PairedRow[], statistics: Statistics, family: number): Change {
  const [baseline, candidate] = bootstrap(perText(rows, textKey), statistics);
  const { estimate, low, high } = intervalOver([difference(candidate!, baseline!)], family);
  return {
    count: rows.length,
    baseline: baseline!.observed,
    candidate: candidate!.observed,
    difference: estimate,
    low,
    high,
  };
}

export function macroF1Change(labels: string[], rows: PairedRow[], family = 1): Change {
  const classes = (role: 'label' | 'baseline' | 'candidate'): number[] =>
    rows.map((row) => labels.indexOf(row[role]));
  return changeIn(rows, macroF1s(classes('label'), labels.length, SIDES.map(classes)), family);
}

export function accuracyChange(rows: PairedRow[], family = 1): Change {
  return changeIn(
    rows,
    means(SIDES.map((side) => rows.map((row) => Number(row[side] === row.label)))),
    family,
  );
}

/** The F1 of each label that some row has. `count` is the number of those rows. */
export function labelChanges(labels: string[], all: PairedRow[]): Record<string, Change> {
  const counts = groupBy(all, ({ label }) => label);
  const present = labels.filter((label) => counts.has(label));
  function changeOf(label: string): Change {
    // Other rows say nothing of this label, and would make a rare one's interval look narrow.
    const rows = all.filter((row) => [row.label, row.baseline, row.candidate].includes(label));
    const terms = means(
      SIDES.flatMap((side) => [
        rows.map((row) => 2 * Number(row.label === label && row[side] === label)),
        rows.map((row) => Number(row.label === label) + Number(row[side] === label)),
      ]),
    );
    const f1s: Statistics = (weights) => {
      const values = terms(weights);
      return [0, 2].map((at) => values[at]! / (values[at + 1]! || 1));
    };
    return { ...changeIn(rows, f1s, present.length), count: counts.get(label)!.length };
  }
  return Object.fromEntries(present.map((label) => [label, changeOf(label)]));
}

/** The rows of texts whose entities have different labels. */
export function conflictingRows(rows: PairedRow[]): PairedRow[] {
  const byText = groupBy(rows, ({ text }) => text);
  return [...byText.values()].filter((own) => own.some(({ label }) => label !== own[0]!.label)).flat();
}
