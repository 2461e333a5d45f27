import { listed, quoted } from '../../base/lists.js';
import { InputError } from '../../errors.js';
import { type Fields } from '../../io/table/entry.js';
import { numberIn } from './labels.js';

export const ROLES = ['text', 'entity', 'start', 'end', 'label'] as const;
export type Role = (typeof ROLES)[number];

/** The name of the column that plays each role. */
export type Columns = Partial<Record<Role, string>>;

/** Usual names for each role, in ranks. A higher rank wins; two columns of one rank are ambiguous. */
type UsualNames = Record<Role, string[][]>;

export const ranks = (...lists: string[]): string[][] => lists.map((list) => list.split(' '));

const ROW_NAMES: UsualNames = {
  text: ranks(
    'text',
    'sentence content headline title body paragraph tweet news',
    '文本 句子 内容 正文 标题 新闻',
  ),
  entity: ranks(
    'entity entities',
    'entityname target targets aspectterm term company companyname firm annotations decisions',
    // Beside a target, these are its topics.
    'aspect aspects',
    '实体 实体名称 主体 公司 公司名称',
  ),
  start: ranks('start', 'from begin startoffset startchar', '起始位置 开始位置'),
  end: ranks('end', 'to endoffset endchar', '结束位置'),
  label: ranks('label sentiment polarity sentimentlabel', 'tag class', '标签 情感 情感标签 情感倾向 极性'),
};

/** Inside a list of entities, "text" is the entity's own wording. */
export const LIST_ITEM_NAMES: UsualNames = {
  ...ROW_NAMES,
  text: [],
  entity: [...ROW_NAMES.entity, ...ranks('value text mention', 'name')],
};

export const TOKEN_COLUMN = /^(tokens?|words?|chars?)$/;
export const TAG_COLUMN = /^(bio|iob2?|ner)?(tags?|labels?)$|^(bio|iob2?|ner)$/;

export const nameKey = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, '');

/** The columns that fit a role best: by the user's choice, or else by the first rank of `usual` names that has any. */
export function columnsFor(
  role: string,
  header: string[],
  chosen: Partial<Record<string, string>>,
  usual?: string[][],
): string[] {
  const choice = chosen[role] ?? (usual ? undefined : role);
  if (choice !== undefined)
    return header.includes(choice) ? [choice] : header.filter((name) => nameKey(name) === nameKey(choice));
  const free = header.filter((name) => !Object.values(chosen).includes(name));
  const matches = usual!.map((rank) => free.filter((name) => rank.includes(nameKey(name))));
  return matches.find((found) => found.length > 0) ?? [];
}

export const candidates = (role: Role, names: string[], chosen: Columns, usual = ROW_NAMES): string[] =>
  columnsFor(role, names, chosen, usual[role]);

/** Whether a column of this name would rival a canonical one. */
export const takesRole = (name: string): boolean =>
  ROLES.some((role) => ROW_NAMES[role][0]!.includes(nameKey(name)));

/** What `predict` adds to a row. */
export const RESULT_COLUMN = /^(prediction|probabilities|probability_.+|score|windows|error)$/;
const SCORE_COLUMN = /^(sentiment)?score$/;

function ambiguousColumn(file: string, role: Role, names: string[]): InputError {
  const choices = names.map(quoted).join(' or ');
  return new InputError(
    `${file}: the ${role} column could be ${choices}. Choose with --set data.columns.${role}=NAME.`,
  );
}

export function findColumns(
  file: string,
  roles: Role[],
  names: string[],
  chosen: Columns,
  usual = ROW_NAMES,
): Columns {
  const columns: Columns = {};
  for (const role of roles) {
    const found = candidates(role, names, chosen, usual);
    if (found.length > 1) throw ambiguousColumn(file, role, found);
    columns[role] = found[0];
  }
  return columns;
}

/** Whether `from` and `to` are a sender and a recipient, or dates: offsets are numbers, and come in pairs. */
export function areParties({ start, end }: Columns, chosen: Columns, records: Fields[]): boolean {
  const names = [start, end].filter((name) => name !== undefined);
  if (chosen.start ?? chosen.end ?? !names.every((name) => /^(from|to)$/.test(nameKey(name)))) return false;
  if (names.length < 2) return true;
  return !records.some((record) => names.some((name) => numberIn(String(record[name])) !== undefined));
}

/** The column that `data.thresholds` cuts, in preference to a label column of names. */
export function scoreColumn(file: string, names: string[], records: Fields[]): string | undefined {
  const scores = names.filter((name) => SCORE_COLUMN.test(nameKey(name)));
  if (scores.length === 0) return undefined;
  // Beside a numeric sentiment, a score may well be a post's votes or a model's confidence.
  const rivals = candidates('label', names, {}).filter((name) =>
    records.slice(0, 100).some((record) => numberIn(String(record[name])) !== undefined),
  );
  if (scores.length + rivals.length > 1) throw ambiguousColumn(file, 'label', [...scores, ...rivals]);
  return scores[0];
}

export function headerScore(cells: string[], chosen: Columns): number {
  const roles = ROLES.filter((role) => candidates(role, cells, chosen).length > 0);
  const has = (pattern: RegExp): boolean => cells.some((cell) => pattern.test(nameKey(cell)));
  if (has(TOKEN_COLUMN) && has(TAG_COLUMN)) return Math.max(2, roles.length);
  // One usual name alone proves little: Target is also a company.
  return roles.length > 1 || roles[0] === 'text' ? roles.length : 0;
}

export function missingColumn(file: string, role: Role, names: string[], chosen: Columns): InputError {
  const wanted = chosen[role] === undefined ? `${role} column` : `column ${quoted(chosen[role])}`;
  const found = listed(names, 12);
  const hasScores = names.some((name) => SCORE_COLUMN.test(nameKey(name)));
  const others: Columns = {
    text: 'name the columns of a file that has no header with --header',
    entity: 'label whole texts with --set data.wholeText=true',
    label: hasScores ? 'cut the scores into labels, as in --thresholds -0.1,0.1' : undefined,
  };
  const otherwise = others[role] ? `, or ${others[role]}` : '';
  return new InputError(
    `${file}: no ${wanted} among ${found || 'its fields'}. Name it with --set data.columns.${role}=NAME${otherwise}.`,
  );
}
