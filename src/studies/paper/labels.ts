import { type Labels, wordsOf } from '../regress/labels.js';
import { parseExpression } from '../regress/syntax.js';
import type { PaperDesign } from './design.js';

const USUAL_LABELS: Labels = {
  firm: 'Firm',
  crash: 'CRASH',
  ncskew: 'NCSKEW',
  duvol: 'DUVOL',
  index: 'Sentiment',
  positive: 'Good news',
  negative: 'Bad news',
  equal: 'Sentiment, equal weights',
  equal_positive: 'Good news, equal weights',
  equal_negative: 'Bad news, equal weights',
  count: 'News items',
  ret: 'Mean return',
  '100 * ret': 'Mean return, %',
  sigma: 'Volatility',
  size: 'Size',
  leverage: 'Leverage',
  lev: 'Leverage',
  roa: 'Return on assets',
  insider_sales: 'Insider sales',
  kv: 'KV index',
  analyst_coverage: 'Analyst coverage',
  institutional_holdings: 'Institutional holdings',
  investor_sentiment: 'Investor sentiment',
  rating: 'Rating',
  'scale(rating)': 'Rating',
};

/** The study's own words, and then the config's. */
export function paperLabels({ instruments, labels }: PaperDesign): Labels {
  const peers = instruments.flatMap((group) =>
    ['index', 'equal'].map((index): [string, string] => [
      `loo(${index}, ${group}^period)`,
      `Others' sentiment, same ${wordsOf(parseExpression(group), labels)}`,
    ]),
  );
  return { ...USUAL_LABELS, ...Object.fromEntries(peers), ...labels };
}

export const paperWords = (term: string, design: PaperDesign): string =>
  wordsOf(parseExpression(term), paperLabels(design));
