import { pathToFileURL } from 'node:url';
import type { Tinypool } from 'tinypool';
import { packageFile } from '../base/paths.js';

/** Worker threads that run the default export of a compiled module, such as `studies/filings/read.js`. */
export async function openThreads(module: string, threads: number): Promise<Tinypool> {
  const { Tinypool } = await import('tinypool');
  return new Tinypool({
    filename: pathToFileURL(packageFile(`dist/${module}`)).href,
    minThreads: 1,
    maxThreads: threads,
    idleTimeout: 60_000,
    // A worker cannot take some of a main program's flags, such as --input-type.
    execArgv: [],
  });
}
