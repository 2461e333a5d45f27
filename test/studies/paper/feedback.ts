// Firm-years of independent weekly returns, with news that only reports the week before.
import { randomNormal } from 'd3-random';
import { seededRandom } from '../../../src/base/random.js';
import { measuresOf } from '../../../src/studies/crash/measures.js';

const WEEKS = 52;

/** `effect` is planted in NCSKEW, on the year before's index. */
export function feedbackPanel(seed: number, { firms = 400, years = 6, effect = 0 } = {}) {
  const random = seededRandom('feedback', seed);
  const normal = randomNormal.source(random)();
  return Array.from({ length: firms }, (_, firm) => {
    const volatility = 0.02 + 0.03 * random();
    let [lastWeek, lastIndex] = [0, 0];
    return Array.from({ length: years }, (_, year) => {
      let [tones, items] = [0, 0];
      const returns = new Float64Array(WEEKS).map(() => {
        // Only a large move is news.
        if (Math.abs(lastWeek) > 1.5) [tones, items] = [tones + Math.sign(lastWeek), items + 1];
        lastWeek = normal();
        return volatility * lastWeek;
      });
      const centre = returns.reduce((total, one) => total + one) / WEEKS;
      const measures = measuresOf(returns.map((one) => Math.log1p(one - centre)));
      const ncskew = measures.ncskew + effect * lastIndex;
      lastIndex = tones / (items || 1);
      return { firm: `F${firm}`, period: 2011 + year, ...measures, ncskew, index: lastIndex };
    });
  }).flat();
}
