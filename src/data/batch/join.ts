// Most labelled texts name one entity, or give all of theirs one label, so a model can get by on a text's overall
// tone. Two texts joined into one sentence, each with its own labels, leave it no such way out.
import { isUnnamed } from '../rows/example.js';
import { UNKNOWN_TAG } from '../../models/tags.js';
import { isBreak } from './clauses.js';
import type { Passage, Target } from './targets.js';

/** The longest joined text, in tokens. Longer ones would lengthen the rows of attention and the BiGRU's steps. */
const MAX_JOINED = 64;

/** Whether a text, given as its entities, may be joined to another. A label of the whole text or of its unnamed subject is true of that text alone. */
export function isJoinable(entities: Target[], maxLength: number): boolean {
  const { passage, skipped } = entities[0]!;
  return (
    skipped === undefined &&
    2 * passage.ids.length <= Math.min(MAX_JOINED, maxLength) &&
    entities.every(({ example }) => example.entity !== undefined && !isUnnamed(example))
  );
}

/** The id of each token that links two clauses in these texts, so that joins are worded as the data is. */
export function linksIn(passages: Passage[]): number[] {
  return passages.flatMap((passage) =>
    passage.ids.filter((_, token) => token < passage.ids.length - 2 && isBreak(passage, token)),
  );
}

const tagsOf = ({ tags, ids }: Passage): ArrayLike<number> => tags ?? ids.map(() => UNKNOWN_TAG);

/** The entities of two texts, as those of "first `link` second"; if `separate`, each with a pass of its own. */
export function joinTexts(first: Target[], second: Target[], link: number, separate: boolean): Target[] {
  const [head, tail] = [first[0]!.passage, second[0]!.passage];
  // The link takes the place of the first text's full stop, or else of its [SEP]; and of the second's [CLS].
  const last = head.ids.length - 2;
  const endsInMark = isBreak(head, last) && !first.some(({ tokens }) => tokens.includes(last));
  const shift = endsInMark ? last : last + 1;
  const joined = (a: ArrayLike<number>, b: ArrayLike<number>): number[] => [
    ...Array.from(a).slice(0, shift),
    ...Array.from(b),
  ];
  const ids = joined(head.ids, tail.ids);
  ids[shift] = link;
  ids[shift + 1] = head.vocabulary?.afterSpace(ids[shift + 1]!) ?? ids[shift + 1]!;
  const passage: Passage = {
    ids,
    vocabulary: head.vocabulary,
    categories: Uint8Array.from(joined(head.categories, tail.categories)),
    tags: Int8Array.from(joined(tagsOf(head), tagsOf(tail))),
    owners: Int32Array.from(
      joined(
        head.owners,
        tail.owners.map((owner) => owner + shift),
      ),
    ),
  };
  const moved = (target: Target, by: number): Target => ({
    ...target,
    passage: separate ? { ...passage } : passage,
    tokens: target.tokens.map((token) => token + by),
  });
  return [...first.map((target) => moved(target, 0)), ...second.map((target) => moved(target, shift))];
}
