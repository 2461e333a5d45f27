import { seededRandom, shuffled } from '../../../src/base/random.js';

export function normalDraws(...seed: (string | number)[]) {
  const random = seededRandom(...seed);
  return () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
}

/** Unbalanced, with gaps and singletons, in no order. `e` and `g` are endogenous, and z1 to z3 their instruments. */
export function seededPanel(seed: number, { firms = 60, effect = 0.5 } = {}) {
  const [random, normal] = [seededRandom('panel', seed), normalDraws('values', seed)];
  const rows = Array.from({ length: firms }, (_, firm) => {
    const [level, presence, trend] = [normal(), firm % 15 === 0 ? 0.12 : 0.8, normal() / 5];
    const years = Array.from({ length: 10 }, (_, at) => at).filter(() => random() < presence);
    let shock = normal();
    return years.map((at) => {
      shock = 0.6 * shock + normal();
      const [w, z1, z2, z3] = [normal(), normal(), normal(), normal()];
      const x = level + Math.sin(at) + trend * at + normal();
      const e = z1 + 0.5 * z2 + 0.5 * shock + level + normal();
      return {
        ...{
          firm: `F${firm}`,
          year: 2005 + at,
          industry: 'ABCDE'[firm % 5]!,
          auditor: Math.floor(random() * 7),
        },
        ...{ x, w, z1, z2, z3, e, g: z3 - z2 + 0.3 * shock + normal(), size: Math.exp(3 + level + normal()) },
        y: effect * x - w + level + Math.cos(at) + shock * (1 + Math.abs(w) / 2),
        patchy: random() < 0.15 ? null : normal(),
      };
    });
  });
  return shuffled(rows.flat(), random);
}

/** Each firm shares one auditor with the next, so the groups form one long chain. */
export function chainedPanel(firms: number) {
  const normal = normalDraws('chain');
  return Array.from({ length: 4 * firms }, (_, row) => {
    const firm = Math.floor(row / 4);
    const auditor = firm + (row % 2);
    const x = firm / 10 + Math.sqrt(auditor) + normal();
    return { firm, auditor, x, y: x + auditor / 3 + normal() };
  });
}

// The shapes and scales of three textbook panels, which are balanced.

/** Petersen's (2009) design: 500 firms over 10 years, with a firm effect in both x and the error. */
export function petersenPanel() {
  const normal = normalDraws('petersen');
  return Array.from({ length: 500 }, (_, firm) => {
    const [inX, inError] = [normal(), normal()];
    return Array.from({ length: 10 }, (_, year) => {
      const x = (inX + normal()) / Math.SQRT2;
      return { firm: firm + 1, year: year + 1, x, y: x + Math.SQRT2 * (inError + normal()) };
    });
  }).flat();
}

/** Like Grunfeld's (1958): only 10 firms, of very unequal sizes, over 20 years. */
export function investmentPanel() {
  const normal = normalDraws('investment');
  return Array.from({ length: 10 }, (_, firm) => {
    const [size, level, slope] = [4000 * 0.65 ** firm, normal(), 0.3 * Math.exp(0.5 * normal())];
    return Array.from({ length: 20 }, (_, at) => {
      const value = size * Math.exp(0.2 * normal());
      const capital = (size / 20) * Math.exp(0.12 * at + 0.3 * normal());
      const inv = 0.1 * value + slope * capital + (size / 40) * (level + normal());
      return { firm: firm + 1, year: 1935 + at, inv, value, capital };
    });
  }).flat();
}

/** Like Stock and Watson's: 48 states in two years, with columns in the millions and two nearly equal taxes. */
export function cigarettePanel() {
  const normal = normalDraws('cigarettes');
  return Array.from({ length: 48 }, (_, state) => {
    const [people, taste, policy] = [3.5e6 * Math.exp(normal()), normal(), normal()];
    return [1985, 1995].map((year, at) => {
      const demand = normal();
      const population = Math.round(people * Math.exp(at * (0.1 + 0.1 * normal())));
      const tax = (32 + 20 * at) * Math.exp(0.2 * policy + 0.1 * normal());
      const taxs = tax + 4 * Math.abs(normal());
      const price = 70 + 50 * at + taxs + 3 * demand + 2 * normal();
      const income = population * (14 + 8 * at) * Math.exp(0.1 * normal());
      const packs = 1300 * price ** -0.5 * Math.exp(0.15 * taste + 0.05 * demand);
      return { state: `S${state}`, year, population, income, tax, taxs, price, packs };
    });
  }).flat();
}
