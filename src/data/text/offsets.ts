import { groupBy } from '../../base/group-by.js';
import { quoted } from '../../base/lists.js';
import { sum } from '../../stats/summary.js';
import { runsOf } from '../formats/runs.js';
import { givenOffsets, type RawRow, written } from '../rows/check-row.js';
import type { Span } from '../rows/example.js';
import {
  CODE_POINTS,
  type Counting,
  COUNTINGS,
  dependsOnCounting,
  inCodePoints,
  UTF16_COUNTINGS,
} from './countings.js';
import { cutsWord, findMentionAt, holdsName, sliceCodePoints } from './spans.js';

/** A row that has a text and well-formed offsets. */
interface Located {
  row: RawRow;
  text: string;
  /** Empty if the row has offsets alone. */
  name: string;
  given: Span;
}

/** Where one counting puts the spans of one text, and how well each fits there. */
interface Placement {
  counting: Counting;
  spans: (Span | undefined)[];
  fits: number[];
}

const Fit = { none: 0, loose: 1, exact: 2 } as const;
/** Chinese has no word boundaries to go by, but no name starts with a comma or runs across a line. */
const LOOSE_ENDS = /^[\s,;:，。、；：！？]|[\s,;:，。、；：！？]$|[\r\n，。]/;

const isSame = (a?: Span, b?: Span): boolean => a?.start === b?.start && a?.end === b?.end;
const shown = ({ start, end }: Span): string => `${start}-${end}`;

function withHighest<Item>(items: Item[], score: (item: Item) => number): Item[] {
  const highest = Math.max(...items.map(score));
  return items.filter((item) => score(item) === highest);
}

function locate(row: RawRow): Located[] {
  const { text, entity, start, end } = row.values;
  if (typeof text !== 'string' || (row.fault ?? row.setAside) !== undefined) return [];
  const given = givenOffsets(written(start).trim(), written(end).trim());
  return given && !('fault' in given) ? [{ row, text, name: written(entity).trim(), given }] : [];
}

function fitOf({ text, name }: Located, span: Span | undefined): number {
  if (span === undefined) return Fit.none;
  const found = sliceCodePoints(text, span);
  if (name !== '')
    return holdsName(text, name, span) ? Fit.exact : found.trim() === name ? Fit.loose : Fit.none;
  if (found.trim() === '' || cutsWord(text, span)) return Fit.none;
  return LOOSE_ENDS.test(found) ? Fit.loose : Fit.exact;
}

function placementsOf(targets: Located[]): Placement[] {
  const given = targets.map((target) => target.given);
  return COUNTINGS.map((counting) => {
    const spans = inCodePoints(targets[0]!.text, given, counting);
    return { counting, spans, fits: targets.map((target, at) => fitOf(target, spans[at])) };
  });
}

function move(target: Located, span: Span, { name }: Counting): void {
  const { row, given } = target;
  const repair = `offsets ${shown(given)} count ${name}; moved to ${shown(span)}`;
  row.mended = row.mended === undefined ? repair : `${row.mended}; ${repair}`;
  Object.assign(row.values, (target.given = span));
}

/** Offsets that miss their name go to its nearest mention, which must not be the one that another row means. */
function setAsideCollisions(targets: Located[]): void {
  for (const [name, namesakes] of groupBy(targets, (target) => target.name)) {
    if (name === '' || namesakes.length < 2) continue;
    const landings = namesakes.map(({ text, given }) => findMentionAt(text, name, given).spans[0]);
    namesakes.forEach(({ row, given }, at) => {
      const landing = landings[at];
      if (landing === undefined || isSame(landing, given)) return;
      const isTaken = namesakes.some(
        ({ given: { start, end } }, other) =>
          (end <= given.start || start >= given.end) && isSame(landings[other], landing),
      );
      if (isTaken)
        row.setAside ??= `offsets ${shown(given)} do not hold ${quoted(name)}, and its nearest mention is another row's`;
    });
  }
}

/**
 * Turns the offsets of a file's rows into code points, chunk by chunk. One span can fit a wrong counting by chance,
 * so a text's spans choose together. Where they leave a choice, the file's other texts make it.
 */
export class OffsetReader {
  private readonly fitInFile = new Map(COUNTINGS.map((counting) => [counting, 0]));

  /** Mends the rows, or sets them aside, in place. */
  recount(rows: RawRow[]): void {
    const withOffsets = rows.filter(({ values }) => values.start !== undefined);
    const texts = runsOf(withOffsets, (a, b) => a.values.text === b.values.text);
    const doubtful = texts
      .filter((run) => {
        const end = run.reduce((last, { values }) => Math.max(last, Number(values.end) || 0), 0);
        return dependsOnCounting(written(run[0]!.values.text), end);
      })
      .map((run) => run.flatMap(locate))
      .filter((targets) => targets.length > 0)
      .map((targets) => ({ targets, placements: placementsOf(targets) }));
    for (const { counting, fits } of doubtful.flatMap(({ placements }) => placements))
      this.fitInFile.set(counting, this.fitInFile.get(counting)! + sum(fits));
    for (const { targets, placements } of doubtful) this.settle(targets, placements);
    for (const run of texts) if (run.length > 1) setAsideCollisions(run.flatMap(locate));
  }

  private settle(targets: Located[], placements: Placement[]): void {
    const usual = targets[0]!.row.utf16 ? UTF16_COUNTINGS : [CODE_POINTS];
    const best = [
      ({ fits }: Placement): number => fits.filter((fit) => fit > Fit.none).length,
      ({ counting }: Placement): number => this.fitInFile.get(counting)!,
      ({ counting }: Placement): number => Number(usual.includes(counting)),
    ].reduce(withHighest, placements);
    targets.forEach((target, at) => {
      const fitting = best.filter(({ fits }) => fits[at]! > Fit.none);
      const [first = best[0]!] = fitting;
      const span = first.spans[at];
      if (span === undefined) return;
      const rival = fitting.find(({ spans }) => !isSame(spans[at], span))?.spans[at];
      if (rival) {
        const choices = [span, rival].map(
          (one) => `${quoted(sliceCodePoints(target.text, one))} at ${one.start}`,
        );
        target.row.setAside = `offsets ${shown(target.given)} could mean ${choices.join(' or ')}, as tools differ in how they count line breaks and emoji`;
      } else if (!isSame(span, target.given)) move(target, span, first.counting);
    });
  }
}
