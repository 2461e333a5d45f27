import { decodeHTMLStrict } from 'entities/decode';
import { quoted, wordSet } from '../../base/lists.js';
import type { Span } from '../rows/example.js';
import { escaped, type Found, searchFor, wholeWords } from '../text/spans.js';

/** What registers put after a name, without full stops. */
const SUFFIXES = wordSet(
  'inc incorporated corp corporation co cos company companies ltd limited llc llp lp plc pte pty pvt bhd berhad tbk ' +
    'ag gmbh kg kgaa se sa sas sarl spa srl nv bv na ab publ as asa a/s oy oyj kk pjsc ojsc sab cv de ' +
    'group holding holdings adr ads & and',
);
const CHINESE_SUFFIX = /(?<=\p{sc=Han}{2})(?:集团|控股|股份|有限|责任|公司)+$/u;
/** Remarks in brackets, EDGAR's /DE/, and classes of shares. */
const REMARK = /[(（][^()（）]*[)）]|\s\/\w+\/?$|\s(?:class|cl|series)\s[a-c]\b.*|\.com\b|^the\s/gi;
/** A firm's name may start with one of these, but the word alone does not name it. */
const COMMON_WORDS = wordSet(
  'air allied america american asia asian associated atlantic australia australian auto bank best british canada ' +
    'canadian capital central china chinese city coal commonwealth consolidated credit de deutsche digital dollar ' +
    'east eastern energy euro europe european federal financial first france french gas general german global gold ' +
    'good great home hong india indian industrial international japan korea life london market national new news ' +
    'nippon north northern oil pacific people power premier public real royal saudi south southern standard state ' +
    'states steel swiss texas union united universal us west western world york',
);
const LINKING_WORD = /^(?:of|and|for|the|de|&)$/i;
const NEXT_WORD = /^ (?:(?:of|&) )?(\p{Lu}[\p{L}\d]*)/u;
const TITLE = /^(?:C[EFOT]O|IPO|[QH]\d|FY\d*)$/;
const MAX_NAME = 200;
const MOST_KEPT = 10_000;

interface Form {
  written: string;
  pattern?: RegExp;
  /** The whole name but for its suffixes, its first words, or its initials. */
  kind: 'whole' | 'start' | 'initials';
}

const isSuffix = (word: string): boolean => SUFFIXES.has(word.toLowerCase().replaceAll('.', ''));
export const isCommon = (written: string): boolean =>
  written.split(' ').every((word) => COMMON_WORDS.has(word.toLowerCase().replaceAll('.', '')));

function wordsWithoutSuffix(name: string): string[] {
  const bare = decodeHTMLStrict(name).replace(REMARK, '').trim().replace(CHINESE_SUFFIX, '');
  const words = bare.split(/[\s,]+/).filter(Boolean);
  while (words.length > 1 && isSuffix(words.at(-1)!)) words.pop();
  return words;
}

export const withoutSuffix = (name: string): string => wordsWithoutSuffix(name).join(' ');

/** The same for "Tesco PLC", "Tesco" and "TESCO", and for "McDonald's" and "McDonald". */
export const bareName = (name: string): string =>
  (withoutSuffix(name) || name).toLowerCase().replace(/['’]s$/, '');

/** Exxon Mobil is also ExxonMobil, Coca-Cola also Coca Cola, and J.P. Morgan also JPMorgan. */
function patternOf({ written, kind }: Form): RegExp {
  if (kind === 'initials') return new RegExp(escaped(written), 'gu');
  const source = escaped(written)
    .replace(/(?<= )(?:&|and)(?= )/gi, '(?:&|and)')
    .replace(/[ -]+/g, '[\\s,-]{0,2}')
    .replace(/['’]/g, "['’]?")
    .replaceAll('\\.', '\\.?');
  return new RegExp(source, 'giu');
}

function formsOf(name: string): Form[] {
  const words = name.length > MAX_NAME ? [] : wordsWithoutSuffix(name);
  if (!/\p{L}/u.test(words.join(''))) return [];
  const forms: Form[] = [{ written: words.join(' '), kind: 'whole' }];
  for (let count = words.length - 1; count > 0; count--) {
    const written = words.slice(0, count).join(' ');
    if (written.length > 2 && !LINKING_WORD.test(words[count - 1]!) && !isCommon(written))
      forms.push({ written, kind: 'start' });
  }
  const initials = (kept: string[]): string => kept.map(([first]) => first).join('');
  // Two letters are too often something else: US is not United Spirits.
  for (const written of new Set([
    initials(words.filter((word) => !LINKING_WORD.test(word))),
    initials(words),
  ]))
    if (/^\p{Lu}[\p{L}&]+\p{Lu}$/u.test(written)) forms.push({ written, kind: 'initials' });
  return forms;
}

/** Whether these letters of the text, in UTF-16 units, stand for the firm and are no plain word or other name. */
function isName({ written, kind }: Form, text: string, { start, end }: Span): boolean {
  const found = text.slice(start, end);
  // "Target Corp" is not in "price target", unless the text has no capitals at all.
  if (/^\p{Ll}/u.test(found) && !/^\p{Ll}/u.test(written) && /\p{Lu}/u.test(text)) return false;
  const [, next] = NEXT_WORD.exec(text.slice(end, end + 40)) ?? [];
  if (next !== undefined && isSuffix(next)) return true;
  if (kind !== 'start') return !isCommon(written);
  // "Tata" stands for Tata Steel only where it is not part of Tata Motors.
  const followsName = /\p{Lu}[\p{L}.]* $/u.test(text.slice(Math.max(0, start - 20), start));
  return !followsName && (next === undefined || TITLE.test(next));
}

const known = new Map<string, Form[]>();

/** The mentions of a registered name, such as "Tesco PLC", in the first of its shorter forms that the text has. */
export function findShortName(text: string, name: string): Found {
  if (known.size > MOST_KEPT) known.clear();
  const forms = known.get(name) ?? known.set(name, formsOf(name)).get(name)!;
  for (const form of forms) {
    const search = searchFor(form.written, () => (form.pattern ??= patternOf(form)));
    const spans = wholeWords(text, form.written, search, (match) => isName(form, text, match));
    if (spans.length === 0) continue;
    return form.kind === 'whole'
      ? { spans }
      : { spans, repair: `took ${quoted(form.written)} for ${quoted(name)}` };
  }
  return { spans: [] };
}
