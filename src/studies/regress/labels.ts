import { isShift, shiftsOf } from './formula.js';
import { argumentsOf, type Call, type Expression, nameOf, operandsOf } from './syntax.js';

/** The words that tables and figures show for a column or an expression, such as `ret` or `100 * ret`. */
export type Labels = Readonly<Record<string, string>>;

const SIGNS: Record<string, string> = {
  '*': '×',
  '==': '=',
  '<=': '≤',
  '>=': '≥',
  '&': 'and',
  '|': 'or',
  '%in%': 'in',
};

const unspaced = (written: string): string => written.replace(/\s/g, '');

function wordsOfCall(node: Call, labels: Labels): string {
  const words = (inner: Expression): string => wordsOf(inner, labels);
  if (isShift(node)) {
    const { inner, lags } = shiftsOf(node);
    const lag = lags[0]!;
    if (node.name === 'd') return `Change in ${words(inner)}${lag === 1 ? '' : ` over ${lag} periods`}`;
    return `${words(inner)} (t${lag < 0 ? '+' : '−'}${Math.abs(lag)})`;
  }
  const inputs = node.args.map(({ value }) => words(value));
  if (['I', 'factor', 'as.factor', 'C'].includes(node.name)) return inputs[0]!;
  if (node.name === 'scale') return `${inputs[0]}, standardised`;
  if (node.name === 'is.na') return `${inputs[0]} is missing`;
  if (node.name === 'loo') {
    const [input, groups] = argumentsOf(node, 'x', 'group');
    return `${words(input)}, others' mean by ${groupingWords(groups!, labels)}`;
  }
  return `${node.name === 'c' ? '' : node.name}(${inputs.join(', ')})`;
}

/** As a journal would print it: `l(100 * ret, 1)` is "100 × ret (t−1)", or better with `labels`. */
export function wordsOf(node: Expression, labels: Labels = {}): string {
  const words = (inner: Expression): string => wordsOf(inner, labels);
  const given = Object.entries(labels).findLast(([name]) => unspaced(name) === unspaced(nameOf(node)));
  if (given) return given[1];
  switch (node.kind) {
    case 'name':
      return node.text.replace(/(?<=[\p{L}\d])_(?=[\p{L}\d])/gu, ' ');
    case 'brackets':
      return `(${words(node.inner)})`;
    case 'unary':
      return (node.operator === '!' ? 'not ' : node.operator) + words(node.inner);
    case 'binary': {
      const { left, operator, right } = node;
      if (operator === '^') return words(left) + (nameOf(right) === '2' ? '²' : `^${words(right)}`);
      return `${words(left)} ${SIGNS[operator] ?? operator} ${words(right)}`;
    }
    case 'call':
      return wordsOfCall(node, labels);
    default:
      return nameOf(node);
  }
}

/** `industry^year` is "industry × year". */
export function groupingWords(node: Expression, labels?: Labels): string {
  return operandsOf(node, '^')
    .map((part) => wordsOf(part, labels))
    .join(' × ');
}
