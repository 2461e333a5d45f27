import type { Preprocessor } from '../../data/batch/targets.js';
import type { Dictionary } from '../../data/lexicon/dictionary.js';
import { languagesOf, NOT_ENGLISH, SCRIPT_OF } from './languages.js';

/** The languages that a dictionary or a model reads. It finds nothing in another, which would pass for neutral. */
export class Coverage {
  /** By script and firm: how many more of its texts were in a language that is lacking than in one that is read. */
  private readonly excess = new Map<string, number>();

  constructor(
    private readonly reader: string,
    private readonly reads: (language: string) => boolean,
  ) {}

  /** Why a text in this language cannot be read, if it cannot. Remembers the answer for `problemAfterAll`. */
  problemOf(language: string, firms: readonly string[] = []): string | undefined {
    const isRead = this.reads(language);
    const script = SCRIPT_OF[language];
    for (const key of script ? firms.map((firm) => `${script}\t${firm}`) : [])
      this.excess.set(key, (this.excess.get(key) ?? 0) + (isRead ? -1 : 1));
    return isRead ? undefined : `in ${language}, unlike the ${this.reader}`;
  }

  /** Once all texts have been seen. One that shows only its script is taken to be like most of its firm's. */
  problemAfterAll(language: string, firm: string): string | undefined {
    if ((this.excess.get(`${language}\t${firm}`) ?? 0) <= 0) return undefined;
    return `of unclear language, among texts that are unlike the ${this.reader}`;
  }
}

/** What to do if texts were dropped for these reasons. */
export function languageAdvice(reasons: string[]): string {
  const lacks = (reader: string): boolean =>
    reasons.some((reason) => reason.endsWith(`unlike the ${reader}`));
  if (lacks('dictionary'))
    return " The dictionary cannot read that text. Give a --lexicon in the text's language.";
  return lacks('model')
    ? " The model cannot read that text. Give a --model trained in the text's language."
    : '';
}

/** Each file is judged alone, so that a short list in one language is not lost beside a long one in another. */
export function dictionaryCoverage(dictionaries: Dictionary[]): Coverage {
  const known = new Set(
    dictionaries.flatMap(({ categories }) =>
      languagesOf([...categories.values()].flatMap((list) => [...list])),
    ),
  );
  return new Coverage('dictionary', (language) => known.has(language));
}

/** `predict` refuses the scripts that a model lacks. This adds German and the like, if its vocabulary and dictionary are English. */
export function modelCoverage({ tokenizer: { pieces, family }, matcher }: Preprocessor): Coverage {
  const whole = family === 'wordPiece' ? /^[a-z]{4,}$/ : /(?<=^[Ġ▁])[a-z]{4,}$/;
  const words = pieces.flatMap((piece) => whole.exec(piece)?.[0] ?? []);
  const entries = matcher.entries.map(({ ids }) =>
    ids
      .map((id) => pieces[id]!.replace(family === 'wordPiece' ? /^(?!##)/ : /^[Ġ▁]/, ' '))
      .join('')
      .replaceAll('##', ''),
  );
  const readsOthers = [words, entries].some((list) => languagesOf(list).includes(NOT_ENGLISH));
  return new Coverage('model', (language) => readsOthers || language !== NOT_ENGLISH);
}
