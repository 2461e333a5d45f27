import { counted } from '../../base/counted.js';
import { InputError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import { firstPlaces } from './notes.js';
import { quoted } from '../../base/lists.js';

/** A database's column of firms is named by about half of their headlines, and a wrong column by next to none. */
const LEAST_NAMED_SHARE = 0.2;
/** A file that is sorted by firm may begin with a few that go by other names. */
const NAMES_TO_JUDGE_EARLY = 20;
const ROWS_TO_JUDGE_EARLY = 1000;

/** What a row says about whether its entity's column is the right one. */
export type Evidence = 'for' | 'against' | undefined;

/** Counts the rows whose text does not name their entity, to tell of them, and to catch a misnamed column. */
export class UnnamedCount {
  private count = 0;
  private readonly first: { place: string }[] = [];
  private readonly evidence = { for: 0, against: 0 };
  /** Each with its first place. */
  private readonly missing = new Map<string, string>();

  constructor(private readonly file: string) {}

  add(place: string, entity: string, isUnnamed: boolean, evidence: Evidence): void {
    if (isUnnamed && this.count++ < 4) this.first.push({ place });
    if (evidence) this.evidence[evidence]++;
    if (evidence === 'against' && this.missing.size < NAMES_TO_JUDGE_EARLY && !this.missing.has(entity))
      this.missing.set(entity, place);
  }

  /** Before the end, this spares a long job that would be refused anyway. */
  requireRightColumn(isEnd: boolean): void {
    const { for: named, against } = this.evidence;
    const isEnough = isEnd
      ? against > 1
      : against > ROWS_TO_JUDGE_EARLY && this.missing.size === NAMES_TO_JUDGE_EARLY;
    if (!isEnough || named >= LEAST_NAMED_SHARE * (named + against)) return;
    const examples = [...this.missing].slice(0, 3).map(([name, place]) => `${place}: ${quoted(name)}`);
    throw new InputError(
      `${this.file}: in ${against} of ${named + against} rows the entity is not in the text (${examples.join('; ')}). ` +
        'Name the right column with --set data.columns.entity=NAME. If it is right, list its entities with --aliases.',
    );
  }

  report({ onEvent }: Observed): void {
    const message =
      `${this.file}: in ${counted(this.count, 'row')} the text does not name the entity (${firstPlaces(this.first)}), ` +
      'which is read as the firm that the text is about. --aliases can give its other names';
    if (this.count > 0) notify(onEvent, message);
  }
}
