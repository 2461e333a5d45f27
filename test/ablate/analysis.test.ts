// Slow: it simulates many sweeps, and draws their figures.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { analyseSweep } from '../../src/ablate/analysis/analysis.js';
import { differencesFigure, lambdaFigures } from '../../src/ablate/report/figures.js';
import { analysisText, writeSweepReport } from '../../src/ablate/report/report.js';
import type { DoneCell, Sweep } from '../../src/ablate/sweep-folder.js';
import { renderSvg } from '../../src/report/figure.js';
import { bestBy, mean } from '../../src/stats/summary.js';
import { scratchFolder } from '../support/machine.js';
import { cellMetrics, simulatedSweep } from './simulated-sweep.js';

const analysed = (sweep: Sweep) => analyseSweep(sweep, { baselines: false });
const answers = async (sweep: Sweep) =>
  Object.fromEntries((await analysed(sweep)).questions.map(({ name, answer }) => [name, answer]));
const helpful = { 'full λ=0': 0.7, 'full λ=1': 0.85 };

describe('verdicts', () => {
  it('keep the loss, the dictionary and the placebo apart', async () => {
    const arms = {
      'full λ=0': 0.85,
      'full λ=1': 0.85,
      'no-dictionary λ=0': 0.7,
      'placebo λ=1': 0.85,
      plain: 0.6,
    };
    const sweep = simulatedSweep('', arms, { seeds: 5, texts: 2000, noise: 0.005 });
    expect(await answers(sweep)).toEqual({ loss: 'no', dictionary: 'yes', placebo: 'no', others: 'no' });
    const [loss, , , others] = (await analysed(sweep)).questions;
    expect(loss!.verdict).toContain(`more than ${(100 * loss!.chosen!.high).toFixed(2)} points is ruled out`);
    expect(others!.verdict).toMatch(/"Encoder alone" against "Full model, λ = 0" .* It does worse\.$/);
  });

  it('do not call a wide interval a no', async () => {
    const sweep = simulatedSweep('', { 'full λ=0': 0.8, 'full λ=1': 0.8 }, { texts: 100, noise: 0.3 });
    expect(await answers(sweep)).toEqual({ loss: 'cannot tell', dictionary: 'not tested' });
  });

  it.each([
    [{ seeds: 1 }, /^Cannot tell.*nothing can be concluded about other seeds/],
    [{ texts: 20 }, /^Cannot tell.*20 texts are too few/],
    [{}, /^Yes/],
  ])('on a large effect, given %j', async (size, verdict) => {
    expect((await analysed(simulatedSweep('', helpful, size))).questions[0]!.verdict).toMatch(verdict);
  });

  it('say that the chosen arm does worse, though another comparison is open', async () => {
    const arms = { 'full λ=0': 0.8, 'full λ=1': [0.85, 0.6], 'full λ=2': 0.8 } satisfies Record<
      string,
      number | [number, number]
    >;
    const [loss] = (await analysed(simulatedSweep('', arms, { texts: 200 }))).questions;
    expect(loss!.chosen!.high).toBeLessThan(0);
    expect(loss).toMatchObject({
      answer: 'worse',
      verdict: expect.stringMatching(/^Worse.*not for "Full model, λ = 2"/),
    });
  });

  it('follow what validation chose, even when another arm does better on test', async () => {
    const analysis = await analysed(
      simulatedSweep('', { 'full λ=0': 0.7, 'full λ=0.1': [0.8, 0.7], 'full λ=1': [0.7, 0.9] }),
    );
    expect(analysis.winner).toBe('full λ=0.1');
    expect(analysis.questions[0]).toMatchObject({ answer: 'cannot tell', chosen: { arm: 'full λ=0.1' } });
  });

  it('do not credit the dictionary because a placebo does more harm at a λ that nobody would use', async () => {
    const arms = { 'full λ=1': 0.85, 'full λ=10': 0.75, 'placebo λ=1': 0.85, 'placebo λ=10': 0.5 };
    expect(await answers(simulatedSweep('', arms))).toMatchObject({ placebo: 'cannot tell' });
  });

  it('do not say no for arms that failed, or that learned nothing', async () => {
    const arms = { 'full λ=0': 0.85, 'full λ=1': 0.7, 'full λ=2': 0.7 };
    const sweep = simulatedSweep('', arms, { seeds: 5 });
    const verdict = async (cells: Sweep['cells']) =>
      (await analysed({ ...sweep, cells })).questions[0]!.verdict;
    expect(await verdict(sweep.cells)).toMatch(/^No/);
    expect(
      await verdict(
        sweep.cells.map((cell) =>
          cell.arm === 'full λ=2' ? { ...cell, status: 'failed', cause: '' } : cell,
        ),
      ),
    ).toMatch(/^Worse.*leave out 1 of 2 comparisons/);
    for (const { test } of sweep.cells as DoneCell[]) test.probabilities.fill([0, 1, 0]);
    expect(await verdict(sweep.cells)).toMatch(/^Cannot tell.*every row the same label/);
  });

  it('correct the comparison with a baseline for the other arms only on the rows that chose among them', async () => {
    const folder = scratchFolder();
    const reach = async (arms: Record<string, number>, texts: number) => {
      const { questions } = await analyseSweep(simulatedSweep(folder, arms, { texts }));
      return questions.at(-1)!.chosen!.high - questions.at(-1)!.chosen!.estimate;
    };
    const more = { ...helpful, plain: 0.5 };
    expect(await reach(more, 60)).toBe(await reach(helpful, 60));
    expect(await reach(more, 0)).toBeGreaterThan(await reach(helpful, 0));
  });

  it('widen with the number of comparisons', async () => {
    const low = async (arms: Record<string, number>) =>
      (await analysed(simulatedSweep('', arms))).questions[0]!.comparisons[0]!.low;
    expect(await low({ ...helpful, 'full λ=2': 0.7, 'full λ=3': 0.7 })).toBeLessThan(await low(helpful));
  });
});

describe('analyseSweep', () => {
  it("reports no attention for an older cell that measured another dictionary than its arm's", async () => {
    const sweep = simulatedSweep('', helpful, { texts: 40 });
    sweep.arms[1]!.lexiconSha256 = 'other';
    const { standings } = await analysed(sweep);
    expect(standings.map(({ attentionMass }) => attentionMass === null)).toEqual([false, true]);
  });

  it('gives means over seeds, slices and attention, the same each time', async () => {
    const sweep = simulatedSweep('', helpful);
    const analysis = await analysed(sweep);
    const metrics = sweep.cells
      .filter(({ arm }) => arm === 'full λ=1')
      .map((cell) => cellMetrics(sweep, cell as DoneCell, 'test'));
    expect(analysis.standings[1]).toMatchObject({
      macroF1: { estimate: expect.closeTo(mean(metrics.map(({ macroF1 }) => macroF1)), 12) },
      calibrationError: expect.closeTo(mean(metrics.map(({ calibrationError }) => calibrationError)), 12),
      attentionMass: { estimate: expect.closeTo(0.55, 12) },
      seconds: 12,
    });
    expect(analysis).toMatchObject({ rows: 700, texts: 600, uniformAttention: 0.125 });
    expect(analysis.sliceRows).toEqual({
      conflicting: 200,
      unseen: 300,
      noDictionaryWord: 200,
      negation: 140,
    });
    expect(await analysed(sweep)).toEqual(analysis);
  });

  it('does not count the test rows once for each fold', async () => {
    const [one, three] = await Promise.all(
      [1, 3].map((folds) => analysed(simulatedSweep('', helpful, { folds, noise: 0 }))),
    );
    expect(three!.rows).toBe(one!.rows);
    expect(three!.questions[0]!.chosen!.low).toBeCloseTo(one!.questions[0]!.chosen!.low, 12);
  });

  it('names the arm that heads the table, though a mean over folds of unequal size would not', async () => {
    const sweep = simulatedSweep('', { 'full λ=0': 0.7, 'full λ=1': 0.8 }, { folds: 2, seeds: 1 });
    const few = sweep.folds[1]!.validation.slice(0, 3);
    sweep.folds[1]!.validation = few;
    for (const { arm, fold, validation } of sweep.cells as DoneCell[]) {
      if (fold === 0) continue;
      validation.probabilities = few.map(({ label }) =>
        sweep.labels.map((other) => Number(other === (arm === 'full λ=0' ? label : 'positive'))),
      );
    }
    const { winner, standings } = await analysed(sweep);
    expect(winner).toBe('full λ=1');
    expect(winner).toBe(bestBy(standings, ({ validationMacroF1 }) => validationMacroF1)!.name);
  });

  it('pools the validation rows when there are no test rows, and says that they flatter', async () => {
    const analysis = await analysed(simulatedSweep('', helpful, { texts: 0, folds: 2 }));
    expect(analysis).toMatchObject({ part: 'validation', texts: 600 });
    expect(analysisText(analysis)).toContain('they flatter');
  });

  it('pairs the seeds that both arms have finished, wherever the sweep stopped', async () => {
    const sweep = simulatedSweep('', helpful, { folds: 2, texts: 40 });
    const seeds = [];
    for (let done = 1; done <= sweep.cells.length; done++) {
      seeds.push(
        (await analysed({ ...sweep, cells: sweep.cells.slice(0, done) })).questions[0]!.chosen?.seeds ?? 0,
      );
    }
    expect(seeds).toEqual([0, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3]);
    await expect(analysed({ ...sweep, cells: [] })).rejects.toThrow('nothing to analyse');
  });

  it('fits the baselines once, and again only when their rows change', async () => {
    const sweep = simulatedSweep(scratchFolder(), helpful, { texts: 40 });
    const fits = async () => {
      let count = 0;
      const analysis = await analyseSweep(sweep, { onEvent: () => count++ });
      return { count, analysis };
    };
    const first = await fits();
    expect(first.count).toBe(9);
    expect(await fits()).toEqual({ ...first, count: 0 });
    sweep.folds[0]!.train.pop();
    expect((await fits()).count).toBe(9);
  });
});

it('writes a report with its figures, tables and logs, and shows a failed cell', async () => {
  const sweep = simulatedSweep(
    scratchFolder(),
    { ...helpful, 'full λ=10': 0.8, 'no-dictionary λ=0': 0.7 },
    { texts: 60 },
  );
  sweep.cells.push({ ...sweep.cells.pop()!, status: 'failed', cause: 'the loss <i>diverged' });
  const page = readFileSync(await writeSweepReport(sweep, await analyseSweep(sweep)), 'utf8');
  expect(page).toContain('1 of 12 cells failed');
  expect(page.replace(/base64,[^"]*/g, '')).not.toMatch(/<i>|<u>|NaN|undefined|private/);
  const listed = (folder: string) => readdirSync(join(sweep.folder, folder), { recursive: true }).map(String);
  expect(listed('figures')).toEqual(
    expect.arrayContaining(
      ['f1-by-lambda', 'attention-by-lambda', 'loss', 'confusion-matrix'].flatMap((name) => [
        `${name}.png`,
        `${name}.svg`,
      ]),
    ),
  );
  expect(listed('tables')).toEqual(
    expect.arrayContaining(['results.md', 'results.tex', 'confident-errors.csv']),
  );
  expect(readFileSync(join(sweep.folder, 'tables/results.csv'), 'utf8').trim().split('\n')).toHaveLength(
    1 + 4 + 9,
  );
  expect(readFileSync(join(sweep.folder, 'figures/f1-by-lambda.svg'), 'utf8')).toMatch(/>0<.*>1<.*>10</);
  expect(listed('tensorboard').filter((path) => path.includes('tfevents'))).toHaveLength(11);

  // A later command's report leaves nothing of this one's, and all of the user's.
  writeFileSync(join(sweep.folder, 'figures/mine.png'), '');
  const later = simulatedSweep(sweep.folder, { plain: 0.8 }, { texts: 60 });
  await writeSweepReport(later, await analysed(later));
  expect(listed('figures')).toContain('mine.png');
  expect([...listed('figures'), ...listed('tables')].join()).not.toMatch(
    /lambda|differences|comparisons|failures|baseline/,
  );
});

it('draws long names whole', async () => {
  const sweep = simulatedSweep(scratchFolder(), helpful, { texts: 60 });
  const ending = 'paraphrase-multilingual-MiniLM-L12-v2-tuned-on-financial-news';
  for (const arm of sweep.arms) arm.name += ` encoder.name=sentence-transformers/${ending}`;
  const analysis = await analysed(sweep);
  const figures = [
    lambdaFigures(sweep.arms, analysis)[0]!,
    differencesFigure(analysis.questions[0]!, analysis),
  ];
  for (const { spec } of figures) expect(await renderSvg(spec)).toContain(`${ending}</text>`);
});
