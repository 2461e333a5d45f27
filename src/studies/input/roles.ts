import { listed, quoted } from '../../base/lists.js';
import { columnsFor, ranks } from '../../data/rows/columns.js';
import { InputError } from '../../errors.js';

/** A part that a column plays. */
export interface RoleSpec {
  /**
   * Its usual names, in ranks, compared without case, spaces, `_` or `-`. A higher rank wins, and two columns of one
   * rank are ambiguous. Without them, the column has the role's own name.
   */
  names?: string[][];
  optional?: boolean;
}

/** The user's choice of a column for each role. */
export type ChosenColumns = Partial<Record<string, string>>;

export const FIRM_NAMES = ranks(
  'firm firmid',
  'permno stkcd 证券代码 股票代码',
  'ticker symbol tic tscode',
  'gvkey cik code stock company 代码',
);
export const DATE_NAMES = ranks(
  'date 日期',
  'trddt dlycaldt caldt tradedate tradingdate 交易日期',
  'datetime timestamp day',
);
export const TEXT_NAMES = {
  headline: ranks('headline headlines title articletitle newstitle 标题 新闻标题'),
  lead: ranks('lead summary 摘要 导语', 'abstract description snippet teaser'),
  text: ranks(
    'text body 正文',
    'content article story newscontent 内容 新闻内容',
    'news sentence tweet 文本 新闻',
  ),
};

/** For the table reader: how many of the roles a row would fill as the header. */
export function roleCounter(
  roles: Record<string, RoleSpec>,
  chosen: ChosenColumns = {},
): (cells: string[]) => number {
  return (cells) =>
    Object.entries(roles).filter(([role, { names }]) => columnsFor(role, cells, chosen, names).length > 0)
      .length;
}

/** The column of each role that has one. */
export function assignRoles(
  file: string,
  roles: Record<string, RoleSpec>,
  header: string[],
  chosen: ChosenColumns = {},
): Record<string, string> {
  const assigned = Object.entries(roles).flatMap(([role, spec]) => {
    const found = columnsFor(role, header, chosen, spec.names);
    const fix = spec.names ? ` Name it with --column ${role}=NAME.` : '';
    if (found.length > 1)
      throw new InputError(`${file}: the ${role} column could be ${found.map(quoted).join(' or ')}.${fix}`);
    if (found.length === 0 && (!spec.optional || chosen[role] !== undefined)) {
      const isNamed = chosen[role] !== undefined || !spec.names;
      const wanted = isNamed ? `column ${quoted(chosen[role] ?? role)}` : `${role} column`;
      throw new InputError(`${file}: no ${wanted} among ${listed(header)}.${fix}`);
    }
    return found.map((name) => [role, name] as const);
  });
  return Object.fromEntries(assigned);
}
