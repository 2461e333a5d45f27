import { groupBy } from '../../base/group-by.js';
import { amount, type AxisEncoding, type Figure } from '../../report/figure.js';
import { COLOURS } from '../../report/theme.js';
import { isScored, type ToneResult, type Trend } from './results.js';
import { shownCategories, titled } from './tables.js';

/** As many as the palette has colours. */
const MOST_SECTORS = 8;
const SIGN_COLOURS = new Map<string, string>([
  ['negative', COLOURS.vermilion],
  ['positive', COLOURS.blue],
]);
/** Without green, which reads as good news. */
const OTHER_COLOURS = [
  COLOURS.orange,
  COLOURS.purple,
  COLOURS.sky,
  COLOURS.grey,
  COLOURS.black,
  '#8c510a',
  '#5e3c99',
  '#1f3b73',
];

interface Series {
  label: string;
  category: string;
  colour: string;
  /** Null for all sectors. */
  sector: string | null;
}

export const shareAxis = (title: string): AxisEncoding => ({
  ...amount('share', title),
  axis: { format: '.1%' },
});

/** For each year in order, the number of its stretch of line. A stretch ends where most of the firms change. */
function stretchesOf(trends: Trend[], { documents }: ToneResult, sector: string | null): number[] {
  const own = documents.filter(isScored).filter((document) => sector === null || document.sector === sector);
  const byYear = groupBy(own, ({ date }) => Number(date?.slice(0, 4)));
  const firms = trends.map(({ year }) => new Set(byYear.get(year!)!.map(({ firm }) => firm)));
  let stretch = 0;
  return firms.map((now, at) => {
    const before = firms[at - 1] ?? now;
    const shared = [...now].filter((firm) => before.has(firm)).length;
    return 2 * shared > Math.max(now.size, before.size) ? stretch : ++stretch;
  });
}

function yearlyFigure(name: string, caption: string, tone: ToneResult, all: Series[]): Figure[] {
  const values = all.flatMap(({ label, category, sector }) => {
    const trends = tone.trends.filter((trend) => trend.year !== null && trend.sector === sector);
    const stretches = stretchesOf(trends, tone, sector);
    return trends.map(({ year, proportional }, at) => ({
      year,
      label,
      share: proportional[category],
      stretch: stretches[at]!,
    }));
  });
  if (new Set(values.map(({ year }) => year)).size < 2) return [];
  const spec: Figure['spec'] = {
    data: { values },
    mark: { type: 'line', point: true },
    encoding: {
      x: { ...amount('year', 'Year'), scale: { zero: false }, axis: { format: 'd', tickMinStep: 1 } },
      y: shareAxis('Mean share of words'),
      detail: { field: 'stretch' },
      color: {
        field: 'label',
        type: 'nominal',
        title: null,
        scale: { domain: all.map(({ label }) => label), range: all.map(({ colour }) => colour) },
        legend: { orient: 'right', direction: 'vertical' },
      },
    },
  };
  const isBroken = values.some(({ stretch }) => stretch > 0);
  return [
    {
      name,
      caption:
        caption + (isBroken ? ' A line joins two years only if most of their firms are the same.' : ''),
      spec,
    },
  ];
}

export function trendFigures(tone: ToneResult, lead: string): Figure[] {
  const spare = [...OTHER_COLOURS];
  const categories = shownCategories(tone).map((category) => ({
    label: titled(category),
    category,
    colour: SIGN_COLOURS.get(category) ?? spare.shift()!,
    sector: null,
  }));
  const sectors = tone.trends
    .filter(({ year }) => year === null)
    .sort((a, b) => b.documents - a.documents)
    .slice(0, MOST_SECTORS)
    .map(({ sector }, at) => ({ label: sector!, category: lead, colour: OTHER_COLOURS[at]!, sector }));
  return [
    ...yearlyFigure('by-year', 'Tone by year.', tone, categories),
    ...yearlyFigure('by-sector', `The ${lead} share in the largest sectors.`, tone, sectors),
  ];
}
