import { quoted } from '../../base/lists.js';
import { isSentiment } from '../rows/labels.js';
import type { Mark, MarkVerdict } from '../text/marks.js';

/** What one control of the labelling form says of a span or, without offsets, of the whole task. */
export interface Answer extends Pick<Mark, 'entity' | 'start' | 'end'> {
  control: string;
  labels: unknown[];
  /** The labels are of some of the task's spans, and the export does not say which. */
  unplaced?: boolean;
  /** The offsets count a page's text, without its markup. */
  isInHtml?: boolean;
}

/** What marks the control that gives the label, the surest sign first: a form may also ask for ORG or PERSON. */
export const LABEL_SIGNS: ((answer: Answer) => boolean)[] = [
  ({ labels, start }) => start !== undefined && labels.some(isSentiment),
  ({ labels }) => labels.some(isSentiment),
  ({ control }) => /sentiment|polarity/i.test(control),
  () => true,
];

/** The verdict of one annotator on one target. `controls` are those that give labels anywhere in the file. */
export function verdictOf(answers: Answer[], controls: string[]): MarkVerdict {
  const likely = answers.filter(({ control, unplaced }) => controls.includes(control) && !unplaced);
  // Spans may be shared out among controls, but two for a whole task are rivals even where one is unanswered.
  const rivals = likely.some(({ start }) => start === undefined)
    ? controls
    : [...new Set(likely.map(({ control }) => control))];
  if (rivals.length > 1) {
    const choices = rivals.map(quoted).join(' or ');
    return { setAside: `the label could be ${choices}: choose with --set data.columns.label=NAME` };
  }
  const given = [...new Set(likely.flatMap(({ labels }) => labels))];
  const labels = given.some(isSentiment) ? given.filter(isSentiment) : given;
  if (labels.length === 1) return { label: labels[0] };
  return {
    setAside:
      labels.length > 1 ? `it has the labels ${quoted(labels)}` : 'the export gives it no label of its own',
  };
}
