import { groupBy } from '../../base/group-by.js';
import { quoted } from '../../base/lists.js';
import { InputError } from '../../errors.js';
import { crossGroups, type Groups, groupsOf, groupSums } from '../../stats/groups.js';
import { mean, variance } from '../../stats/summary.js';
import { firmFinder, looseKey } from '../input/ids.js';
import { isShift, shiftsOf } from './formula.js';
import type { Frame } from './frame.js';
import { argumentsOf, type Call, constantsOf, type Expression, nameOf, operandsOf } from './syntax.js';
import { asFactor, atRows, type ColumnUse, type Factor, TRUTH, type Variable } from './variable.js';

type Operation = (a: number, b: number) => number;
type Binary = Expression & { kind: 'binary' };
type Comparable = string | number;

const ARITHMETIC: Record<string, Operation> = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => a / b,
  '^': (a, b) => (Number.isNaN(a) ? NaN : a ** b),
};
/** As in R, a missing value matters only where it could change the answer. */
const LOGIC: Record<string, Operation> = {
  '&': (a, b) => (a === 0 || b === 0 ? 0 : Number.isNaN(a + b) ? NaN : 1),
  '|': (a, b) => (a || b ? 1 : a + b),
};
const COMPARISONS: Record<string, (a: Comparable, b: Comparable) => boolean> = {
  '==': (a, b) => a === b,
  '!=': (a, b) => a !== b,
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
};
const FUNCTIONS = new Map(
  (['log', 'log1p', 'log2', 'log10', 'exp', 'sqrt', 'abs', 'asinh', 'sign', 'floor'] as const).map((name) => [
    name as string,
    (value: number): number => Math[name](value),
  ]),
);
const SUPPORTED = [...FUNCTIONS.keys(), ...'I i factor l f d scale loo is.na'.split(' ')];

/** A result that is not finite is missing: for an input's reason, or else for `fault`. */
function derived(inputs: Variable[], values: Float64Array, fault: string, levels?: string[]): Variable {
  for (let row = 0; row < values.length; row++) if (!Number.isFinite(values[row])) values[row] = NaN;
  const whyMissing = (row: number): string =>
    inputs.find((input) => Number.isNaN(input.values[row]))?.whyMissing(row) ?? fault;
  return { values, levels, whyMissing };
}

/** Whether a level is the one that the user wrote, where 1 is also 1.0 and 000001. */
export const isLevel = (level: string, written: Comparable): boolean =>
  typeof written === 'number' ? Number(level) === written : level === written;

/** A text that the user wrote, as the variable has it. */
function asLevelOf({ levels, isFirms }: Variable, written: string): string {
  return (isFirms && levels?.[firmFinder(levels)(written) ?? -1]) || written;
}

/** Only firms are known to be the same in any case: the ratings Aa and AA are not. */
function requireDistinct(name: string, { levels, isFirms }: Factor): void {
  const alike = isFirms
    ? undefined
    : [...groupBy(levels, looseKey).values()].find(({ length }) => length > 1);
  if (!alike) return;
  throw new InputError(
    `${name} has both ${quoted(alike[0])} and ${quoted(alike[1])}, which may be one group or two. ` +
      'Write each group in one way, and different groups with different names.',
  );
}

function sortsByTime(texts: string[]): boolean {
  const [shape, other] = new Set(texts.map((text) => text.replace(/\d/g, '0')));
  return other === undefined && shape!.startsWith('0000');
}

/** The groups of the variables' combinations. A missing value counts as one more level. */
export function combinedGroups(columns: Float64Array[]): Groups {
  return columns.map(groupsOf).reduce(crossGroups);
}

/** Computes expressions over all of a frame's rows. */
export class Evaluator {
  private readonly known = new Map<string, Variable>();
  /** What a lag of one is, once one has been taken. */
  step?: string;

  constructor(private readonly frame: Frame) {}

  numbers(node: Expression): Variable {
    const variable = this.variable(node, 'numbers');
    if (variable.levels === undefined || variable.levels === TRUTH) return variable;
    throw new InputError(`${nameOf(node)} holds categories, where numbers are needed.`);
  }

  factor(node: Expression): Factor {
    return asFactor(this.variable(node, 'groups'));
  }

  /** The factors of `industry^year`. */
  crossed(node: Expression): Variable[] {
    return operandsOf(node, '^').map((part) => {
      const factor = this.factor(part);
      requireDistinct(nameOf(part), factor);
      return factor;
    });
  }

  variable(node: Expression, reading: ColumnUse): Variable {
    const key = `${reading} ${node.kind} ${nameOf(node)}`;
    if (!this.known.has(key)) this.known.set(key, this.compute(node, reading));
    return this.known.get(key)!;
  }

  private constant(value: number, levels?: string[]): Variable {
    return derived([], new Float64Array(this.frame.length).fill(value), 'an infinite constant', levels);
  }

  private compute(node: Expression, reading: ColumnUse): Variable {
    switch (node.kind) {
      case 'name':
        return TRUTH.includes(node.text)
          ? this.constant(TRUTH.indexOf(node.text), TRUTH)
          : this.frame.variable(node.text, reading);
      case 'number':
        return this.constant(node.value);
      case 'text':
        return this.constant(0, [node.text]);
      case 'brackets':
        return this.variable(node.inner, reading);
      case 'unary': {
        const inner = this.numbers(node.inner);
        if (node.operator === '!')
          return derived(
            [inner],
            inner.values.map((value) => 1 - Math.abs(Math.sign(value))),
            '',
            TRUTH,
          );
        return derived(
          [inner],
          inner.values.map((value) => (node.operator === '-' ? -value : value)),
          '',
        );
      }
      case 'binary':
        return this.binary(node);
      case 'call':
        return this.call(node, reading);
    }
  }

  private binary(node: Binary): Variable {
    const { operator, left, right } = node;
    if (operator === '%in%') {
      const factor = this.factor(left);
      const members = constantsOf(right).map((member) =>
        typeof member === 'string' ? asLevelOf(factor, member) : member,
      );
      const isMember = factor.levels.map((level) => Number(members.some((member) => isLevel(level, member))));
      return derived(
        [],
        factor.values.map((code) => isMember[code] ?? 0),
        '',
        TRUTH,
      );
    }
    if (operator in COMPARISONS) return this.comparison(node);
    const operation = ARITHMETIC[operator] ?? LOGIC[operator];
    if (!operation) throw new InputError(`${operator} is not supported in ${nameOf(node)}.`);
    const [a, b] = [this.numbers(left), this.numbers(right)];
    const values = a.values.map((value, row) => operation(value, b.values[row]!));
    const fault = `${operator === '/' ? 'division by zero in' : 'no finite value of'} ${nameOf(node)}`;
    return derived([a, b], values, fault, operator in LOGIC ? TRUTH : undefined);
  }

  private comparison(node: Binary): Variable {
    const { operator, left, right } = node;
    const reading = left.kind === 'text' || right.kind === 'text' ? 'groups' : 'either';
    const [a, b] = [this.variable(left, reading), this.variable(right, reading)];
    const [first, second] = [a, b].map(({ levels }, side) => {
      if ([left, right][side]!.kind === 'text') return [asLevelOf(side === 0 ? b : a, levels![0]!)];
      return levels === TRUTH && reading === 'either' ? undefined : levels;
    });
    if (!first !== !second)
      throw new InputError(`${nameOf(node)} compares text with a number. Put text in "quotes".`);
    if (first && /[<>]/.test(operator) && !sortsByTime([...first, ...second!]))
      throw new InputError(
        `${nameOf(node)}: text has an order only if all of it is written alike, the year first, as in "2015-07-31" or "2015Q3".`,
      );
    const compare = COMPARISONS[operator]!;
    const values = a.values.map((value, row) => {
      const other = b.values[row]!;
      return Number.isNaN(value + other)
        ? NaN
        : Number(compare(first?.[value] ?? value, second?.[other] ?? other));
    });
    return derived([a, b], values, '', TRUTH);
  }

  private call(node: Call, reading: ColumnUse): Variable {
    if (isShift(node)) return this.shift(node, reading);
    if (node.name === 'loo') return this.leaveOneOut(node);
    if (node.name === 'i') throw new InputError(`${nameOf(node)} must be a term, or part of an interaction.`);
    if (![...SUPPORTED, 'as.factor', 'C'].includes(node.name))
      throw new InputError(`${node.name}() is not supported. The functions are ${SUPPORTED.join(', ')}.`);
    const [inner] = argumentsOf(node, 'x');
    if (node.name === 'I') return this.variable(inner, reading);
    if (node.name === 'is.na')
      return derived(
        [],
        this.variable(inner, 'groups').values.map((value) => Number(Number.isNaN(value))),
        '',
        TRUTH,
      );
    if (node.name === 'scale') {
      const input = this.numbers(inner);
      const known = input.values.filter((value) => !Number.isNaN(value));
      const [centre, deviation] = [mean(known), Math.sqrt(variance(known))];
      if (known.every((value) => value === known[0]))
        throw new InputError(`${nameOf(inner)} does not vary, so it has no scale.`);
      return derived(
        [input],
        input.values.map((value) => (value - centre) / deviation),
        '',
      );
    }
    const apply = FUNCTIONS.get(node.name);
    if (!apply) return this.factor(inner);
    const input = this.numbers(inner);
    const fault = /^log\d*$/.test(node.name) ? `${nameOf(inner)} is not positive in` : 'no finite value of';
    return derived([input], input.values.map(apply), `${fault} ${nameOf(node)}`);
  }

  private shift(node: Call, reading: ColumnUse): Variable {
    const { inner, lags } = shiftsOf(node);
    if (lags.length > 1) throw new InputError(`${nameOf(node)} is several columns, where one is needed.`);
    const { panel } = this.frame;
    if (!panel.period)
      throw new InputError(`${nameOf(node)} needs a column of periods. Name it with --column period=NAME.`);
    this.step = panel.step;
    const now = node.name === 'd' ? this.numbers(inner) : this.variable(inner, reading);
    const absent = `no ${lags[0]! < 0 ? 'later' : 'earlier'} period for ${nameOf(node)}`;
    const rows = panel.rowsBefore(lags[0]!);
    if (rows.every((row) => row < 0))
      throw new InputError(
        `${nameOf(node)}: no firm has rows that far apart, as a lag is ${panel.step}. Write periods as 2015, 2015Q3 or 2015-07-31.`,
      );
    const then = atRows(now, rows, absent, `for ${nameOf(node)}, `);
    if (node.name !== 'd') return then;
    return derived(
      [now, then],
      now.values.map((value, row) => value - then.values[row]!),
      '',
    );
  }

  /** The mean of the other rows of the group that have a value. */
  private leaveOneOut(node: Call): Variable {
    const [inner, grouping] = argumentsOf(node, 'x', 'group');
    if (!grouping) throw new InputError(`${nameOf(node)} needs groups, as in loo(x, industry^year).`);
    const [input, factors] = [this.numbers(inner), this.crossed(grouping)];
    const groups = combinedGroups(factors.map(({ values }) => values));
    const own = input.values.map((value) => value || 0);
    const present = input.values.map((value) => Number(!Number.isNaN(value)));
    const [sums, counts] = [groupSums(own, groups), groupSums(present, groups)];
    const values = own.map((value, row) => {
      if (factors.some((factor) => Number.isNaN(factor.values[row]))) return NaN;
      return (sums[groups.codes[row]!]! - value) / (counts[groups.codes[row]!]! - present[row]!);
    });
    return derived(factors, values, `no other row in the group for ${nameOf(node)}`);
  }
}
