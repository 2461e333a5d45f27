import { InputError } from '../../errors.js';
import type { REPEATS } from '../choices.js';
import { countDropped, type Dropped } from '../dropped.js';
import { isMissing, textOf } from '../input/collector.js';
import type { Moments } from '../input/moments.js';
import { cleanText, isAnnouncement, joinParts } from './clean.js';
import type { Linker, Links } from './linking.js';
import type { NewsFile } from './news-file.js';
import { RepeatFinder } from './repeats.js';

export interface FilterOptions {
  /** Drops an item whose firms had the same text on that `day`, the default, or `ever`. */
  repeats?: (typeof REPEATS)[number];
  dropAnnouncements?: boolean;
  /** Values of the type or source column whose items are dropped. */
  dropTypes?: readonly string[];
}

/** A piece of news that is to be scored. */
export interface Item extends Links {
  /** From 0. */
  row: number;
  text: string;
}

/** A stopped job loses one chunk at most. Where a chunk ends depends on its items alone, as resuming requires. */
const CHUNK_ITEMS = 2048;
const CHUNK_CHARACTERS = 2 ** 22;

/** A repeat's time counts if it is the earlier, so the order of the file does not. An unknown time is the day's last. */
function keepEarlier({ days, seconds }: Moments, first: number, repeat: number): void {
  const timeOf = (row: number): number => (Number.isNaN(seconds[row]) ? Infinity : seconds[row]!);
  if (days[repeat] === days[first] ? timeOf(repeat) < timeOf(first) : days[repeat]! < days[first]!) {
    days[first] = days[repeat]!;
    seconds[first] = seconds[repeat]!;
  }
}

function writtenIn(cell: unknown): string {
  const text = textOf(cell);
  return text.length < 8 && isMissing(text) ? '' : text;
}

/** The cleaned and linked items, in chunks. Every other row is counted in `dropped`, under its first reason. */
export async function* itemsOf(
  file: NewsFile,
  link: Linker,
  options: FilterOptions,
  dropped: Dropped,
): AsyncGenerator<Item[]> {
  const { repeats = 'day', dropAnnouncements, dropTypes = [] } = options;
  if (dropTypes.length > 0 && file.kindColumns.length === 0)
    throw new InputError(`${file.name}: no type column for --drop-type. Name it with --column type=NAME.`);
  const unwanted = new Set(dropTypes.map((type) => type.trim().toLowerCase()));
  const seen = new RepeatFinder(file.length);

  function itemOf(fields: Record<string, unknown>, row: number): Item | string {
    const day = file.moments.days[row]!;
    if (Number.isNaN(day)) return 'no date';
    const cells = file.textColumns.map((name) => writtenIn(fields[name]));
    const kinds = file.kindColumns.map((name) => textOf(fields[name]).toLowerCase());
    if (kinds.some((kind) => unwanted.has(kind))) return 'unwanted type or source';
    if (dropAnnouncements && isAnnouncement(kinds, cells)) return 'company announcement';
    const text = joinParts(cells.map(cleanText));
    if (text === '') return 'no text';
    const links = link(text, row);
    if (typeof links === 'string') return links;
    if (repeats !== 'keep') {
      const key = `${repeats === 'day' ? day : ''}\t${links.firms.join('\t')}\t${text.toLowerCase()}`;
      const first = seen.firstWith(key, row);
      keepEarlier(file.moments, first, row);
      if (first !== row) return 'repeat';
    }
    return { row, text, firms: links.firms, found: links.found };
  }

  let [chunk, characters, row]: [Item[], number, number] = [[], 0, 0];
  for await (const entries of file.records()) {
    for (const { fields } of entries) {
      const item = itemOf(fields, row++);
      if (typeof item === 'string') countDropped(dropped, item);
      else if (chunk.push(item) === CHUNK_ITEMS || (characters += item.text.length) > CHUNK_CHARACTERS) {
        yield chunk;
        [chunk, characters] = [[], 0];
      }
    }
  }
  if (chunk.length > 0) yield chunk;
}
