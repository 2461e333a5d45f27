// CPU time and peak memory of reading 100,000 and 1,000,000 rows, whole and as a stream: `npx tsx bench/reading.ts`.
// Each reading runs in a process of its own, on the built package, so that its peak is its own.
import { appendFileSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ByteWriter, ParquetWriter, schemaFromColumnData } from 'hyparquet-writer';
import { packageFile } from '../src/base/paths.js';
import { jsonLines } from '../src/io/json-lines.js';
import { csvLines } from '../src/io/table/write.js';
import { timeProcess } from './process.js';

type Row = Record<'text' | 'entity' | 'label', string>;

const SIZES = [100_000, 1_000_000];
const PIECE_ROWS = 20_000;
const LABELS = ['negative', 'neutral', 'positive'];

function* pieces(size: number): Generator<Row[]> {
  for (let first = 0; first < size; first += PIECE_ROWS) {
    yield Array.from({ length: PIECE_ROWS }, (_, offset) => {
      const n = first + offset;
      const entity = `Firm${n % 5000}`;
      // Every other text has a comma, and so is quoted in CSV.
      const text = `${entity} said quarterly profit rose to ${n} million${n % 2 ? ',' : ''} as its rivals cut prices`;
      return { text, entity, label: LABELS[n % 3]! };
    });
  }
}

function writeText(
  file: string,
  size: number,
  format: (rows: Row[], isFirst: boolean) => Iterable<string>,
): void {
  let isFirst = true;
  for (const rows of pieces(size)) {
    appendFileSync(file, [...format(rows, isFirst)].join(''));
    isFirst = false;
  }
}

const WRITERS: Record<string, (file: string, size: number) => void> = {
  jsonl: (file, size) => writeText(file, size, jsonLines),
  csv: (file, size) => writeText(file, size, (rows, header) => csvLines(rows, { header })),
  json(file, size) {
    writeText(file, size, (rows, isFirst) => [isFirst ? '[' : ',', JSON.stringify(rows).slice(1, -1)]);
    appendFileSync(file, ']');
  },
  parquet(file, size) {
    const columns = (rows: Row[]) =>
      (['text', 'entity', 'label'] as const).map((name) => ({
        name,
        data: rows.map((row) => row[name]),
        type: 'STRING' as const,
      }));
    const writer = new ByteWriter();
    const parquet = new ParquetWriter({ writer, schema: schemaFromColumnData({ columnData: columns([]) }) });
    for (const rows of pieces(size)) parquet.write({ columnData: columns(rows), rowGroupSize: PIECE_ROWS });
    parquet.finish();
    writeFileSync(file, new Uint8Array(writer.getBuffer()));
  },
};

const READER = `
  import { readDataset, streamDataset } from '${pathToFileURL(packageFile('dist/data/rows/dataset.js')).href}';
  const [, file, mode] = process.argv;
  const chunks = mode === 'whole' ? [await readDataset(file, { labelled: true })] : streamDataset(file, { labelled: false });
  let rows = 0;
  for await (const { examples } of chunks) rows += examples.length;
  console.log(rows);
`;

const folder = mkdtempSync(join(tmpdir(), 'bert-dca-reading-'));
try {
  const results: object[] = [];
  for (const format of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(WRITERS)) {
    for (const size of SIZES) {
      const file = join(folder, `${size}.${format}`);
      WRITERS[format]!(file, size);
      for (const mode of ['stream', 'whole']) {
        const command = [process.execPath, '--input-type=module', '-e', READER, file, mode];
        const { stdout, cpuSeconds, peakMemoryBytes } = timeProcess(command);
        const fileMiB = Math.round(statSync(file).size / 2 ** 20);
        const used = {
          cpuSeconds: Number(cpuSeconds.toFixed(1)),
          peakMiB: Math.round(peakMemoryBytes / 2 ** 20),
        };
        results.push({ format, mode, fileMiB, rows: Number(stdout), ...used });
      }
      rmSync(file);
    }
  }
  console.table(results);
} finally {
  rmSync(folder, { recursive: true });
}
