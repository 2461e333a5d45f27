import type { Span } from '../rows/example.js';
import { findMentions, type Found } from '../text/spans.js';
import type { NameFinder } from './name-finder.js';
import { findShortName, withoutSuffix } from './short-names.js';

/** Of an entity's aliases, only the first are also tried in shorter forms. */
const MOST_SHORTENED = 8;

/** A ticker or an id, which a text may hold by chance: A, ALL, 600519. */
export const isCode = (name: string): boolean => /^(?:[A-Z.]{1,5}|\P{L}+)$/u.test(name);

/** Finds the entity that a row names in its text: by its aliases, as it is written, or else in a shorter form. */
export class Locator {
  /** The listed entities of the latest text, whose rows follow each other. */
  private latest?: { text: string; spans: Map<string, Span[]> };

  constructor(
    private readonly finder?: NameFinder,
    readonly isExact = false,
  ) {}

  /** The listed entity that goes by this name. */
  listed(name: string): string | undefined {
    return this.finder && (this.finder.entityCalled(name) ?? this.finder.entityCalled(withoutSuffix(name)));
  }

  find(text: string, name: string): Found {
    const entity = this.listed(name);
    const spans = entity === undefined ? undefined : this.byAliases(text, entity);
    if (spans) return { spans };
    const isSearched = entity === undefined || !isCode(name);
    const asWritten = isSearched ? findMentions(text, name) : { spans: [] };
    if (asWritten.spans.length > 0 || this.isExact) return asWritten;
    const aliases = entity === undefined ? [] : this.finder!.aliasesOf(entity).slice(0, MOST_SHORTENED);
    for (const registered of [name, ...aliases].filter((one) => !isCode(one))) {
      const found = findShortName(text, registered);
      if (found.spans.length > 0) return found;
    }
    return asWritten;
  }

  /** Whether a span of the text, with this wording, is the named entity in another form. */
  isOtherForm(wording: string, name: string): boolean {
    if (this.isExact && !this.finder) return false;
    const entity = this.listed(name);
    if (entity !== undefined && entity === this.listed(wording)) return true;
    const [span] = this.find(wording, name).spans;
    return span?.start === 0 && span.end === [...wording].length;
  }

  private byAliases(text: string, entity: string): Span[] | undefined {
    const spansOf = (about: string[]): Map<string, Span[]> =>
      new Map(this.finder!.find(text, about).map(({ name, spans }) => [name, spans]));
    if (this.latest?.text !== text) this.latest = { text, spans: spansOf([]) };
    // The row settles an alias that its entity shares with others.
    return (
      this.latest.spans.get(entity) ??
      (this.finder!.sharesAlias(entity) ? spansOf([entity]).get(entity) : undefined)
    );
  }
}
