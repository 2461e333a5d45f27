/** Chinese has no spaces, so each character is a word here. */
const WORD = /\p{sc=Han}|\d+(?:[.,]\d+)*|(?:(?!\p{sc=Han})[\p{L}\p{M}])+(?:'[a-z]+)?|\S/gu;

/** The lower-case words, numbers and marks of a text. */
export function wordsOf(text: string): string[] {
  return text.normalize('NFKC').toLowerCase().replaceAll('’', "'").match(WORD) ?? [];
}

export type WordSegment = Pick<Intl.SegmentData, 'segment' | 'isWordLike'>;

let segmenter: Intl.Segmenter | undefined;

/**
 * A text cut at the edges of its words, which ICU's dictionaries find in scripts without spaces too. The time grows
 * with the square of the text's length.
 */
export function segmentsOf(text: string): WordSegment[] {
  segmenter ??= new Intl.Segmenter('zh', { granularity: 'word' });
  return Array.from(segmenter.segment(text), ({ segment, isWordLike }) => ({ segment, isWordLike }));
}
