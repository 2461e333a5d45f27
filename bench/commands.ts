// Times every command, and its library function, on a small and a large input.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command } from 'commander';
import { packageFile } from '../src/base/paths.js';
import { table } from '../src/cli/format.js';
import { type Job, jobsFor, type Size } from './command-jobs.js';
import { ourCommand, timeProcess } from './process.js';

const { data, only, sizes } = new Command()
  .requiredOption('--data <file>', 'texts with sentiment labels, and no entities')
  .option('--only <commands...>', 'time these; those that others need run in any case')
  .option('--sizes <sizes...>', 'small, large or both', ['small', 'large'])
  .parse()
  .opts<{ data: string; only?: string[]; sizes: Size[] }>();

/** The call alone, in a process that has imported the library. */
function timeFunction({ call, options }: Job, out: string): number {
  const source = `const library = await import(${JSON.stringify(packageFile('dist/index.js'))});
    const start = performance.now();
    await library.${call}(${JSON.stringify(options(out))});
    console.log((performance.now() - start) / 1000);`;
  return Number(timeProcess([process.execPath, '--input-type=module', '-e', source]).stdout);
}

const scratch = mkdtempSync(join(tmpdir(), 'bert-dca-bench-'));
try {
  for (const size of sizes) {
    const folder = join(scratch, size);
    mkdirSync(folder);
    const rows = [[size, 'Input', 'Command, s', 'Function, s', 'GB']];
    for (const job of await jobsFor(size, resolve(data), folder)) {
      const isTimed = only?.includes(job.command) ?? true;
      if (!isTimed && !job.isNeeded) continue;
      const out = join(folder, job.command.replace(/\W+/g, '-'));
      const { seconds, peakMemoryBytes } = timeProcess(ourCommand(...job.args(out)));
      if (!isTimed) continue;
      const called = timeFunction(job, `${out}-called`);
      rows.push([
        job.command,
        job.input,
        ...[seconds, called, peakMemoryBytes / 1e9].map((value) => value.toFixed(2)),
      ]);
      console.error(rows.at(-1)!.join('  '));
    }
    console.log(`${table(rows)}\n`);
  }
} finally {
  rmSync(scratch, { recursive: true });
}
