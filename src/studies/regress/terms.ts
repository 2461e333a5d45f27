import { listed, quoted } from '../../base/lists.js';
import { InputError } from '../../errors.js';
import type { NamedColumn } from '../../stats/least-squares.js';
import { gather, product } from '../../stats/vectors.js';
import { type Evaluator, isLevel } from './evaluate.js';
import { type FormulaTerm, MAX_COLUMNS, termKey } from './formula.js';
import { type Labels, wordsOf } from './labels.js';
import { argumentsOf, constantsOf, type Expression, nameOf } from './syntax.js';
import { TRUTH, type Variable } from './variable.js';

/** Rows times columns. The fit holds a few copies, at 8 bytes each. */
const MAX_CELLS = 100_000_000;

/** One of the things that a term multiplies. */
interface Multiplicand {
  variable: Variable;
  node: Expression;
  /** A factor's level follows it. */
  name: string;
  /** The levels of a factor that get no dummy. */
  reference: 'first' | (string | number)[];
}

function ofIndicators(
  node: Expression & { kind: 'call' },
  evaluator: Evaluator,
  first: Multiplicand['reference'],
): Multiplicand[] {
  const [factor, by, written] = argumentsOf(node, 'factor', 'var', 'ref');
  // fixest also takes i(year, 2015) for a reference.
  const isReference = by?.kind === 'number' || by?.kind === 'text';
  const reference = written ?? (isReference ? by : undefined);
  const dummies = {
    variable: evaluator.factor(factor),
    node: factor,
    name: `${nameOf(factor)}::`,
    reference: reference ? constantsOf(reference) : first,
  };
  if (!by || isReference) return [dummies];
  const variable = evaluator.variable(by, 'either');
  const isFactor = variable.levels !== undefined && variable.levels !== TRUTH;
  return [
    { ...dummies, reference: reference ? dummies.reference : [] },
    {
      variable: isFactor ? variable : { ...variable, levels: undefined },
      node: by,
      name: nameOf(by) + (isFactor ? '::' : ''),
      reference: [],
    },
  ];
}

/** R's rule: a factor loses its first level if the term without that factor is in the model. */
export function multiplicandsOf(
  terms: FormulaTerm[],
  hasConstant: boolean,
  evaluator: Evaluator,
): Multiplicand[][] {
  const present = new Set([...terms, ...(hasConstant ? [[]] : [])].map(termKey));
  return terms.map((term) =>
    term.flatMap((node): Multiplicand[] => {
      const reference = present.has(termKey(term.filter((other) => other !== node))) ? 'first' : [];
      const multiplicands: Multiplicand[] =
        node.kind === 'call' && node.name === 'i'
          ? ofIndicators(node, evaluator, reference)
          : [{ variable: evaluator.variable(node, 'either'), node, name: nameOf(node), reference }];
      // A full set of dummies stands in for the constant from then on.
      if (term.length === 1 && multiplicands.every(({ variable }) => variable.levels))
        present.add(termKey([]));
      return multiplicands;
    }),
  );
}

/** The levels that the sample has, in order, less the reference. */
function keptLevels({ variable, name, reference }: Multiplicand, codes: Float64Array): number[] {
  const levels = variable.levels!;
  const used = [...new Set(codes)];
  const isNumeric = used.every((code) => !Number.isNaN(Number(levels[code])));
  used.sort((a, b) => (isNumeric ? Number(levels[a]) - Number(levels[b]) : levels[a]! < levels[b]! ? -1 : 1));
  // A lone level stays, to be named as collinear.
  if (reference === 'first') return used.length > 1 ? used.slice(1) : used;
  const unknown = reference.find((written) => !used.some((code) => isLevel(levels[code]!, written)));
  if (unknown !== undefined) {
    const known = listed(used.map((code) => levels[code]!));
    throw new InputError(
      `the sample has no ${quoted(unknown)} in ${name.replace(/::$/, '')}. Choose ref among ${known}.`,
    );
  }
  return used.filter((code) => !reference.some((written) => isLevel(levels[code]!, written)));
}

interface LabelledColumn extends NamedColumn {
  label: string;
}

/** The terms' columns over the sample's rows. */
export function columnsOf(terms: Multiplicand[][], rows: Int32Array, labels?: Labels): LabelledColumn[] {
  let room = Math.min(MAX_COLUMNS, Math.floor(MAX_CELLS / rows.length));
  const limit = room;
  return terms.flatMap((term) => {
    const parts = term.map((multiplicand) => {
      const values = gather(multiplicand.variable.values, rows);
      return {
        ...multiplicand,
        label: wordsOf(multiplicand.node, labels),
        values,
        kept: multiplicand.variable.levels && keptLevels(multiplicand, values),
      };
    });
    room -= parts.reduce((count, { kept }) => count * (kept?.length ?? 1), 1);
    if (room < 0) {
      const name = term.map(({ name }) => name.replace(/::$/, '')).join(':');
      throw new InputError(
        `${name} takes the model past its limit of ${limit} columns. Put large factors after |, as fixed effects.`,
      );
    }
    return parts
      .map(
        ({ name, label, variable, values, kept }) =>
          kept?.map((code) => ({
            name: name + variable.levels![code],
            label: variable.levels![code] === 'TRUE' ? label : `${label} = ${variable.levels![code]}`,
            values: values.map((own) => Number(own === code)),
          })) ?? [{ name, label, values }],
      )
      .reduce<LabelledColumn[]>(
        (left, right, at) =>
          at === 0
            ? right
            : right.flatMap((b) =>
                left.map((a) => ({
                  name: `${a.name}:${b.name}`,
                  label: `${a.label} × ${b.label}`,
                  values: product(a.values, b.values),
                })),
              ),
        [],
      );
  });
}
