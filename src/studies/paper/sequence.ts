import type { CrashPeriod } from '../crash/crash.js';
import type { ModelOptions } from '../regress/fit.js';
import type { PaperDesign } from './design.js';

export const MEASURES = ['crash', 'ncskew', 'duvol'];

/** One table of the sequence. */
export interface PaperStep {
  /** Of its files. */
  name: string;
  section: 'Main results' | 'Timing' | 'Instruments' | 'Channels';
  caption: string;
  period: CrashPeriod;
  models: (Pick<ModelOptions, 'subsample'> & { formula: string })[];
  /** Whether the news is of the outcome's own period, so that it may only report the returns. */
  isSamePeriod?: boolean;
  /** What the data lacks for it, if anything. */
  lacks?: string;
}

export const channelName = (place: number): string => `channel-${place + 1}`;

/** The paper's regressions, in its order. */
export function sequenceFor({ controls, instruments, moderators, rating }: PaperDesign): PaperStep[] {
  const EFFECTS = 'firm + period';
  /** The user's controls are yearly, so a quarter takes those of four quarters before. */
  const controlled = (measure: string, terms: string[], yearInPeriods = 1): string => {
    const lagged = [
      ...['100 * ret', 'sigma', measure].map((name) => `l(${name})`),
      ...controls.map((name) => `l(${name}, ${yearInPeriods})`),
    ];
    return `${measure} ~ ${[...terms, ...lagged].join(' + ')} | ${EFFECTS}`;
  };
  const each = (...forms: ((measure: string) => string)[]): PaperStep['models'] =>
    MEASURES.flatMap((measure) => forms.map((form) => ({ formula: form(measure) })));
  const on = (...terms: string[]): PaperStep['models'] => each((measure) => controlled(measure, terms));
  const yearly = (
    section: PaperStep['section'],
    name: string,
    caption: string,
    models: PaperStep['models'],
  ): PaperStep => ({
    section,
    name,
    caption,
    period: 'year',
    models,
  });
  const others = instruments.map((group) => `l(loo(index, ${group}^period))`).join(' + ');

  return [
    yearly(
      'Main results',
      'baseline',
      "Crash risk on the year before's news sentiment",
      each(
        (measure) => `${measure} ~ l(index) | ${EFFECTS}`,
        (measure) => controlled(measure, ['l(index)']),
      ),
    ),
    yearly('Main results', 'equal-weights', 'With days weighted equally', on('l(equal)')),
    yearly(
      'Main results',
      'positive-negative',
      'Positive and negative news apart',
      on('l(positive)', 'l(negative)'),
    ),
    {
      ...yearly('Timing', 'same-year', "On the same year's sentiment", on('index')),
      isSamePeriod: true,
    },
    {
      section: 'Timing',
      name: 'quarters',
      caption: 'By quarter, with lags of up to three',
      period: 'quarter',
      models: each(
        ...['1', '1:3'].map((lags) => (measure: string) => controlled(measure, [`l(index, ${lags})`], 4)),
      ),
    },
    {
      ...yearly(
        'Instruments',
        'instruments',
        "Two-stage least squares, with the other firms' mean index as the instrument",
        each((measure) => `${controlled(measure, [])} | l(index) ~ ${others}`),
      ),
      lacks: instruments.length === 0 ? 'a column of industries or provinces' : undefined,
    },
    ...moderators.map((moderator, place) =>
      yearly(
        'Channels',
        channelName(place),
        `Below the 30% and above the 70% quantile of the year before's ${moderator}`,
        on('l(index)').flatMap((model) =>
          (['low', 'high'] as const).map((side) => ({
            ...model,
            subsample: { moderator: `l(${moderator})`, side },
          })),
        ),
      ),
    ),
    {
      ...yearly(
        'Channels',
        'ratings',
        "The interaction with analysts' standardised ratings",
        on('l(index) * l(scale(rating))'),
      ),
      lacks: rating ? undefined : "analysts' ratings",
    },
  ];
}
