import { WORD_CHARACTER } from '../text/spans.js';

const HASHES = 2 ** 20;
const PART_OF_WORD = new RegExp(`${WORD_CHARACTER}|\\p{Cs}`, 'u');
const [UNKNOWN, IDLE, POSSIBLE] = [0, 1, 2];

const isAsciiWord = (code: number): boolean =>
  ((code | 32) >= 97 && (code | 32) <= 122) || (code >= 48 && code <= 57);
/** Setting bit 5 makes a letter lower case, and leaves a digit as it is. */
const hashed = (hash: number, code: number): number => (hash * 31 + (code | 32)) & (HASHES - 1);

/** Skips what cannot start a name, which is nearly all of a text, without making a string of each word. */
export class NameStarts {
  private readonly words = new Uint8Array(HASHES);
  private readonly characters = new Uint8Array(2 ** 16);

  /** `firstUnits` are in lower case. `isFirstUnit` is asked once about each character that stands alone. */
  constructor(
    firstUnits: Iterable<string>,
    private readonly isFirstUnit: (character: string) => boolean,
  ) {
    for (const unit of firstUnits)
      this.words[[...unit].reduce((hash, letter) => hashed(hash, letter.charCodeAt(0)), 0)] = 1;
  }

  /** The start of the next unit that may begin a name, or the text's length. `from` is not inside a unit. */
  next(text: string, from: number): number {
    let at = from;
    while (at < text.length) {
      const start = at;
      let hash = 0;
      for (; at < text.length && isAsciiWord(text.charCodeAt(at)); at++)
        hash = hashed(hash, text.charCodeAt(at));
      if (at > start && this.words[hash]) return start;
      // The word may go on in other letters.
      if (at < text.length && !this.isIdle(text.charCodeAt(at++))) return start;
    }
    return at;
  }

  private isIdle(code: number): boolean {
    if (this.characters[code] === UNKNOWN) {
      const character = String.fromCharCode(code);
      this.characters[code] = PART_OF_WORD.test(character) || this.isFirstUnit(character) ? POSSIBLE : IDLE;
    }
    return this.characters[code] === IDLE;
  }
}
