import { InputError } from '../../errors.js';
import { type Groups, groupSizes, isNested } from '../../stats/groups.js';
import { FEWEST_PERIODS } from '../../stats/jackknife.js';
import { gather } from '../../stats/vectors.js';
import type { Frame } from './frame.js';
import type { Sample } from './sample.js';
import type { Variable } from './variable.js';

/** What the jackknife cuts the rows into halves by. */
export interface Timeline {
  firms: Groups;
  periods: Float64Array;
}

export function requireTimeline(frame: Frame): void {
  if (frame.has('firm') && frame.has('period')) return;
  throw new InputError(
    '--jackknife needs columns of firms and periods. Name them with --column firm=NAME --column period=NAME.',
  );
}

/** Keeps the firms that have rows enough for two halves. */
export function keepHalvable({ panel }: Frame, sample: Sample, effects: Variable[][]): Timeline {
  const firm = panel.firm!;
  for (const key of [firm, panel.period!]) sample.require(key);
  const isByFirm = (groups: Groups, firms: Groups): boolean =>
    groups.count === firms.count && isNested(groups, firms);
  if (!effects.some((factors) => isByFirm(sample.groups(factors), sample.groups([firm]))))
    throw new InputError(
      '--jackknife corrects a model with firm effects. Add them, as in "y ~ l(x) | firm + period".',
    );

  for (let before = Infinity; sample.rows.length < before;) {
    before = sample.rows.length;
    const firms = sample.groups([firm]);
    const sizes = groupSizes(firms);
    sample.drop(
      (_, at) =>
        sizes[firms.codes[at]!]! < FEWEST_PERIODS &&
        `of a firm with under ${FEWEST_PERIODS} periods for the jackknife`,
    );
    sample.dropSingletons(effects);
  }
  return { firms: sample.groups([firm]), periods: gather(panel.steps, sample.rows) };
}
