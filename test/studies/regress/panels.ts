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
