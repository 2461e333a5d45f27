import { groupBy } from '../../base/group-by.js';
import type { FoundEntity, NameFinder } from '../../data/entities/name-finder.js';
import { bareName } from '../../data/entities/short-names.js';
import type { Mention } from './mentions.js';

/** Each mention as an entity of its own. */
export const eachApart = (mentions: Mention[]): FoundEntity[] =>
  mentions.map(({ name, start, end }) => ({ name, spans: [{ start, end }] }));

/**
 * One entity for each name, whatever its case or legal suffix, in the order of the text. A name that `finder` knows
 * gives way to the canonical one. Only the whole name counts: "Tata Steel" is not `Tata`.
 */
export function byName(mentions: Mention[], text: string, finder?: NameFinder): FoundEntity[] {
  // The rest of the text may tell whose an alias of several entities is.
  const listed = new Map(
    finder
      ?.find(text)
      .flatMap(({ name, spans }) => spans.map(({ start, end }) => [`${start} ${end}`, name] as const)),
  );
  const named = mentions.map(({ name, start, end }) => {
    const canonical = listed.get(`${start} ${end}`) ?? finder?.entityLike(name);
    return {
      name: canonical ?? name,
      key: canonical === undefined ? bareName(name) : `=${canonical}`,
      span: { start, end },
    };
  });
  return [...groupBy(named, ({ key }) => key).values()].map((own) => ({
    name: own[0]!.name,
    spans: own.map(({ span }) => span),
  }));
}
