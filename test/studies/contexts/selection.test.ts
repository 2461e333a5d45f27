import { expect, it } from 'vitest';
import { seededRandom } from '../../../src/base/random.js';
import { groupsOf } from '../../../src/stats/groups.js';
import { estimateEffects } from '../../../src/studies/contexts/effects.js';
import { selectShares, settingOf } from '../../../src/studies/contexts/selection.js';

const ROWS = 300;
const random = seededRandom('selection');
const noise = () => new Float64Array(ROWS).map(() => random() - 0.5);
const named = (columns: Float64Array[]) => columns.map((values, at) => ({ name: `x${at}`, values }));

it('leaves controls and fixed effects unpenalised: no amount of them changes the LASSO', () => {
  const [control, signal, error] = [noise(), noise(), noise()];
  const firms = groupsOf(new Int32Array(ROWS).map((_, row) => row % 30));
  const shares = named([signal.map((x, row) => x + control[row]!), noise(), control.map((x) => 3 * x)]);
  const [plain, loaded] = [0, 1000].map((size) => {
    const values = signal.map((x, row) => x + error[row]! + size * (control[row]! + firms.codes[row]!));
    const design = { outcome: { name: 'y', values }, regressors: named([control]), effects: [firms] };
    return selectShares(settingOf(design, 0), shares).coefficients;
  });
  expect(plain!.x0).toBeGreaterThan(0.7);
  expect(loaded!.x0).toBeCloseTo(plain!.x0!, 6);
  expect(loaded).not.toHaveProperty('x2');
});

it('is not misled by firms of two rows, whose residuals mirror each other', () => {
  const effects = [groupsOf(new Int32Array(ROWS).map((_, row) => row >> 1))];
  const setting = settingOf({ outcome: { name: 'y', values: noise() }, regressors: [], effects }, 0);
  expect(selectShares(setting, named(Array.from({ length: 100 }, noise))).heldOutR2).toBeLessThan(0.05);
});

it('takes no firm’s lasting wording and outcome for an effect, where the errors are clustered by firm', () => {
  const firms = groupsOf(new Int32Array(ROWS).map((_, row) => row % 30));
  const years = groupsOf(new Int32Array(ROWS).map((_, row) => Math.floor(row / 30)));
  const lasting = () => {
    const levels = noise();
    return noise().map((x, row) => levels[firms.codes[row]!]! + x / 5);
  };
  const [outcome, shares] = [{ name: 'y', values: lasting() }, named(Array.from({ length: 40 }, lasting))];
  for (const effects of [[], [years]]) {
    const setting = settingOf({ outcome, regressors: [], effects, errors: [firms] }, 0);
    expect(selectShares(setting, shares).heldOutR2).toBeLessThan(0.2);
  }
  expect(selectShares(settingOf({ outcome, regressors: [] }, 0), shares).heldOutR2).toBeGreaterThan(0.7);
});

it("takes the firms of the folds from the documents' own", async () => {
  const lasting = () => {
    const levels = noise();
    return noise().map((x, row) => 100 * (1 + levels[row % 30]! + x / 5));
  };
  const columns = () => Array.from({ length: 20 }, () => Int32Array.from(lasting()));
  const counts = {
    all: Array(20).fill(new Int32Array(ROWS).fill(450)),
    negative: columns(),
    positive: columns(),
  };
  const rows = new Int32Array(ROWS).map((_, row) => row);
  const baseline = {
    design: { outcome: { name: 'y', values: lasting() }, regressors: [] },
    facts: {},
    documents: rows,
  };
  async function heldOut(firmOf) {
    const documents = Array.from(rows, (row) => ({ id: `d${row}`, firm: firmOf(row), clauses: 9000 }));
    const { assignment } = await estimateEffects({ ...counts, documents }, baseline, { seed: 0, draws: 0 });
    return assignment.real.heldOutR2;
  }
  expect(await heldOut(() => undefined)).toBeGreaterThan(0.7);
  expect(await heldOut((row) => `F${row % 30}`)).toBeLessThan(0.2);
});

it('keeps a cluster whole in the folds, with the firms that it holds', () => {
  const [firms, sectors] = [60, 12].map((count) =>
    groupsOf(new Int32Array(ROWS).map((_, row) => row % count)),
  );
  const design = {
    outcome: { name: 'y', values: noise() },
    regressors: [],
    effects: [firms!],
    errors: [sectors!],
  };
  const { folds } = settingOf(design, 0);
  expect(folds.flatMap((rows) => [...new Set(rows.map((row) => row % 12))])).toHaveLength(12);
});

it('finds for the double LASSO a share that explains a selected one', () => {
  const [hidden, own, error] = [noise(), noise(), noise()];
  const signal = own.map((x, row) => x + hidden[row]!);
  const outcome = { name: 'y', values: signal.map((x, row) => x + 1e-6 * error[row]!) };
  const { selected, confounders } = selectShares(
    settingOf({ outcome, regressors: [] }, 0),
    named([signal, hidden]),
  );
  expect([selected, confounders()].map((shares) => shares.map(({ name }) => name))).toEqual([['x0'], ['x1']]);
});

it('takes no topic for tone, neither its amount nor its absence', async () => {
  // Half of the first context's clauses are negative, whatever the outcome. Only how much is said of it matters.
  const amounts = new Int32Array(ROWS).map(() => (random() < 0.4 ? 0 : 1 + 20 * random()));
  const all = [amounts, amounts.map((amount) => 40 - amount)];
  const negative = all.map((column, context) =>
    column.map(
      (count) => Array.from({ length: count }, random).filter((draw) => draw < [0.5, 0.1][context]).length,
    ),
  );
  const documents = Array.from(amounts, (_, row) => ({ id: `d${row}`, clauses: 40 }));
  const outcome = { name: 'y', values: noise().map((x, row) => x + amounts[row] / 5) };
  const { documentLevel, assignment } = await estimateEffects(
    { all, negative, positive: all.map(() => new Int32Array(ROWS)), documents },
    { design: { outcome, regressors: [] }, facts: {}, documents: amounts.map((_, row) => row) },
    { seed: 0, draws: 0 },
  );
  expect(documentLevel.coefficients.negative.p).toBeLessThan(1e-10);
  expect(assignment.real.heldOutR2).toBeLessThan(0.02);
});
