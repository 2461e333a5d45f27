import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { InputError } from '../../../src/errors.js';
import { isoDate } from '../../../src/studies/calendar.js';
import { type DynamicsOptions, studyDynamics } from '../../../src/studies/dynamics/dynamics.js';
import { cli } from '../../support/cli.js';
import { scratchFolder } from '../../support/machine.js';
import { monthlyRows } from './simulated.js';

const COUNTS = [30, 42, 35, 50, 61, 48, 40, 44];
const filtered = (data: object[], options: Partial<DynamicsOptions> = {}) =>
  studyDynamics({
    data,
    process: 'ricker',
    filterOnly: true,
    particles: 20,
    replicates: 2,
    threads: 1,
    ...options,
  });
const quarterlyRows = (counts: (number | null)[]) =>
  counts.map((negative, at) => ({ period: `${2010 + (at >> 2)}Q${(at % 4) + 1}`, negative }));
const negatives = async (...args: Parameters<typeof filtered>) =>
  (await filtered(...args)).series.map(({ negative }) => negative);

test('quarters become months that pass through their counts, and are never negative', async () => {
  const counts = fc.array(fc.oneof(fc.constant(0), fc.nat(900)), { minLength: 8, maxLength: 12 });
  await fc.assert(
    fc.asyncProperty(
      counts.filter((all) => all.some(Boolean)),
      async (given) => {
        const { series } = await filtered(quarterlyRows(given));
        expect(series.filter((point) => !point.interpolated).map((point) => point.negative)).toEqual(given);
        expect(series.every(({ negative }) => Number.isInteger(negative) && negative! >= 0)).toBe(true);
        expect([series[0]!.period, series.length]).toEqual(['2010M03', 3 * given.length - 2]);
      },
    ),
    { seed: 1, numRuns: 8 },
  );
  expect(await negatives(quarterlyRows(COUNTS), { interpolate: false })).toEqual(COUNTS);
});

test("a spline's months are no evidence, unless they are asked to be", async () => {
  const rows = quarterlyRows(COUNTS);
  const [usual, asked] = [await filtered(rows), await filtered(rows, { fitInterpolated: true })];
  expect([usual.observations, asked.observations]).toEqual([8, 22]);
  expect(usual.benchmarks).toEqual((await filtered(rows, { interpolate: false })).benchmarks);
  expect(usual.models[0]!.logLikelihood).toBeGreaterThan(asked.models[0]!.logLikelihood! / 2);
  expect([usual.cautions, asked.cautions]).toEqual([[], [expect.stringContaining('not independent')]]);
});

test('a gap stays a gap, whether its row is absent or empty, and in any order', async () => {
  const rows = quarterlyRows(COUNTS.toSpliced(2, 0, null as never));
  const { series, cautions, models } = await filtered(rows);
  expect(series.flatMap(({ negative }, at) => (negative === null ? at : []))).toEqual([4, 5, 6, 7, 8]);
  expect(cautions).toEqual([expect.stringContaining('for 1 quarter')]);
  expect((await filtered(rows.toSpliced(2, 1).reverse())).models).toEqual(models);
});

test("filings' dates show the frequency, and win over a yearly period beside them", async () => {
  const rows = COUNTS.map((negative, at) => {
    const period = 2010 + (at >> 2);
    return {
      period,
      date: `${period}-${['02-20', '04-25', '07-28', '10-24'][at % 4]}`,
      firm: 'KO',
      negative,
    };
  });
  const result = await filtered([...rows, { ...rows[0], firm: 'T' }, { ...rows[0], date: null }], {
    firm: 'ko',
  });
  expect(result.series).toEqual((await filtered(quarterlyRows(COUNTS))).series);
  expect(result.dropped).toEqual({ 'rows of another firm or of none': 1, 'rows with no date': 1 });
});

test('with a period, the rows of a period are added up', async () => {
  const rows = COUNTS.flatMap((count, at) =>
    [1, count - 1].map((negative) => ({ date: `2010-${at + 1}-05`, negative })),
  );
  expect(await negatives(rows, { period: 'month' })).toEqual(COUNTS);
});

const rows = monthlyRows(COUNTS);
const changed = (change: object) => rows.with(2, { ...rows[2]!, ...change });

test.each<[object[], Partial<DynamicsOptions>, RegExp]>([
  [changed({ negative: 0.02 }), {}, /row 3, column "negative": 0.02 is not a count/],
  [changed({ negative: -1 }), {}, /row 3, column "negative": -1 is not a count/],
  [changed({ negative: 1e12 }), {}, /over 500000000 words/],
  [changed({ period: '2000M2' }), {}, /row 3, column "period": row 2 is in 2000M02 too.*--period month/],
  [changed({ period: '2000Q1' }), {}, /row 3.*"2000Q1" is not a month/],
  [changed({ period: '2030M1' }), {}, /longest gap is between 2000M08 and 2030M01/],
  [changed({ period: '9000M1' }), {}, /over 10000 months/],
  [rows.slice(1), {}, /too short, with negative counts for 7 of the 8 months/],
  [monthlyRows(COUNTS.map(() => 0)), {}, /every negative count is 0/],
  [
    rows.map((row, at) => ({ ...row, firm: 'AB'[at % 2] })),
    {},
    /2 firms. Choose one of "A", "B" with --firm/,
  ],
  [changed({ firm: 'A' }), { firm: 'C' }, /no firm "C"/],
  [rows, { sentiment: 'positive' }, /no positive column/],
  [rows, { period: 'year' }, /is not a year. Leave out --period/],
  [rows, { fix: { beta: 1 } }, /no parameter "beta". Ricker has r, k/],
  [rows, { fix: { r: -1 } }, /--fix r=-1: give a number above 0/],
  [rows, { process: 'sir', start: { rho: 1 }, filterOnly: false }, /--start rho=1: .* below 1/],
  [rows, { fix: { r: 2 }, profile: ['r'], filterOnly: false }, /--profile r: it is not estimated/],
  [rows, { searchParticles: 1e7 }, /--search-particles 10000000: give a whole number from 10 to 1000000/],
])('refusal %# names its cause', async (data, options, message) => {
  await expect(filtered(data, options)).rejects.toSatisfy((error) => error instanceof InputError);
  await expect(filtered(data, options)).rejects.toThrow(message);
});

test("the command takes study tone's table and a price file, and writes a report", async () => {
  const cwd = scratchFolder();
  const dates = COUNTS.map((_, at) => `2010-0${at + 1}-15`);
  const write = (name: string, lines: string[]) => writeFileSync(join(cwd, name), lines.join('\n'));
  write('news.csv', [
    'firm,date,text',
    ...dates.map((date, at) => `KO,${date},a gain ${'loss '.repeat(COUNTS[at]!)}`),
  ]);
  write('KO.csv', [
    'Date,Adj Close',
    ...Array.from({ length: 200 }, (_, at) => `${isoDate(14610 + at)},${(70 + at) / 10}`),
  ]);
  await cli(['study', 'tone', 'news.csv', '--out', 'tone'], { cwd });
  const flags =
    '--process ricker --fix psi=20 --searches 1 --iterations 2 --search-particles 50 --particles 100';
  const args = `study dynamics --data tone/documents.csv --prices KO.csv --out out ${flags}`.split(' ');
  const { code, stdout, stderr } = await cli(args, { cwd });
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/^psi .* 20 +held$/m);
  expect(stderr).not.toContain('WARN');
  const lines = readFileSync(join(cwd, 'out/series.csv'), 'utf8').trim().split('\n');
  expect([lines[1], lines[8]]).toEqual([
    expect.stringMatching(/^2010M01,2010-01-31,30,.*,10$/),
    expect.stringMatching(/^2010M08,2010-08-31,44,.*,$/),
  ]);
  for (const name of ['counts', 'ricker-traces', 'ricker-pairs', 'ricker-profile-r', 'ricker-simulations'])
    expect(existsSync(join(cwd, `out/figures/${name}.png`))).toBe(true);
});
