/** Two Chinese characters in a row, and none of the kana that would make the text Japanese. */
export function isChinese(text: string): boolean {
  return /\p{sc=Han}{2}/u.test(text) && !/[\p{sc=Hira}\p{sc=Kana}]/u.test(text);
}
