import { BUILTIN_FILES } from '../data/lexicon/names.js';
import { InputError } from '../errors.js';

export const flagOf = (option: string): string => `--${option.replace(/[A-Z]/g, '-$&').toLowerCase()}`;

/** The number must be whole if `least` is. */
type Range = readonly [usual: number | undefined, least: number, most: number];

/** Each of these options as it was given, or else its usual value. */
export function numbersOf<Ranges extends Record<string, Range>>(
  given: { [Name in keyof Ranges]?: number },
  ranges: Ranges,
): { [Name in keyof Ranges]: number | Ranges[Name][0] } {
  const entries = Object.entries(ranges).map(([name, [usual, least, most]]) => {
    const value = given[name] ?? usual;
    const isWhole = Number.isInteger(least);
    if (value === undefined || (value >= least && value <= most && (!isWhole || Number.isInteger(value))))
      return [name, value];
    throw new InputError(
      `${flagOf(name)} ${value}: give a ${isWhole ? 'whole ' : ''}number from ${least} to ${most}.`,
    );
  });
  return Object.fromEntries(entries) as Record<keyof Ranges, number>;
}

export interface LexiconOption {
  /** One dictionary or several; the built-in English and Chinese ones by default. */
  lexicon?: string | readonly string[];
}

export function lexiconsOf({ lexicon = [] }: LexiconOption): string[] {
  return lexicon.length > 0 ? [lexicon].flat() : [...BUILTIN_FILES.keys()];
}
