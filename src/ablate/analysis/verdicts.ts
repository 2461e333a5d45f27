import { formatNumber } from '../../report/tables.js';
import type { SeedInterval } from '../../stats/interval.js';
import type { Labeller } from '../labels.js';

/** An arm's macro-F1 less its control's. */
export interface Comparison extends SeedInterval {
  arm: string;
  control: string;
  /** Those that both have. */
  seeds: number;
  /** The same difference on validation rows. */
  validation: number;
}

export interface QuestionVerdict {
  /** `worse`: the chosen arm loses to its control, but the other comparisons do not all rule out a gain. */
  answer: 'yes' | 'no' | 'worse' | 'cannot tell' | 'not tested';
  /** The answer and its grounds, in plain words. */
  verdict: string;
}

/** "No" means that a gain in macro-F1 this large is ruled out. */
const GAIN_THAT_MATTERS = 0.01;
/** With fewer, resamples of the texts say little about other texts. */
const LEAST_TEXTS = 30;

const points = (value: number, signed = true): string => formatNumber(100 * value, { digits: 2, signed });

function described({ arm, control, estimate, low, high }: Comparison, labelOf: Labeller): string {
  return `"${labelOf(arm)}" against "${labelOf(control)}" changes macro-F1 by ${points(estimate)} points (95% interval ${points(low)} to ${points(high)})`;
}

/** Whether its interval is more than a description of these very runs and texts. */
export function isTrusted({ seeds }: Comparison, texts: number): boolean {
  return seeds > 1 && texts >= LEAST_TEXTS;
}

interface Evidence {
  labelOf: Labeller;
  texts: number;
  /** Comparisons that were planned, but have no seed that both arms finished. */
  missing: number;
  /** Whether the chosen arm and its control give one label to every row, with every seed. */
  untrained: boolean;
}

/** Whether the arms gain on their controls. `chosen` is the one of `all` that validation picked. */
export function verdictOn(
  chosen: Comparison,
  all: Comparison[],
  { labelOf, texts, missing, untrained }: Evidence,
): QuestionVerdict {
  const finding = `${all.length > 1 ? `Of ${all.length} comparisons, validation chose this one: ` : ''}${described(chosen, labelOf)}.`;
  const say = (
    answer: QuestionVerdict['answer'],
    ...grounds: (string | false | undefined)[]
  ): QuestionVerdict => ({
    answer,
    verdict: [`${answer[0]!.toUpperCase()}${answer.slice(1)}.`, finding, ...grounds]
      .filter(Boolean)
      .join(' '),
  });
  if (untrained)
    return say(
      'cannot tell',
      'Both give every row the same label. Train longer, or at another learning rate.',
    );
  if (texts < LEAST_TEXTS)
    return say('cannot tell', `${texts} texts are too few: it takes at least ${LEAST_TEXTS}.`);
  if (chosen.seeds < 2) {
    return say(
      'cannot tell',
      chosen.high < 0 && 'It does worse with this seed.',
      chosen.low > 0 && 'It does better with this seed.',
      'With one seed, the interval covers the choice of texts alone, and nothing can be concluded about other seeds. Run 5 seeds.',
    );
  }
  if (chosen.low > 0) return say('yes');

  const scope = all.length > 1 ? ' in every comparison' : '';
  // What the other comparisons leave open casts no doubt on this one.
  const open = chosen.high < 0 ? 'worse' : 'cannot tell';
  const gainer = all.find((other) => other.seeds > 1 && other.low > 0);
  if (gainer) return say(open, `But ${described(gainer, labelOf)}. Confirm that on new texts.`);
  if (all.some(({ seeds }) => seeds < 2)) return say(open, 'Some comparisons have only one seed so far.');
  if (missing > 0)
    return say(
      open,
      `Failed or unfinished cells leave out ${missing} of ${all.length + missing} comparisons.`,
    );
  const most = Math.max(...all.map(({ high }) => high));
  if (most < 0) return say('no', `It does worse${scope}.`);
  const ruledOut = `A gain of more than ${points(most, false)} points is ruled out${scope}`;
  if (most < GAIN_THAT_MATTERS) return say('no', `${ruledOut}.`);
  const widest = all.find(({ high }) => high === most)!;
  const whose = widest === chosen ? '' : ` for "${labelOf(widest.arm)}"`;
  return say(
    open,
    most < 1 ? `${ruledOut}, but a smaller one is not${whose}.` : `No gain can be ruled out${whose}.`,
    `More ${widest.limitedBySeeds ? 'seeds' : 'texts'} would narrow that.`,
  );
}
