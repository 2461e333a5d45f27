import { quoted } from '../../base/lists.js';
import type { RawRow } from './check-row.js';

const LINK = /^https?:\/\/\S+$/i;
const DOCUMENT = String.raw`\.(?:txt|text|md|html?|xml|json|pdf|docx?)`;
const PATH = new RegExp(
  [
    String.raw`(?!https?:)[a-z][a-z\d+-]{1,20}://\S+`,
    // Label Studio's own addresses for uploads and storage.
    String.raw`/(?:data|tasks|storage-data)/\S+`,
    String.raw`(?:[.~]{0,2}/|[a-z]:[\\/]|\\\\)[^:,@，。]+${DOCUMENT}`,
    String.raw`[\w./\\%-]+${DOCUMENT}`,
  ]
    .map((form) => `^${form}$`)
    .join('|'),
  'i',
);

/** Finds the rows that say where their text is and do not hold it, as when a tool was given files to annotate. */
export class LocationCheck {
  private rows = 0;
  private links = 0;

  /** Gives those rows a fault, in place. */
  check(rows: RawRow[]): void {
    const textOf = ({ values: { text } }: RawRow): string => (typeof text === 'string' ? text.trim() : '');
    const links = rows.filter((row) => LINK.test(textOf(row)));
    this.rows += rows.length;
    this.links += links.length;
    // Now and then a tweet is nothing but a link, though no one marks a span in it.
    const areAddresses = 2 * this.links > this.rows;
    for (const row of [
      ...links.filter(({ values }) => areAddresses || (values.start ?? '') !== ''),
      ...rows.filter((row) => PATH.test(textOf(row))),
    ])
      row.fault ??= `${quoted(textOf(row))} is a path or URL in place of the text. Put the text itself there.`;
  }
}
