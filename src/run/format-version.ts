import { InputError } from '../errors.js';

/** Runs, bundles and sweeps open in every later release, but an earlier one would misread them. */
export function requireKnownFormat(file: string, format: number, newest: number): void {
  if (format <= newest) return;
  throw new InputError(
    `${file}: format ${format} is newer than this release reads (${newest}). Upgrade bert-dca.`,
  );
}
