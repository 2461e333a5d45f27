// The lists are model-written. Saved contexts rely on these cuts, so a change to them needs a new contexts format.
const ABBREVIATIONS =
  'inc corp co cos ltd bros mr mrs ms messrs dr prof st jr sr vs etc al approx est dept avg mfg assn mt ft sq ' +
  'gov sen rep gen sec fig vol pp para rev jan feb mar apr jun jul aug sep sept oct nov dec rs calif';
/** Also initials and the like of "U.S.". "No." is one only before a number. */
const ABBREVIATION = new RegExp(
  `(?<![\\p{L}\\d-])(?:${ABBREVIATIONS.replaceAll(' ', '|')}|\\p{L})\\.$`,
  'iu',
);
/** Capitalised, these start a sentence even after an abbreviation. */
const OPENER = /^(?:The|This|These|That|We|Our|It|Its|They|In|As|At|For|If|During|However|There|Such)\b/;
/** Marks, closing quotes and a space, before anything but a small letter; or a Chinese mark; or a line's end. */
const END = /(?<![.!?])[.!?]+["'”’)\]]* +(?=[^\p{Ll} ])|[。！？]+[”’）]*|\n/gu;
const LOOK = 12;

/** A line is a paragraph. Decimals and abbreviations end no sentence. */
export function sentencesOf(text: string): string[] {
  const sentences: string[] = [];
  let start = 0;
  for (const { 0: mark, index } of text.matchAll(END)) {
    const end = index + mark.length;
    const [before, after] = [text.slice(Math.max(0, index - LOOK), index + 1), text.slice(end, end + LOOK)];
    const goesOn = ABBREVIATION.test(before)
      ? !OPENER.test(after)
      : /\bitem \d+[a-c]?\.$/i.test(before) || (/\bnos?\.$/i.test(before) && /^\d/.test(after));
    if (!goesOn) sentences.push(text.slice(start, (start = end)));
  }
  return [...sentences, text.slice(start)].map((sentence) => sentence.trim()).filter(Boolean);
}
