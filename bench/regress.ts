// `study regress` against pyfixest, each as a whole process from a CSV file: `npx tsx bench/regress.ts`.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { packageFile } from '../src/base/paths.js';
import { seededRandom } from '../src/base/random.js';
import { wholeNumber } from '../src/cli/options.js';
import { writeRows } from '../src/studies/output.js';
import type { Fit } from '../src/studies/regress/fit.js';
import { pythonOption, race, run } from './measure.js';
import { ourCommand } from './process.js';

const REGRESSORS = ['tone', 'ret', 'sigma', 'size', 'leverage', 'roa'];
const FORMULA = `ncskew ~ ${REGRESSORS.join(' + ')} | firm + year`;
const YEARS = 12;
/** The paper's 17,000 firm-years are of 2,300 firms. */
const FIRMS_PER_ROW = 2300 / 17_000;

/** An unbalanced panel with gaps. */
function panel(length: number): object[] {
  const random = seededRandom('regress benchmark', length);
  const firms = Math.round(length * FIRMS_PER_ROW);
  const rows: object[] = [];
  for (let firm = 0; firm < firms; firm++) {
    const effect = random();
    for (let year = 0; year < YEARS; year++) {
      if (random() * ((firms - firm) * YEARS - year) >= length - rows.length) continue;
      const values = REGRESSORS.map(() => effect + year / YEARS + random());
      const ncskew = effect - 0.2 * values[0]! + random();
      const cells = [ncskew, ...values].map((value, at) => [
        REGRESSORS[at - 1] ?? 'ncskew',
        value.toFixed(6),
      ]);
      rows.push({ firm: String(firm).padStart(6, '0'), year: 2010 + year, ...Object.fromEntries(cells) });
    }
  }
  return rows;
}

const { rows, rounds, python } = new Command()
  .option('--rows <counts...>', 'the sizes of the panels', ['17000', '1000000'])
  .option('--rounds <count>', 'turns of each contender', wholeNumber, 3)
  .addOption(pythonOption())
  .parse()
  .opts<{ rows: string[]; rounds: number; python: string }>();

const folder = mkdtempSync(join(tmpdir(), 'bert-dca-regress-'));
try {
  const results = rows.map(wholeNumber).flatMap((length) => {
    const file = join(folder, `${length}.csv`);
    writeRows(file, panel(length));
    const peer = (demeaner: string): string[] => [
      python,
      packageFile('bench/peer/regress.py'),
      file,
      FORMULA,
      'firm',
      demeaner,
    ];
    // Untimed, so that Python has compiled its modules.
    run(python, peer('map').slice(1));
    const timings = race(
      {
        'bert-dca': ourCommand(
          'study',
          'regress',
          '--data',
          file,
          '--formula',
          FORMULA,
          '--cluster',
          'firm',
          '--json',
        ),
        'pyfixest, map': peer('map'),
        'pyfixest, lsmr': peer('lsmr'),
      },
      rounds,
    );
    const ours = (JSON.parse(timings['bert-dca'].stdout) as Fit).coefficients;
    return Object.entries(timings).map(([contender, { seconds, peakMemoryBytes, stdout }]) => {
      const { coefficients, reader = 'own' } = JSON.parse(stdout) as Fit & { reader?: string };
      const gaps = REGRESSORS.flatMap((name) =>
        (['estimate', 'se'] as const).map((field) =>
          Math.abs(coefficients[name]![field] - ours[name]![field]),
        ),
      );
      if (!(Math.max(...gaps) < 1e-6)) throw new Error(`${contender} differs by ${Math.max(...gaps)}.`);
      return {
        rows: length,
        contender,
        reader,
        seconds: Number(seconds.toFixed(2)),
        timesOurs: Number((seconds / timings['bert-dca'].seconds).toFixed(1)),
        peakMiB: Math.round(peakMemoryBytes / 2 ** 20),
      };
    });
  });
  console.table(results);
} finally {
  rmSync(folder, { recursive: true });
}
