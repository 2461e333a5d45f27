/** Each match of `pattern`, a regular expression with the flags `gu`, becomes the word `mask`. */
interface MaskRule {
  mask: string;
  pattern: string;
}

const anyCase = (words: string): string =>
  `(?:${words.replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`).replaceAll(' ', '|')})`;
/** Not inside a word or a longer number. */
const whole = (...patterns: string[]): string =>
  String.raw`(?<![A-Za-z\d])(?:${patterns.join('|')})(?![A-Za-z\d])`;

const DIGITS = String.raw`(?<![\d.,])(?:\d+(?:[.,]\d+)*|\.\d+)`;
const SCALE = anyCase('hundred thousand million billion trillion');
const SPELLED = anyCase(
  'two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen ' +
    'eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety',
);
const NUMBER = String.raw`(?:${DIGITS}|${SPELLED}(?:[- ](?:one|${SPELLED}))?|[Oo]ne(?= ${SCALE}| per ?cent))`;
const AMOUNT = String.raw`${NUMBER}(?:[- ]${SCALE}|\s?(?:bn|mn|[mkMKB])\b|[万亿]+){0,2}`;
const ORDINAL = String.raw`(?:\d+(?:st|nd|rd|th)|${anyCase('first second third fourth fifth sixth seventh eighth ninth tenth')})`;
const YEAR = String.raw`(?:19|20)\d\d(?![.,]?\d)`;
const DAY = String.raw`\d\d?(?:st|nd|rd|th)?(?![.,]?\d)`;
/** These are months only beside a number: "May" and "March" are also verbs. */
const SHORT_MONTH = String.raw`(?:May|MAY|March|MARCH|(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\.?)`;
const LONG_MONTH = anyCase('january february april june july august september october november december');
const MONTH = `(?:${LONG_MONTH}|${SHORT_MONTH})`;

/** Applied in order. A mask is a plain word, which an encoder reads as one token. */
export const MASKS: MaskRule[] = [
  {
    mask: 'money',
    pattern: whole(
      String.raw`(?:(?:US|[ACS]|HK)?\p{Sc}|USD|EUR|GBP|JPY|CNY|RMB|Rs\.?) ?(?:\(${DIGITS}\)(?: ${SCALE})?|${AMOUNT})`,
      `${AMOUNT} ?(?:dollars?|cents?|euros?|yen|yuan|美?元)`,
    ),
  },
  {
    mask: 'percent',
    pattern: whole(String.raw`${NUMBER}[- ]?(?:[%％]|percentage points?|per ?cent|pct|basis points?|bps)`),
  },
  {
    mask: 'time',
    pattern: whole(
      String.raw`\d\d?(?::\d\d){0,2} ?(?:[ap]\.m\.|[ap]m|[AP]\.M\.|[AP]M)`,
      String.raw`\d\d?(?::\d\d){1,2}`,
    ),
  },
  {
    mask: 'date',
    pattern: whole(
      String.raw`\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}`,
      String.raw`(?:${DAY} )?${MONTH} (?:${DAY},? )?${YEAR}|${MONTH} ${DAY}|${DAY} ${MONTH}`,
      String.raw`${LONG_MONTH}|(?<=\b(?:[Ii]n|of|since|until|last|from|to) )(?:May|March)`,
      '(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day',
      String.raw`(?:${ORDINAL}[- ]${anyCase('quarter half')}|Q[1-4])(?: (?:of )?${YEAR})?`,
      String.raw`(?:FY ?)?(?<!\d[.,])${YEAR}(?:年(?:\d\d?月(?:\d\d?日)?)?)?`,
    ),
  },
  // A third party is no ordinal, and a 10-K no quantity.
  { mask: 'ordinal', pattern: `${whole(ORDINAL)}(?![- ][Pp]art(?:y|ies))` },
  { mask: 'number', pattern: String.raw`(?<![A-Z]-)${whole(AMOUNT)}(?!-[KQF]\b)` },
];

export function masker(rules: MaskRule[]): (text: string) => string {
  const compiled = rules.map(({ mask, pattern }) => ({ mask, pattern: new RegExp(pattern, 'gu') }));
  return (text) => compiled.reduce((masked, { mask, pattern }) => masked.replace(pattern, mask), text);
}
