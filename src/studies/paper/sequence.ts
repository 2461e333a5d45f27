import type { CrashPeriod } from '../crash/crash.js';
import type { PaperDesign } from './design.js';
import { paperWords } from './labels.js';

export const MEASURES = ['crash', 'ncskew', 'duvol'];

/** The columns of the index, by what counts the same in it: each item, or each day with news. */
export const INDICES = {
  items: { index: 'index', positive: 'positive', negative: 'negative' },
  days: { index: 'equal', positive: 'equal_positive', negative: 'equal_negative' },
} as const;

/** One table of the sequence. */
export interface PaperStep {
  /** Of its files. */
  name: string;
  section: 'Main results' | 'Good and bad news' | 'Timing' | 'Instruments' | 'Channels';
  caption: string;
  period: CrashPeriod;
  weights: keyof typeof INDICES;
  formulas: string[];
  /** Each formula is fitted on its low and on its high rows. */
  moderator?: string;
  /** Where good and bad news are each fitted alone: when the news was, in words. */
  timing?: string;
  /** Whether the news is of the outcome's own period, so that it may only report the returns. */
  isSamePeriod?: boolean;
  /** What the data lacks for it, if anything. */
  lacks?: string;
}

export const channelName = (place: number): string => `channel-${place + 1}`;

/** Of the same table with days weighted equally. */
export const equalName = (name: string): string => (name === 'baseline' ? 'equal-weights' : `${name}-equal`);

const EFFECTS = 'firm + period';

const TIMINGS: [name: string, period: CrashPeriod, lag: number, timing: string][] = [
  ['signs', 'year', 1, 'the year before'],
  ['signs-same-year', 'year', 0, 'the same year'],
  ['signs-same-quarter', 'quarter', 0, 'the same quarter'],
  ['signs-quarter-1', 'quarter', 1, 'the quarter before'],
  ['signs-quarter-2', 'quarter', 2, 'two quarters before'],
  ['signs-quarter-3', 'quarter', 3, 'three quarters before'],
];

type Draft = Omit<PaperStep, 'period' | 'weights'> & Partial<PaperStep>;

function stepsFor(design: PaperDesign, weights: PaperStep['weights']): PaperStep[] {
  const { controls, instruments, moderators, rating } = design;
  const { index, positive, negative } = INDICES[weights];
  /** The user's controls are yearly, so a quarter takes those of four quarters before. */
  const controlled = (measure: string, news: string[], period: CrashPeriod = 'year'): string => {
    const lagged = [
      ...['100 * ret', 'sigma', measure].map((name) => `l(${name})`),
      ...controls.map((name) => `l(${name}, ${period === 'year' ? 1 : 4})`),
    ];
    return `${measure} ~ ${[...news, ...lagged].join(' + ')} | ${EFFECTS}`;
  };
  /** A model for each measure and each of these kinds of news. */
  const on = (kinds: string[], period?: CrashPeriod): string[] =>
    MEASURES.flatMap((measure) => kinds.map((news) => controlled(measure, [news], period)));
  const others = instruments.map((group) => `l(loo(${index}, ${group}^period))`).join(' + ');

  const drafts: Draft[] = [
    {
      section: 'Main results',
      name: 'baseline',
      caption: "Crash risk on the year before's news sentiment",
      formulas: MEASURES.flatMap((measure) => [
        ...(weights === 'items' ? [`${measure} ~ l(${index}) | ${EFFECTS}`] : []),
        controlled(measure, [`l(${index})`]),
      ]),
    },
    {
      section: 'Main results',
      name: 'positive-negative',
      caption: 'Good and bad news in one model',
      formulas: on([`l(${positive}) + l(${negative})`]),
    },
    {
      // The index is good news less bad, so this is the model above, and bad news gets the sum of its two coefficients.
      section: 'Main results',
      name: 'asymmetry',
      caption: 'Whether bad news raises risk more than good news lowers it',
      formulas: on([`l(${index}) + l(${negative})`]),
    },
    ...TIMINGS.map(([name, period, lag, timing]): Draft => ({
      section: 'Good and bad news',
      name,
      caption: `Good and bad news of ${timing}, each alone`,
      period,
      formulas: on([`l(${positive}, ${lag})`, `l(${negative}, ${lag})`], period),
      timing,
      isSamePeriod: lag === 0,
    })),
    {
      section: 'Timing',
      name: 'same-year',
      caption: "On the same year's sentiment",
      formulas: on([index]),
      isSamePeriod: true,
    },
    {
      section: 'Timing',
      name: 'quarters',
      caption: 'By quarter, with lags of up to three',
      period: 'quarter',
      formulas: on([`l(${index}, 1)`, `l(${index}, 1:3)`], 'quarter'),
    },
    {
      section: 'Instruments',
      name: 'instruments',
      caption: "Two-stage least squares, with the other firms' mean sentiment as the instrument",
      formulas: MEASURES.map((measure) => `${controlled(measure, [])} | l(${index}) ~ ${others}`),
      lacks: instruments.length === 0 ? 'a column of industries or provinces' : undefined,
    },
    ...moderators.map((moderator, place): Draft => ({
      section: 'Channels',
      name: channelName(place),
      caption: `${paperWords(moderator, design)} of the year before: below its 30% and above its 70% quantile`,
      formulas: on([`l(${index})`]),
      moderator: `l(${moderator})`,
    })),
    {
      section: 'Channels',
      name: 'ratings',
      caption: "The interaction with analysts' standardised ratings",
      formulas: on([`l(${index}) * l(scale(rating))`]),
      lacks: rating ? undefined : "analysts' ratings",
    },
  ];
  return drafts.map((draft) => ({
    period: 'year',
    weights,
    ...draft,
    ...(weights === 'days' && {
      name: equalName(draft.name),
      caption: `${draft.caption} (days weighted equally)`,
    }),
  }));
}

/** The paper's regressions, and then the same with days weighted equally. */
export const sequenceFor = (design: PaperDesign): PaperStep[] => [
  ...stepsFor(design, 'items'),
  ...stepsFor(design, 'days'),
];
