import { statSync } from 'node:fs';

/** Changes when the file is written to, and is quick to get. A copy has another. */
export function fileStamp(file: string): string {
  const { size, mtimeMs } = statSync(file);
  return `${size}-${mtimeMs}`;
}
