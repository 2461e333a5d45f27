import { counted } from '../../base/counted.js';
import { notify, type Observed } from '../../events.js';
import type { Dataset, RowNote } from './example.js';

const NOTES_SHOWN = 3;

/** Counts one kind of note through a file or a stream, and keeps the first few for a single message. */
export class NoteCount {
  count = 0;
  private file = '';
  private readonly first: RowNote[] = [];

  add(file: string, notes: RowNote[]): this {
    this.file = file;
    this.count += notes.length;
    this.first.push(...notes.slice(0, NOTES_SHOWN - this.first.length));
    return this;
  }

  examples(): string {
    const shown = this.first.map(({ place, cause }) => `${place}: ${cause}`);
    return [...shown, ...(this.count > shown.length ? ['…'] : [])].join('; ');
  }

  report(verb: 'set aside' | 'mended', { onEvent }: Observed): void {
    const message = `${this.file}: ${verb} ${counted(this.count, 'row')} (${this.examples()})`;
    if (this.count > 0) notify(onEvent, message);
  }
}

export function reportNotes({ file, unusable, repaired }: Dataset, observer: Observed): void {
  new NoteCount().add(file, unusable).report('set aside', observer);
  new NoteCount().add(file, repaired).report('mended', observer);
}

/** As `notes.jsonl` lists them. */
export function notesOf({ unusable, repaired }: Dataset): object[] {
  return Object.entries({ 'set aside': unusable, mended: repaired }).flatMap(([action, notes]) =>
    notes.map(({ place, cause, fields }) => ({ place, action, cause, fields })),
  );
}

export function firstPlaces(notes: readonly { place: string }[], most = NOTES_SHOWN): string {
  const shown = notes.slice(0, most).map(({ place }) => place);
  return [...shown, ...(notes.length > most ? ['…'] : [])].join('; ');
}
