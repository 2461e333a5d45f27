import { nodeAt, type Trie } from '../../base/trie.js';
import type { Span } from '../rows/example.js';
import { toPoints } from '../text/long-texts.js';
import { isInsideWord, WORD_CHARACTER } from '../text/spans.js';
import { NameStarts } from './name-starts.js';
import { bareName } from './short-names.js';

/** An entity, and every way in which a text may write it. `name` is looked for only if it is among `aliases`. */
export interface KnownEntity {
  name: string;
  aliases: readonly string[];
}

/** A file of names, the names themselves, or a finder. */
export type Aliases = string | readonly (string | KnownEntity)[] | NameFinder;

export interface FoundEntity {
  name: string;
  /** Every mention, by any alias, in text order. */
  spans: Span[];
}

interface Spelling {
  /** The alias's units, end to end. */
  written: string;
  /** The places in `written` at which a text must have the same capital. */
  capitals: number[];
  entities: string[];
}

type TrieNode = Trie<string, { spellings: Spelling[] }>;

/** In UTF-16 units. */
interface Mention extends Span {
  entities: string[];
}

/** Names are matched a unit at a time: a word, or one character of punctuation or of a script without spaces. */
const UNIT = new RegExp(`${WORD_CHARACTER}+|\\S`, 'gu');
const TICKER_LENGTH = 4;

/** Evens out apostrophes, full-width letters and how accents are composed. */
function plain(unit: string): string {
  return /[^ -~]/.test(unit) ? unit.normalize('NFKC').replace(/[‘’]/, "'") : unit;
}

function unitFrom(text: string, position: number): RegExpExecArray | null {
  UNIT.lastIndex = position;
  return UNIT.exec(text);
}

function capitalsOf(written: string): number[] {
  const capitals = [...written.matchAll(/\p{Lu}/gu)].map(({ index }) => index);
  // Registers write WIPRO for Wipro. But a short name in capitals is a ticker, and COST is not Cost.
  return written.length > TICKER_LENGTH && !/\p{Ll}/u.test(written) ? capitals.slice(0, 1) : capitals;
}

/** The alias that is written just so, or else the one that asks for the most capitals that are there. */
function closest(spellings: Spelling[], written: string): Spelling | undefined {
  return (
    spellings.find((spelling) => spelling.written === written) ??
    spellings.find((spelling) => spelling.capitals.every((at) => written[at] === spelling.written[at]))
  );
}

/** Finds the entities of a list in raw text. The time for a text does not grow with the list. */
export class NameFinder {
  /** Aliases of several entities. Each counts only in a text that also names just one of them in another way. */
  readonly ambiguous: string[] = [];
  private readonly root: TrieNode = {};
  private readonly starts: NameStarts;
  private readonly aliases = new Map<string, readonly string[]>();
  private readonly sharers = new Set<string>();
  /** Each name under its lower case. It is made on first use, as finding needs none. */
  private names?: Map<string, string>;
  /** Likewise, the entity of each alias's `bareName`, or nothing if there are several. */
  private bareNames?: Map<string, string | undefined>;

  /** A plain name is its own only alias. */
  constructor(entities: Iterable<string | KnownEntity>) {
    const known = [...entities].map((item) =>
      typeof item === 'string' ? { name: item, aliases: [item] } : item,
    );
    const owners = new Map<Spelling, string>();
    const shared = new Map<Spelling, string>();
    for (const { name, aliases } of known) {
      this.aliases.set(name, this.aliases.get(name) ?? aliases);
      for (const alias of aliases) {
        const spelling = this.spellingOf(alias);
        if (alias === name) owners.set(spelling, name);
        if (spelling.entities.at(-1) !== name && spelling.entities.push(name) > 1)
          shared.set(spelling, alias);
      }
    }
    for (const [spelling, alias] of shared) {
      const owner = owners.get(spelling);
      spelling.entities = owner === undefined ? [...new Set(spelling.entities)] : [owner];
      if (spelling.entities.length === 1) continue;
      this.ambiguous.push(alias);
      for (const name of spelling.entities) this.sharers.add(name);
    }
    const firsts = this.root.next ?? new Map<string, TrieNode>();
    this.starts = new NameStarts(firsts.keys(), (unit) => firsts.has(plain(unit).toLowerCase()));
  }

  private spellingOf(alias: string): Spelling {
    const units = (alias.match(UNIT) ?? []).map(plain);
    const keys = units.map((unit) => unit.toLowerCase());
    const node = nodeAt(this.root, keys);
    const written = units.join('');
    let spelling = node.spellings?.find((other) => other.written === written);
    if (!spelling) {
      spelling = { written, capitals: capitalsOf(written), entities: [] };
      (node.spellings ??= []).push(spelling);
      node.spellings.sort((a, b) => b.capitals.length - a.capitals.length);
    }
    return spelling;
  }

  /** The entity that has this name, or that alone has it as an alias. */
  entityCalled(name: string): string | undefined {
    if (this.aliases.has(name)) return name;
    const units = (name.match(UNIT) ?? []).map(plain);
    const node = units.reduce<TrieNode | undefined>(
      (at, unit) => at?.next?.get(unit.toLowerCase()),
      this.root,
    );
    const { entities } = closest(node?.spellings ?? [], units.join('')) ?? node?.spellings?.[0] ?? {};
    if (entities?.length === 1) return entities[0];
    this.names ??= new Map(Array.from(this.aliases.keys(), (known) => [known.toLowerCase(), known]));
    return this.names.get(name.toLowerCase());
  }

  /** The one entity with an alias that differs from this name only in case or in a legal suffix. */
  entityLike(name: string): string | undefined {
    if (!this.bareNames) {
      this.bareNames = new Map();
      for (const [entity, aliases] of this.aliases) {
        for (const bare of new Set(aliases.map(bareName)))
          this.bareNames.set(bare, this.bareNames.has(bare) ? undefined : entity);
      }
    }
    return this.bareNames.get(bareName(name));
  }

  /** All that it knows, by which a stopped job tells whether its list has changed. */
  toJSON(): unknown {
    return [...this.aliases];
  }

  aliasesOf(entity: string): readonly string[] {
    return this.aliases.get(entity) ?? [];
  }

  sharesAlias(entity: string): boolean {
    return this.sharers.has(entity);
  }

  /** The entities of a text, in the order of their first mentions. Those it is known to be `about` count as named. */
  find(text: string, about: readonly string[] = []): FoundEntity[] {
    const mentions = longestFirst(this.candidates(text), text.length);
    if (mentions.length === 0) return [];
    let certain: Set<string> | undefined;
    const owners = new Map<string[], string | undefined>();
    const ownerOf = (entities: string[]): string | undefined => {
      if (entities.length === 1) return entities[0];
      certain ??= new Set([
        ...about,
        ...mentions.flatMap((other) => (other.entities.length === 1 ? other.entities : [])),
      ]);
      if (!owners.has(entities)) {
        const named = entities.filter((entity) => certain!.has(entity));
        owners.set(entities, named.length === 1 ? named[0] : undefined);
      }
      return owners.get(entities);
    };
    const found = new Map<string, FoundEntity>();
    for (const { start, end, entities } of mentions) {
      const name = ownerOf(entities);
      if (name === undefined) continue;
      if (!found.has(name)) found.set(name, { name, spans: [] });
      found.get(name)!.spans.push({ start: toPoints(text, start), end: toPoints(text, end) });
    }
    return [...found.values()];
  }

  private candidates(text: string): Mention[] {
    const mentions: Mention[] = [];
    for (let first, from = 0; (first = unitFrom(text, this.starts.next(text, from)));) {
      const start = first.index;
      from = start + first[0].length;
      let node: TrieNode | undefined = this.root;
      let written = '';
      for (let match: typeof first | null = first; match;) {
        const [unit, end] = [plain(match[0]), match.index + match[0].length] as [string, number];
        node = node.next?.get(unit.toLowerCase());
        if (!node) break;
        written += unit;
        const spelling = node.spellings && closest(node.spellings, written);
        if (spelling && !isInsideWord(text, start) && !isInsideWord(text, end))
          mentions.push({ start, end, entities: spelling.entities });
        match = node.next ? unitFrom(text, end) : null;
      }
    }
    return mentions;
  }
}

/** Keeps each mention that overlaps no longer one that is kept, nor an earlier one of its length. In text order. */
function longestFirst(mentions: Mention[], textLength: number): Mention[] {
  if (mentions.every(({ start }, index) => start >= (mentions[index - 1]?.end ?? 0))) return mentions;
  const taken = new Uint8Array(textLength);
  return mentions
    .sort((a, b) => b.end - b.start - (a.end - a.start))
    .filter(({ start, end }) => {
      // What is taken is at least as long, so it cannot lie strictly inside.
      const isFree = !taken[start] && !taken[end - 1];
      if (isFree) taken.fill(1, start, end);
      return isFree;
    })
    .sort((a, b) => a.start - b.start);
}
