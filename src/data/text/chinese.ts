const ADJACENT = /\p{sc=Han}{2}/u;
const SPACE_BETWEEN = /(?<=\p{sc=Han})[ \u3000]+(?=\p{sc=Han})/gu;

/** Two Chinese characters in a row, spaced or not, and none of the kana that would make the text Japanese. */
export function isChinese(text: string): boolean {
  return /\p{sc=Han}[ \u3000]*\p{sc=Han}/u.test(text) && !/[\p{sc=Hira}\p{sc=Kana}]/u.test(text);
}

/** Puts `gap` between each two Chinese characters, in place of any spaces there. */
export function spacedOut(text: string, gap = ' '): string {
  return text.replace(/(?<=\p{sc=Han})[ \u3000]*(?=\p{sc=Han})/gu, gap);
}

/** Many published sets have a space after every Chinese character. Other texts keep theirs, which part words. */
export function closedUp(text: string): string {
  return ADJACENT.test(text) ? text : text.replace(SPACE_BETWEEN, '');
}
