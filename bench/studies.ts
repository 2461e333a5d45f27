// The crash-risk study at the paper's size, on a made-up market: each step, and the whole sequence.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { table } from '../src/cli/format.js';
import { writeWorld } from '../test/studies/paper/world.js';
import { ourCommand, timeProcess } from './process.js';

const { firms } = new Command()
  .option('--firms <n>', 'each with 8 years of daily prices and 62 items a year', Number, 2300)
  .parse()
  .opts<{ firms: number }>();

const folder = mkdtempSync(join(tmpdir(), 'bert-dca-bench-'));
const file = (name: string): string => join(folder, name);
try {
  const config = writeWorld(folder, { firms, years: 8, itemsPerFirmYear: 62 });
  const prices = ['--prices', file('prices.csv')];
  const steps = {
    index: [
      file('news.csv'),
      '--aliases',
      file('aliases.csv'),
      '--out',
      file('index.csv'),
      '--mentions',
      file('mentions.csv'),
    ],
    crash: [...prices, '--market', file('market.csv'), '--out', file('crash.csv')],
    regress: [
      ...['crash', 'index', 'firms'].flatMap((name) => ['--data', file(`${name}.csv`)]),
      ...[
        '--formula',
        'ncskew ~ l(index) + l(ret) + l(sigma) + l(size) | firm + period',
        '--cluster',
        'firm',
      ],
    ],
    backtest: ['--scores', file('mentions.csv'), ...prices, '--out', file('backtest')],
    paper: [config, '--out', file('paper')],
  };
  const rows = Object.entries(steps).map(([step, args]) => {
    const { seconds, peakMemoryBytes } = timeProcess(ourCommand('study', step, ...args));
    return [`study ${step}`, seconds.toFixed(1), (peakMemoryBytes / 1e9).toFixed(2)];
  });
  console.log(`${firms * 8 * 62} items, ${firms * 8} firm-years`);
  console.log(table([['Command', 'Seconds', 'GB'], ...rows]));
} finally {
  rmSync(folder, { recursive: true });
}
