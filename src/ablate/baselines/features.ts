import type { TargetContext } from './context.js';
import { type PolarWord, signOf } from './polar-words.js';
import { sideBySide, type SparseMatrix } from './sparse.js';
import { fitTfidf, withBigrams } from './tfidf.js';

export interface PolarContext extends TargetContext {
  polarWords: PolarWord[];
}

/** The training rows' features, and those of the rows to score. */
export interface Features {
  train: SparseMatrix;
  scored: SparseMatrix;
}

/** Words from the target that count as near it. */
export const NEAR = 4;

const generalised = (word: string): string => (word < ':' && word >= '0' ? '0' : word);
const sideOf = (distance: number): string => (distance < 0 ? '<' : '>');

/** Each block of terms is weighed and scaled by itself, so that a long text does not drown the target's words. */
const WORD_BLOCKS: ((context: TargetContext) => string[])[] = [
  ({ words }) => withBigrams(words.map(generalised)),
  ({ words, distances, inClause }) =>
    words.flatMap((word, place) =>
      inClause[place] && distances[place] !== 0 ? sideOf(distances[place]!) + generalised(word) : [],
    ),
  ({ words, distances }) =>
    withBigrams(
      words
        .filter((_, place) => distances[place] !== 0 && Math.abs(distances[place]!) <= NEAR)
        .map(generalised),
    ),
];

function dictionaryTerms({ polarWords, distances, inClause }: PolarContext): string[] {
  const kindOf = ({ polarity, negated }: PolarWord): string => (negated ? `not ${polarity}` : polarity);
  const away = ({ place }: PolarWord): number => Math.abs(distances[place]!);
  const own = polarWords.filter(({ place }) => inClause[place]);
  const balance = (found: PolarWord[]): number =>
    Math.sign(found.reduce((total, word) => total + signOf(word), 0));
  const [nearest] = polarWords.toSorted((a, b) => away(a) - away(b));
  const next = own.find(({ place }) => distances[place]! > 0);
  return [
    `text balance ${balance(polarWords)}`,
    `clause balance ${balance(own)}`,
    `nearest ${nearest ? kindOf(nearest) : 'none'}`,
    `next ${next ? kindOf(next) : 'none'}`,
    ...polarWords.flatMap((word) => {
      const placed = sideOf(distances[word.place]!) + kindOf(word);
      return [
        `${inClause[word.place] ? 'clause' : 'elsewhere'} ${placed}`,
        `${away(word) <= NEAR ? 'near' : 'far'} ${placed}`,
      ];
    }),
  ];
}

/** TF-IDF features that know the target, without and with the dictionary. Only `train` shapes them. */
export function featuresOf(
  train: PolarContext[],
  scored: PolarContext[],
): Record<'words' | 'withDictionary', Features> {
  const blocks = [...WORD_BLOCKS, dictionaryTerms].map((termsOf): Features => {
    const tfidf = fitTfidf(train.map(termsOf), { minDocuments: 2, sublinear: true });
    return { train: tfidf.matrix, scored: tfidf.transform(scored.map(termsOf)) };
  });
  const joined = (some: Features[]): Features => ({
    train: sideBySide(some.map((block) => block.train)),
    scored: sideBySide(some.map((block) => block.scored)),
  });
  return { words: joined(blocks.slice(0, -1)), withDictionary: joined(blocks) };
}
