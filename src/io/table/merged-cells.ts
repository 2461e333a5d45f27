import { posix } from 'node:path';
import { Parser } from 'htmlparser2';
import { type GridRow, isFilled } from './grid.js';

// read-excel-file does not report merged cells, so their ranges are read from the workbook's XML.

/** A workbook's XML files, by their paths in its archive. */
export type Parts = Record<string, Uint8Array<ArrayBuffer>>;

const withoutPrefix = (name: string): string => name.slice(name.indexOf(':') + 1);

/** The attributes of each such element. Parsing starts at the name's first use, as a sheet's cells come before. */
function elements(xml: Parts[string] | undefined, name: string): Record<string, string | undefined>[] {
  const bytes = xml && Buffer.from(xml.buffer, xml.byteOffset, xml.length);
  const first = bytes?.indexOf(name) ?? -1;
  if (!bytes || first < 0) return [];
  const found: Record<string, string>[] = [];
  function onopentag(tag: string, attributes: Record<string, string>): void {
    if (withoutPrefix(tag) !== name) return;
    found.push(
      Object.fromEntries(Object.entries(attributes).map(([key, value]) => [withoutPrefix(key), value])),
    );
  }
  new Parser({ onopentag }, { xmlMode: true }).end(bytes.toString('utf8', bytes.lastIndexOf('<', first)));
  return found;
}

/** For each sheet, in the workbook's order, its merged ranges, such as `C5:C7`. */
export function mergedRanges(parts: Parts): string[][] {
  const links = elements(parts['xl/_rels/workbook.xml.rels'], 'Relationship');
  return elements(parts['xl/workbook.xml'], 'sheet').map(({ id }) => {
    const target = links.find(({ Id }) => Id === id)?.Target ?? '';
    return elements(parts[posix.resolve('/xl', target).slice(1)], 'mergeCell').map(({ ref = '' }) => ref);
  });
}

/**
 * A cell that is merged downwards, such as one headline beside its three firms, belongs to each of its rows. A row
 * with nothing of its own only makes the one above it taller, and stays empty.
 */
export function fillMerged(rows: GridRow[], ranges: string[]): GridRow[] {
  for (const range of ranges) {
    const [, letters = '', top, bottom] = /^([A-Z]+)(\d+):[A-Z]+(\d+)$/.exec(range) ?? [];
    const column = [...letters].reduce((number, letter) => 26 * number + parseInt(letter, 36) - 9, 0) - 1;
    const value = rows[Number(top) - 1]?.cells[column];
    if (!value) continue;
    for (const { cells } of rows.slice(Number(top), Number(bottom))) {
      if (cells.some(isFilled)) cells[column] ||= value;
    }
  }
  return rows;
}
