import { smoothedIdf } from '../../stats/idf.js';
import { sum } from '../../stats/summary.js';
import type { Counted } from './count.js';
import type { ByCategory, DictionaryTone, TopWord } from './results.js';
import type { Term } from './vocabulary.js';

/** Turns counts into tones. TF-IDF needs every document's counts first. */
export class Weigher {
  private readonly held: Int32Array;
  private readonly idf: Float64Array;
  /** Each term's count and TF-IDF tone, over the documents weighed so far. */
  private readonly totals: Record<'counts' | 'tones', Float64Array>;

  constructor(
    private readonly terms: Term[],
    private readonly categories: string[],
    corpus: Counted[],
  ) {
    this.held = new Int32Array(terms.length);
    for (const document of corpus)
      for (let at = 0; at < document.terms.length; at += 2) this.held[document.terms[at]!]!++;
    this.idf = Float64Array.from(this.held, (held) => smoothedIdf(held, corpus.length));
    this.totals = { counts: new Float64Array(terms.length), tones: new Float64Array(terms.length) };
  }

  weigh({ words, terms, negated }: Counted): DictionaryTone {
    let squares = 0;
    for (let at = 0; at < terms.length; at += 2) squares += (terms[at + 1]! * this.idf[terms[at]!]!) ** 2;
    const scale = words > 1 ? 1 / (Math.sqrt(squares) * Math.log(words)) : 0;
    const [counts, tones] = [this.each(() => 0), this.each(() => 0)];
    for (let at = 0; at < terms.length; at += 2) {
      const [id, count] = [terms[at]!, terms[at + 1]!];
      const tone = count * this.idf[id]! * scale;
      this.totals.counts[id]! += count;
      this.totals.tones[id]! += tone;
      for (const category of this.terms[id]!.categories) {
        counts[category]! += count;
        tones[category]! += tone;
      }
    }
    const { positive, negative } = counts;
    const isTwoSided = positive !== undefined && negative !== undefined;
    const gain = negated.negative - negated.positive;
    return {
      words,
      counts,
      proportional: this.each((category) => counts[category]! / words),
      tfidf: words > 1 ? tones : this.each(() => null),
      net: isTwoSided ? (positive - negative) / words : null,
      withNegation: isTwoSided
        ? {
            positive: (positive + gain) / words,
            negative: (negative - gain) / words,
            net: (positive - negative + 2 * gain) / words,
          }
        : null,
    };
  }

  /** Once every document has been weighed. */
  topWords(limit: number): ByCategory<TopWord[]> {
    const { counts, tones } = this.totals;
    const found = this.terms
      .filter(({ id, categories }) => counts[id]! > 0 && categories.length > 0)
      .sort((a, b) => counts[b.id]! - counts[a.id]! || (a.text < b.text ? -1 : 1));
    return this.each((category) => {
      const own = found.filter(({ categories }) => categories.includes(category));
      const [allCounts, allTones] = [counts, tones].map((totals) => sum(own.map(({ id }) => totals[id]!)));
      return own.slice(0, limit).map(({ id, text }) => ({
        word: text,
        count: counts[id]!,
        share: counts[id]! / allCounts!,
        tfidfShare: tones[id]! / (allTones || 1),
        documents: this.held[id]!,
      }));
    });
  }

  private each<Value>(valueOf: (category: string) => Value): ByCategory<Value> {
    return Object.fromEntries(this.categories.map((category) => [category, valueOf(category)]));
  }
}
