import { Parser } from 'htmlparser2';

// The patterns and lists here are model-written. Each names what it removes, since a looser one would eat names:
// "AT&T-Verizon deal" starts just as "BRIEF-Verizon deal" does.

const oneOf = (list: string): string => `(?:${list.replaceAll(',', '|')})`;
const anyOf = (flags: string, ...patterns: string[]): RegExp => new RegExp(patterns.join('|'), flags);

const MARKUP = /<(?:\/?[a-z]|!)[^<>]*>|&#?\w+;/i;
const INLINE_TAG = /^(a|b|i|u|em|strong|span|font|sub|sup)$/;

const SECTION = oneOf(
  'BRIEF,CORRECTED,CORRECTION,OFFICIAL,RPT,REFILE,REPEAT,EXCLUSIVE,ANALYSIS,INSIGHT,INTERVIEW,FEATURE,COLUMN,' +
    'PREVIEW,FACTBOX,QUOTEBOX,TIMELINE,TABLE,TEXT,DIARY,BUZZ,MOVES,ON THE MOVE,DEALS,DEALTALK,HIGHLIGHTS,' +
    'BREAKINGVIEWS,SPECIAL REPORT,RESEARCH ALERT,PRESS DIGEST,PRESS RELEASE,MARKET PULSE,GLOBAL MARKETS,' +
    '(?:US|CANADA) STOCKS(?: SNAPSHOT)?,(?:UPDATE|WRAPUP)(?: \\d+)?',
);
const AGENCY = oneOf(
  'Reuters,Reuters Breakingviews,AP,AFP,Bloomberg,Dow Jones,MarketWatch,Xinhua,IFR,Fitch,CNN,' +
    'BUSINESS WIRE,GLOBE NEWSWIRE,PRNewswire',
);
const BUREAU = oneOf(
  'NEW YORK,WASHINGTON,SAN FRANCISCO,LOS ANGELES,CHICAGO,BOSTON,HOUSTON,TORONTO,LONDON,PARIS,FRANKFURT,' +
    'BRUSSELS,MOSCOW,TOKYO,BEIJING,SHANGHAI,HONG KONG,SINGAPORE,MUMBAI,NEW DELHI,SYDNEY,SAO PAULO',
);
const PLACE = String.raw`[A-Z][A-Z ./'-]{2,40}(?:(?:, |  )[A-Z][A-Za-z.]{1,15})?`;
const DAY = String.raw`(?:Jan|Feb|March|April|May|June|July|Aug|Sept?|Oct|Nov|Dec)(?:r?uary|ust|t?ember|ober)?\.? \d\d?(?:, \d{4})?`;
const PERSON = String.raw`[A-Z][a-z'’-]+(?: [A-Z]\.)? [A-Z][A-Za-z'’-]+`;
const DASH = '[-–—]{1,2}';

/** Wire tags, datelines and bylines, in any order. */
const OPENING = anyOf(
  '',
  String.raw`^${SECTION}\s*(?:${DASH}|:)`,
  String.raw`^(?:Exclusive|Analysis|Insight|Factbox|Breakingviews|Breaking|Update(?: \d+)?|Corrected):`,
  String.raw`^(?:${PLACE}[, -]{0,3})?(?:${DAY} ?)?[(/]${AGENCY}[)/]\s*(?:${DASH})?`,
  String.raw`^(?:${PLACE}(?:, |  ))?${DAY}\s+(?:${DASH}|(?=["A-Z\d]))`,
  String.raw`^${BUREAU}(?:/${BUREAU})*(?:\s*${DASH}\s|\s+(?="?[A-Z\d]\w?[a-z .]))`,
  String.raw`^By ${PERSON}(?:(?:,| and) ${PERSON})*\s*(?:\n|${DASH}\s|(?=[A-Z]{3}|${DAY}|\(${AGENCY}))`,
  String.raw`^\*+\s`,
);
const CHINESE_OPENING = anyOf(
  '',
  String.raw`^原标题[:：]`,
  String.raw`^[【\[](?:快讯|独家|重磅|突发|原创|转载)[】\]]`,
  String.raw`^[\u4e00-\u9fff]{0,10}(?:\d\d?月\d\d?日[电讯]|[网报社]讯)(?:[，,:：\s]|(?=[(（]))`,
  String.raw`^(?:本报|见习|实习)?记者[\s：:]+[\u4e00-\u9fff]{2,3}(?:\s*报道)?\s`,
);

/** Editors' notes and credits, wherever they stand. */
const NOTE = anyOf(
  'g',
  String.raw`\((?:Adds|Updates|Corrects|Fixes|Removes|Rewrites|Recasts|Repeats|Refiles|(?:Additional r|R)eporting by|Editing by|Writing by|Compiled by|The following statement)\b[^()]{0,400}\)`,
  String.raw`\((?:[A-Z]\w+ ){1,2}Newsroom[^()]{0,100}\)`,
  String.raw`(?:Source text(?: for Eikon)? ?[-:]|Further company coverage\b|\| Video\b)[^\n]{0,80}$`,
  String.raw`(?:Copyright (?:©|\(c\)|\d{4})|© ?\d{4})[^\n]{0,100}?All [Rr]ights [Rr]eserved\.?`,
  String.raw`https?://[!-~]+`,
);
const CHINESE_CREDIT = oneOf('责任编辑,责编,编辑,校对,(?:文章|本文|资料|数据)?来源,作者');
const CHINESE_NOTE = anyOf(
  'g',
  String.raw`[(（【\[](?:${CHINESE_CREDIT}[:：\s]|(?:本报|见习|实习)?记者)[^()（）【】\[\]]{0,40}[)）】\]]`,
  String.raw`(?<=^|[\s。])${CHINESE_CREDIT}[:：] ?[^\s，。]{1,15}(?=\s|$)`,
  String.raw`[(（【]?免责声明[:：】][^\n]*`,
  String.raw`(?:(?:本文|文章|以上)(?:内容|观点|信息)?)?仅供参考[，,]不构成(?:任何)?投资建议。?`,
  String.raw`(?:股市|市场|投资)有风险[，,](?:入市|投资)[需须]谨慎。?|(?:投资者)?据此(?:操作|入市)[，,]?风险自担。?`,
  String.raw`本公司及?董事会(?:及全体董事|全体成员)?保证[^。]{0,120}。`,
);

const BEYOND_ASCII = /[^ -~]/;
const INVISIBLE = /[\p{Cf}\ufe0e\ufe0f]/gu;
const SYMBOLS = /[\p{So}\p{Co}\p{Cc}\p{Emoji_Modifier}\s]+/gu;
const HAN = /[\u4e00-\u9fff]/;

function withoutMarkup(html: string): string {
  const pieces: string[] = [];
  let isCode = false;
  const onTag = (name: string, opens: boolean): void => {
    if (name === 'script' || name === 'style') isCode = opens;
    if (!INLINE_TAG.test(name)) pieces.push(/^(p|br|div)$/.test(name) ? '\n' : ' ');
  };
  const parser = new Parser(
    {
      ontext: (text) => isCode || pieces.push(text),
      onopentagname: (name) => onTag(name, true),
      onclosetag: (name) => onTag(name, false),
    },
    { recognizeCDATA: true },
  );
  // In "profit <forecast" no tag opens, and the parser would drop all that follows.
  parser.end(html.replace(/<(?![^<>]*>|!)/g, '&lt;'));
  return pieces.join('');
}

/** One cell of news without its markup, symbols and boilerplate; '' if nothing else was there. */
export function cleanText(cell: string): string {
  let text = cell;
  // Feeds often escape their HTML once more.
  for (let depth = 0; depth < 2 && MARKUP.test(text); depth++) text = withoutMarkup(text);
  const isPlain = !BEYOND_ASCII.test(text);
  const hasHan = !isPlain && HAN.test(text);
  if (!isPlain) text = text.replace(INVISIBLE, '');
  text = text.replace(NOTE, ' ');
  if (hasHan) text = text.replace(CHINESE_NOTE, ' ');
  for (let length = Infinity; text.length < length;) {
    length = text.length;
    text = text.trimStart().replace(OPENING, '');
    if (hasHan) text = text.replace(CHINESE_OPENING, '');
  }
  text = text.replace(isPlain ? / {2,}/g : SYMBOLS, ' ').trim();
  return /[\p{L}\p{N}]/u.test(text) ? text : '';
}

/** A headline, a lead and a body as one text. Each ends a sentence, and a part that the next one repeats is left out. */
export function joinParts(parts: string[]): string {
  return parts
    .filter((part) => part !== '')
    .reduceRight((rest, part) => {
      if (rest === '') return part;
      if (rest.startsWith(part)) return rest;
      const isChinese = HAN.test(part);
      const stop = '.!?。！？'.includes(part.at(-1)!) ? '' : isChinese ? '。' : '.';
      return `${part}${stop}${isChinese ? '' : ' '}${rest}`;
    }, '');
}

const ANNOUNCEMENT_KIND = /announcement|press.?release|filing|newswire|business.?wire|公告|巨潮|交易所/i;
const ANNOUNCEMENT_TITLE =
  /^\s*PRESS RELEASE\b|(?:公告书?|年度报告|季度报告)(?:摘要|全文|正文)?(?:[(（][^()（）]{1,12}[)）])?\s*$/i;
const ANNOUNCEMENT_TEXT =
  /\/PRNewswire|\((?:BUSINESS WIRE|GLOBE NEWSWIRE)\)|公告编号[:：]|董事会(?:及全体董事|全体成员)保证/;

/** Whether the firm itself issued an item, by its type or source and by its cells before cleaning. */
export function isAnnouncement(kinds: string[], cells: string[]): boolean {
  return (
    kinds.some((kind) => ANNOUNCEMENT_KIND.test(kind)) ||
    ANNOUNCEMENT_TITLE.test(cells[0]!) ||
    cells.some((cell) => ANNOUNCEMENT_TEXT.test(cell))
  );
}
