import { InputError } from '../../errors.js';
import { type Entry, type Fields, inputError } from '../../io/table/entry.js';
import { Locator } from '../entities/locator.js';
import type { NameFinder } from '../entities/name-finder.js';
import { type Convert, recogniseShape } from '../formats/shapes.js';
import { type Checked, checkRow, type RawRow, written } from './check-row.js';
import { type Dataset, isUnnamed } from './example.js';
import { type LabelReader, labelReader, numberIn, unifyLabels } from './labels.js';
import { firstPlaces, NoteCount } from './notes.js';
import { type ReadOptions, RowReader } from './rows.js';
import { UnnamedCount } from './unnamed.js';

/** What rows in memory are called in messages. */
export const ROWS_NAME = 'rows';
/** Past this share of absent entities, the likelier cause is a wrong column than a few slips. */
const MAX_ABSENT_SHARE = 0.05;
/** Enough to mend a spreadsheet in one go. */
const FAULTS_SHOWN = 10;

/** Turns a file's entries into examples, all at once or chunk by chunk. */
export class DatasetBuilder {
  private readonly rows: RowReader;
  private readonly readLabel?: LabelReader;
  private readonly locator: Locator;
  private readonly unnamed: UnnamedCount;
  private convert?: Convert;
  private readonly counts = { entries: 0, rows: 0, examples: 0 };
  private readonly absent = new NoteCount();
  private readonly unusable = new NoteCount();
  /** Only with labels, where they end the reading. */
  private readonly faults: { place: string; fault: string }[] = [];

  constructor(
    private readonly file: string,
    private readonly options: ReadOptions,
    finder?: NameFinder,
  ) {
    this.locator = new Locator(finder, options.exactNames);
    this.unnamed = new UnnamedCount(file);
    this.rows = new RowReader(file, options);
    this.readLabel = options.labelled ? labelReader(options) : undefined;
  }

  add(entries: Entry[]): Dataset {
    const { file, options } = this;
    const faulty = entries.find(({ fault }) => fault !== undefined);
    // A file that starts with nothing readable is of the wrong kind, and one message says so best.
    const isHopeless = this.counts.entries === 0 && entries.every(({ fault }) => fault !== undefined);
    if (faulty && (options.labelled || isHopeless)) throw inputError(file, faulty.place, faulty.fault!);
    this.counts.entries += entries.length;
    this.convert ??= recogniseShape(entries, options);
    const { rows, wholeText } = this.rows.read(this.convert?.(entries) ?? entries);

    const dataset: Dataset = { file, sha256: '', examples: [], unusable: [], repaired: [] };
    dataset.roleColumns = this.rows.roleColumns;
    if (options.entities) dataset.withoutEntities = [];
    for (const row of rows) {
      if (options.entities && !wholeText && namesNoEntity(row)) this.findEntities(dataset, row);
      else this.keep(dataset, row.place, row.fields, this.check(row, wholeText));
    }
    const [first, ...more] = this.faults;
    if (first) {
      const others = more.length > 0 ? ` More rows have faults: ${firstPlaces(more, FAULTS_SHOWN)}` : '';
      throw inputError(file, first.place, first.fault + others);
    }
    this.requireRightColumn(false);
    if (options.labelled) unifyLabels(dataset.examples);
    return dataset;
  }

  /** Refuses what only the whole file can show to be wrong. */
  finish(): void {
    const { file, counts, absent, unusable } = this;
    if (counts.entries === 0) {
      throw new InputError(`${file}: no rows. Give at least one, below a header if the file is CSV or TSV.`);
    }
    const tooMany = absent.count > Math.max(1, MAX_ABSENT_SHARE * counts.rows);
    if (!this.options.labelled || (!tooMany && counts.examples > 0)) {
      this.requireRightColumn(true);
      return this.unnamed.report(this.options);
    }
    const notes = tooMany ? absent : unusable;
    const fix =
      absent.count > 0
        ? 'Write each entity as its text has it, list its names with --aliases, or name the right column with --set data.columns.entity=NAME.'
        : 'Give rows that have a labelled entity.';
    throw new InputError(
      `${file}: ${notes.count} of ${counts.rows} rows cannot be used (${notes.examples()}). ${fix}`,
    );
  }

  /** A program's request for a few predictions has no column to misname. */
  private requireRightColumn(isEnd: boolean): void {
    if (this.options.labelled || this.file !== ROWS_NAME) this.unnamed.requireRightColumn(isEnd);
  }

  private check(row: RawRow, wholeText: boolean): Checked {
    const checked = checkRow(row, wholeText, this.locator, this.readLabel);
    if (!('example' in checked)) return checked;
    const { example, evidence } = checked;
    if (!wholeText) this.unnamed.add(row.place, example.entity!, isUnnamed(example), evidence);
    if (this.readLabel && this.options.thresholds !== undefined)
      example.score = numberIn(written(row.values.label));
    return checked;
  }

  private findEntities(dataset: Dataset, row: RawRow): void {
    const { place, fields } = row;
    const checked = this.check({ ...row, emptyList: false }, true);
    if (!('example' in checked)) return this.keep(dataset, place, fields, checked);
    const found = this.options.entities!(checked.example.text);
    if (found.length === 0) dataset.withoutEntities!.push({ place, fields });
    for (const { entity, spans, fields: more } of found) {
      this.keep(
        dataset,
        place,
        { ...fields, entity, ...more },
        { example: { ...checked.example, entity, spans } },
      );
    }
  }

  private keep(dataset: Dataset, place: string, fields: Fields, checked: Checked): void {
    const origin = { index: this.counts.rows++, place, fields };
    if ('example' in checked) {
      this.counts.examples++;
      dataset.examples.push(Object.assign(checked.example, origin));
      if (checked.mended !== undefined) dataset.repaired.push({ ...origin, cause: checked.mended });
      return;
    }
    if ('fault' in checked && this.options.labelled) return void this.faults.push({ place, ...checked });
    const note = {
      ...origin,
      cause: 'fault' in checked ? checked.fault.replace(/\.$/, '') : checked.setAside,
    };
    dataset.unusable.push(note);
    this.unusable.add(this.file, [note]);
    if ('absent' in checked) this.absent.add(this.file, [note]);
  }
}

function namesNoEntity({ values: { entity, start, end }, emptyList }: RawRow): boolean {
  const isBlank = (value: unknown): boolean =>
    (typeof value !== 'object' || !value) && written(value).trim() === '';
  return emptyList === true || [entity, start, end].every(isBlank);
}
