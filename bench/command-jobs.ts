import { join } from 'node:path';
import { seededRandom } from '../src/base/random.js';
import { convertData } from '../src/data/convert.js';
import { periodLabel } from '../src/studies/calendar.js';
import { writeRows } from '../src/studies/output.js';
import { writeWorld } from '../test/studies/paper/world.js';

export type Size = 'small' | 'large';

/** One piece of work, as a command and as a call. `out` is a path that is free. */
export interface Job {
  command: string;
  input: string;
  args: (out: string) => string[];
  call: string;
  options: (out: string) => object;
  /** A later job reads what it writes. */
  isNeeded?: boolean;
}

const SIZES = {
  small: { rows: 200, manyRows: 200, months: 12, world: { firms: 20, years: 5, itemsPerFirmYear: 10 } },
  large: {
    rows: 10_000,
    manyRows: 200_000,
    months: 96,
    world: { firms: 400, years: 15, itemsPerFirmYear: 40 },
  },
};
const encoder = 'sentence-transformers/all-MiniLM-L6-v2';

/**
 * A job whose options are its flags. The first `positional` of them go without their names, and `suffix` follows the
 * path of its `out`, if it writes one.
 */
function job(
  command: string,
  call: string,
  input: string,
  given: Record<string, unknown>,
  positional = 0,
  suffix?: string,
): Job {
  const options = (out: string): Record<string, unknown> => ({
    ...given,
    ...(suffix !== undefined && { out: out + suffix }),
  });
  const flagsOf = ([name, value]: [string, unknown], at: number): string[] => {
    if (value === true) return [`--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`];
    const values =
      name === 'set' ? Object.entries(value as object).map((pair) => pair.join('=')) : [value].flat();
    return values.flatMap((one) => (at < positional ? [String(one)] : [`--${name}`, String(one)]));
  };
  const words = command.split(',')[0]!.split(' ');
  return {
    command,
    call,
    input,
    options,
    args: (out) => [...words, ...Object.entries(options(out)).flatMap(flagsOf)],
  };
}

const needed = (own: Job): Job => ({ ...own, isNeeded: true });

export async function jobsFor(size: Size, source: string, folder: string): Promise<Job[]> {
  const { rows: most, manyRows, months, world } = SIZES[size];
  const file = (name: string): string => join(folder, name);
  const all = (await convertData({ data: source })).rows.slice(0, most);
  const [data, many] = [file('rows.csv'), file('many.csv')];
  writeRows(data, all);
  const [raw, texts] = [file('texts.csv'), [...new Set(all.map(({ text }) => text))]];
  writeRows(
    raw,
    texts.map((text) => ({ text })),
  );
  // A number keeps the copies of a text apart.
  writeRows(
    many,
    Array.from({ length: manyRows }, (_, at) => ({
      ...all[at % all.length],
      text: `${all[at % all.length]!.text} ${at}`,
    })),
  );
  const random = seededRandom('counts');
  writeRows(
    file('counts.csv'),
    Array.from({ length: months }, (_, at) => ({
      period: periodLabel(24_000 + at, 'month'),
      negative: Math.round(80 + 30 * Math.sin(at / 5) + 40 * random()),
    })),
  );
  const config = writeWorld(folder, world);

  const names = file('names.csv');
  writeRows(
    names,
    Array.from({ length: manyRows / 2 }, (_, at) => ({ name: `${all[at]?.entity ?? `Firm ${at}`} Ltd` })),
  );
  const [rows, copies] = [`${all.length} rows`, `${manyRows} rows`];
  const firmYears = world.firms * world.years;
  const [items, days] = [`${firmYears * world.itemsPerFirmYear} items`, `${firmYears} firm-years`];
  const [model, bundle, prices] = [file('train'), file('export'), file('prices.csv')];
  const set = { 'train.epochs': 1 };
  const [train, test] = [file('data-split-rows/train.jsonl'), file('data-split-rows/test.jsonl')];
  const tables = ['study-crash.csv', 'study-index.csv', 'firms.csv'].map(file);
  const formula = 'ncskew ~ l(index) + l(sigma) + l(size) | firm + period';
  const text = all
    .slice(0, size === 'small' ? 1 : 10)
    .map((row) => row.text)
    .join(' ');
  return [
    job('data check', 'checkData', copies, { data: many, encoder }, 1),
    job('data convert', 'convertData', copies, { data: many }, 1, '.jsonl'),
    job(
      'data convert, aliases',
      'convertData',
      `${copies}, ${manyRows / 2} names`,
      { data: many, aliases: names },
      1,
      '.jsonl',
    ),
    job('data split', 'splitData', copies, { data: many }, 1, ''),
    needed(job('data split, rows', 'splitData', rows, { data }, 1, '')),
    job('lexicon check', 'checkLexicon', copies, { lexicon: ['builtin'], data: many, encoder }, 1),
    job('lexicon build', 'buildLexicon', copies, { data: many }, 0, '.json'),
    needed(job('train', 'train', `70% of ${rows}`, { data: train, encoder, set }, 0, '')),
    job(
      'train, taught',
      'train',
      `90% of ${rows}`,
      { data: train, unlabelled: test, teacher: model, encoder, set },
      0,
      '',
    ),
    job(
      'ablate',
      'ablate',
      `${rows}, 6 frozen cells`,
      { data, encoder, seeds: 2, lambda: [1], set: { ...set, 'encoder.freeze': true } },
      0,
      '',
    ),
    job(
      'ablate, learning curve',
      'ablate',
      `${rows}, 2 seeds at 50 and 100 rows`,
      { data, encoder, seeds: 2, rows: [50, 100], set: { ...set, 'encoder.freeze': true } },
      0,
      '',
    ),
    job('evaluate', 'evaluate', `20% of ${rows}`, { model, data: test }, 1),
    job('predict', 'predictToFile', rows, { model, data }, 1, '.jsonl'),
    job('data select', 'selectData', `100 of ${rows}`, { model, data, count: 100 }, 1, '.json'),
    job(
      'data review',
      'reviewData',
      `${rows}, 5 frozen folds`,
      { data, encoder, set: { ...set, 'encoder.freeze': true } },
      1,
    ),
    // The rows name no entities, so a model that finds them must come from elsewhere.
    needed(job('train, quickstart', 'train', 'the demo set', { config: 'quickstart' }, 1, '')),
    job(
      'predict, finding',
      'predictToFile',
      `${texts.length} texts`,
      { model: file('train-quickstart'), data: raw, findEntities: true },
      1,
      '.jsonl',
    ),
    job('explain', 'explain', `${text.length} characters`, { model, text }, 1),
    needed(job('export', 'exportModel', `gate on 20% of ${rows}`, { run: model, data: test }, 1, '')),
    job('compare', 'compare', `20% of ${rows}`, { baseline: bundle, candidate: model, data: test }, 2),
    job('verify', 'verify', 'that bundle', { bundle }, 1),
    job('predict, bundle', 'predictToFile', rows, { model: bundle, data }, 1, '.jsonl'),
    job('setup', 'setup', 'all cached', {}),
    job('doctor', 'doctor', '', {}),
    needed(
      job(
        'study index',
        'studyIndex',
        items,
        { news: file('news.csv'), aliases: file('aliases.csv') },
        1,
        '.csv',
      ),
    ),
    needed(job('study crash', 'studyCrash', days, { prices, market: file('market.csv') }, 0, '.csv')),
    job('study regress', 'studyRegress', days, { data: tables, formula, cluster: 'firm' }),
    job('study backtest', 'studyBacktest', days, { scores: tables[1], prices }, 0, ''),
    job('study paper', 'studyPaper', items, { config }, 1, ''),
    job('study tone', 'studyTone', copies, { files: [many] }, 1, ''),
    job('study contexts', 'studyContexts', rows, { files: [data] }, 1, ''),
    job('study dynamics', 'studyDynamics', `${months} months`, { data: file('counts.csv') }, 0, ''),
  ];
}
