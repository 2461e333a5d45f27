import { groupBy } from '../../base/group-by.js';
import { isEnglish, isEnglishWord } from './english.js';

const LATIN = 'Latin letters';
const OTHER_SCRIPT = 'another script';
export const NOT_ENGLISH = 'a language other than English';
/** Each with how many Latin letters one of its own counts for: news in any script spells names in Latin ones. */
const SCRIPTS: [name: string, runs: RegExp, weight: number][] = [
  ['Chinese', /\p{sc=Han}+/gu, 4],
  [LATIN, /\p{sc=Latin}+/gu, 1],
  ['Japanese', /[\p{sc=Hira}\p{sc=Kana}]+/gu, 4],
  ['Korean', /\p{sc=Hangul}+/gu, 4],
  ...['Cyrillic', 'Greek', 'Arabic', 'Hebrew', 'Devanagari', 'Thai'].map((name): [string, RegExp, number] => [
    `${name} letters`,
    new RegExp(`\\p{sc=${name}}+`, 'gu'),
    2,
  ]),
  [OTHER_SCRIPT, /(?!\p{sc=Common})\p{L}/gu, 2],
];
const LEAST_KANA_SHARE = 0.1;

/** That of most of its letters. */
function scriptOf(text: string): string {
  // One quick test spares most texts the counting.
  if (!/[\u0370-\u1dff\u2e80-\ufdff]/.test(text)) return LATIN;
  // Lengths are counted, so a rare Chinese character of two code units gives way to one of one.
  let rest = text.replace(/[\u{20000}-\u{3ffff}]/gu, '一');
  const sizes = SCRIPTS.map(([, runs, weight]) => {
    const { length } = rest;
    rest = rest.replace(runs, '');
    return weight * (length - rest.length);
  });
  const [han = 0, , kana = 0] = sizes;
  // Japanese is written with Chinese characters too.
  if (kana > LEAST_KANA_SHARE * han) sizes[2] = han + kana;
  const most = Math.max(...sizes);
  return most > 0 ? SCRIPTS[sizes.indexOf(most)]![0] : LATIN;
}

const TRADITIONAL = 'traditional Chinese';
const SIMPLIFIED = 'simplified Chinese';
/** Model-written: the same common characters in both forms. */
const FORMS = {
  [TRADITIONAL]:
    /[們個這為國會說對時來發經業產與將開關體實現無過還進動點億萬價長漲虧損報銀營資證場貨幣額績優險風調轉預務東電機災難減債盤買賣]/g,
  [SIMPLIFIED]:
    /[们个这为国会说对时来发经业产与将开关体实现无过还进动点亿万价长涨亏损报银营资证场货币额绩优险风调转预务东电机灾难减债盘买卖]/g,
};

/** The forms of Chinese that a text has at least `share` of its telling characters in. */
function formsOf(text: string, share: number): string[] {
  const counts = Object.values(FORMS).map((form) => text.match(form)?.length ?? 0);
  return Object.keys(FORMS).filter((_, at) => counts[at]! >= share * (counts[0]! + counts[1]!));
}

const SAMPLE = { pieces: 12, length: 200 };

/** Pieces from all over a long text, whose opening may be a cover in another language. */
function sampleOf(text: string): string {
  if (text.length <= SAMPLE.pieces * SAMPLE.length) return text;
  return Array.from({ length: SAMPLE.pieces }, (_, piece) => {
    const start = Math.floor((piece * text.length) / SAMPLE.pieces);
    return text.slice(start, start + SAMPLE.length).replace(/^[a-z]+|[a-z]+$/gi, '');
  }).join(' ');
}

/** Its script and, where that shows, its form of Chinese or whether it is English. */
export function languageOf(text: string): string {
  const sample = sampleOf(text);
  const script = scriptOf(sample);
  if (script === 'Chinese') {
    const [form, other] = formsOf(sample, 0.5);
    return other ? script : form!;
  }
  const english = script === LATIN ? isEnglish(sample) : undefined;
  return english === undefined ? script : english ? 'English' : NOT_ENGLISH;
}

export const mayBeEnglish = (language: string): boolean => language === 'English' || language === LATIN;

/** A few entries, such as "ST" in a Chinese list, do not make it a list of their script. */
const LEAST_SCRIPT_SHARE = 0.05;
/** Slang and stems make some of an English list look foreign, and loan words some of a foreign one English. */
const ENGLISH_SHARE = { least: 0.35, most: 0.65 };
/** A shorter list of unknown words may be English jargon. */
const LEAST_FOREIGN_ENTRIES = 10;

/** All that `languageOf` could say of a text that these entries are for. */
export function languagesOf(list: Iterable<string>): string[] {
  const entries = [...list].filter((entry) => /\p{L}{2}|\p{sc=Han}/u.test(entry));
  const byScript = groupBy(entries, scriptOf);
  const languages = [...byScript.keys()].filter(
    (script) => byScript.get(script)!.length >= LEAST_SCRIPT_SHARE * entries.length,
  );
  if (languages.includes('Chinese')) languages.push(...formsOf(entries.join(''), LEAST_SCRIPT_SHARE));
  if (!languages.includes(LATIN)) return languages;
  const words = byScript.get(LATIN)!.flatMap((entry) => entry.toLowerCase().match(/\p{L}+/gu)!);
  const share = words.filter(isEnglishWord).length / words.length;
  if (share >= ENGLISH_SHARE.least || words.length < LEAST_FOREIGN_ENTRIES) languages.push('English');
  if (share <= ENGLISH_SHARE.most) languages.push(NOT_ENGLISH);
  return languages;
}

/** The languages that are told from one another by their words, each with the script that an unclear text is known by. */
export const SCRIPT_OF: Partial<Record<string, string>> = {
  English: LATIN,
  [NOT_ENGLISH]: LATIN,
  [TRADITIONAL]: 'Chinese',
  [SIMPLIFIED]: 'Chinese',
};
