import { groupBy } from '../../base/group-by.js';
import { correlation } from '../../stats/correlation.js';
import { quantileOf } from '../../stats/sorted.js';
import { mean } from '../../stats/summary.js';
import type { ByCategory, ReturnGroup, ScoredDocument, Trend } from './results.js';

const QUANTILES = 5;

export function correlationsOf(documents: ScoredDocument[], categories: string[]): ByCategory<number | null> {
  const weighed = documents.filter(({ words }) => words > 1);
  const of = (category: string): number | null => {
    const shares = weighed.map(({ proportional }) => proportional[category]!);
    const tones = weighed.map(({ tfidf }) => tfidf[category]!);
    return shares.length < 3 || new Set(shares).size === 1 ? null : correlation(shares, tones);
  };
  return Object.fromEntries(categories.map((category) => [category, of(category)]));
}

/** By year, by sector, and by both. A document that lacks either is left out where it is needed. */
export function trendsOf(documents: ScoredDocument[], categories: string[]): Trend[] {
  const trendsBy = (byYear: boolean, bySector: boolean): Trend[] => {
    const known = documents.filter(({ date, sector }) => (!byYear || date) && (!bySector || sector));
    const groups = groupBy(
      known,
      ({ date, sector }) => `${bySector ? sector : ''} ${byYear ? date!.slice(0, 4) : ''}`,
    );
    return [...groups.keys()].sort().map((key) => {
      const group = groups.get(key)!;
      const { date, sector, net } = group[0]!;
      const shareOf = (category: string): number =>
        mean(group.map(({ proportional }) => proportional[category]!));
      return {
        year: byYear ? Number(date!.slice(0, 4)) : null,
        sector: bySector ? sector! : null,
        documents: group.length,
        proportional: Object.fromEntries(categories.map((category) => [category, shareOf(category)])),
        net: net === null ? null : mean(group.map((document) => document.net!)),
      };
    });
  };
  return [...trendsBy(true, false), ...trendsBy(false, true), ...trendsBy(true, true)];
}

/** Documents of equal tone share a quintile, so that their order cannot matter, and some may be empty. */
export function returnGroups(documents: ScoredDocument[]): ReturnGroup[] {
  const ranked = documents
    .flatMap(({ proportional: { negative }, abnormalReturn: value }) =>
      negative === undefined || typeof value !== 'number' ? [] : { negative, value },
    )
    .sort((a, b) => a.negative - b.negative);
  if (ranked.length < QUANTILES) return [];
  let firstEqual = 0;
  const groups = groupBy(ranked.entries(), ([rank, { negative }]) => {
    if (negative !== ranked[firstEqual]!.negative) firstEqual = rank;
    return Math.floor((QUANTILES * firstEqual) / ranked.length) + 1;
  });
  return [...groups].map(([group, members]) => {
    const returns = Float64Array.from(members, ([, { value }]) => value).sort();
    return {
      group,
      documents: members.length,
      negative: mean(members.map(([, { negative }]) => negative)),
      meanReturn: mean(returns),
      medianReturn: quantileOf(returns, 0.5),
    };
  });
}
