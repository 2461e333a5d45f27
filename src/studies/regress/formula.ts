import { InputError } from '../../errors.js';
import {
  argumentsOf,
  type Call,
  callOf,
  constantsOf,
  type Expression,
  nameOf,
  operandsOf,
  parseExpression,
} from './syntax.js';

/** The variables that are multiplied; none for the intercept. */
export type FormulaTerm = Expression[];

/** `outcomes ~ regressors | effects | endogenous ~ instruments` */
export interface Formula {
  outcomes: Expression[];
  intercept: boolean;
  regressors: FormulaTerm[];
  effects: Expression[];
  endogenous: FormulaTerm[];
  instruments: FormulaTerm[];
}

export const MAX_COLUMNS = 1000;
const SHAPE = 'Write it as y ~ x, y ~ x | effects, or y ~ x | effects | endogenous ~ instruments.';

export const isShift = ({ name }: Call): boolean => ['l', 'f', 'd'].includes(name);

/** What l(), f() or d() shifts, and by how many periods back each time. */
export function shiftsOf(node: Call): { inner: Expression; lags: number[] } {
  const [inner, count] = argumentsOf(node, 'x', node.name === 'f' ? 'lead' : 'lag');
  const counts = count ? constantsOf(count) : [1];
  if (counts.length === 0 || !counts.every(Number.isInteger))
    throw new InputError(`${nameOf(node)}: shift by whole numbers of periods.`);
  return { inner, lags: (counts as number[]).map((periods) => (node.name === 'f' ? -periods : periods)) };
}

/** l(x, 0:2) is x, l(x, 1) and l(x, 2): a lag has one name, however it was written. */
function variablesOf(node: Expression): Expression[] {
  if (node.kind !== 'call' || !isShift(node)) return [node];
  const { inner, lags } = shiftsOf(node);
  return lags.map((lag) => {
    if (node.name === 'd') return callOf('d', inner, { kind: 'number', value: lag });
    return lag === 0 ? inner : callOf(lag > 0 ? 'l' : 'f', inner, { kind: 'number', value: Math.abs(lag) });
  });
}

/** The same for a:b and b:a. */
export const termKey = (term: FormulaTerm): string => JSON.stringify(term.map(nameOf).sort());

function distinct<Item>(items: Item[], keyOf: (item: Item) => string): Item[] {
  const seen = new Set<string>();
  return items.filter((item) => seen.size < seen.add(keyOf(item)).size);
}

function requireFew(terms: number): void {
  if (terms > MAX_COLUMNS) throw new InputError(`more than the limit of ${MAX_COLUMNS} terms.`);
}

function interact(left: FormulaTerm[], right: FormulaTerm[]): FormulaTerm[] {
  requireFew(left.length * right.length);
  return left.flatMap((first) => right.map((second) => distinct([...first, ...second], nameOf)));
}

const isZero = (node: Expression): boolean => node.kind === 'number' && node.value === 0;

/** Adds the node's terms to those so far, or takes them away. */
function withTerms(terms: FormulaTerm[], node: Expression, sign: string): FormulaTerm[] {
  if (isZero(node)) return withTerms(terms, { kind: 'number', value: 1 }, sign === '+' ? '-' : '+');
  if (sign === '-') {
    const removed = termsOf(node).map(termKey);
    return terms.filter((term) => !removed.includes(termKey(term)));
  }
  if (node.kind === 'brackets') return withTerms(terms, node.inner, '+');
  if (node.kind === 'unary' && node.operator !== '!') return withTerms(terms, node.inner, node.operator);
  if (node.kind === 'binary' && '+-'.includes(node.operator))
    return withTerms(withTerms(terms, node.left, '+'), node.right, node.operator);
  return [...terms, ...productsOf(node)];
}

function productsOf(node: Expression): FormulaTerm[] {
  if (node.kind === 'number' && node.value === 1) return [[]];
  if (node.kind === 'name' || node.kind === 'call') return variablesOf(node).map((variable) => [variable]);
  if (node.kind === 'binary' && ':*'.includes(node.operator)) {
    const [left, right] = [termsOf(node.left), termsOf(node.right)];
    return [...(node.operator === '*' ? [...left, ...right] : []), ...interact(left, right)];
  }
  // In fixest, unlike the rest of R, x^2 is a square.
  if (
    node.kind === 'binary' &&
    node.operator === '^' &&
    node.right.kind === 'number' &&
    node.left.kind !== 'brackets'
  )
    return [[callOf('I', node)]];
  throw new InputError(
    `${nameOf(node)} is not supported as a term. For arithmetic write I(${nameOf(node)}).`,
  );
}

/** Main effects come before interactions, as in R. */
function termsOf(node: Expression, start: FormulaTerm[] = []): FormulaTerm[] {
  const terms = distinct(withTerms(start, node, '+'), termKey);
  requireFew(terms.length);
  return terms.sort((a, b) => a.length - b.length);
}

/** The parts of `firm + industry^year`. */
export function groupingsOf(node: Expression): Expression[] {
  const groupings = operandsOf(node, '+').filter((part) => !isZero(part));
  const odd = groupings
    .flatMap((part) => operandsOf(part, '^'))
    .find(({ kind }) => kind !== 'name' && kind !== 'call');
  if (odd)
    throw new InputError(
      `${nameOf(odd)} is not supported as a grouping. Name columns, as in firm + industry^year.`,
    );
  return distinct(groupings, nameOf);
}

export function parseFormula(source: string): Formula {
  const sides = operandsOf(parseExpression(source), '~');
  if (sides.length < 2 || sides.length > 3)
    throw new InputError(`it has ${sides.length - 1} ~ signs. ${SHAPE}`);
  const [left, right, instruments] = sides as [Expression, Expression, Expression?];
  const [main, ...parts] = operandsOf(right, '|');
  const endogenous = instruments && parts.pop();
  if (parts.length > 1 || (instruments && (!endogenous || operandsOf(instruments, '|').length > 1)))
    throw new InputError(`its parts are out of order. ${SHAPE}`);
  if (operandsOf(left, '+').length > 1)
    throw new InputError('write c(a, b) ~ … for several outcomes, or I(a + b) ~ … for their sum.');

  const variables = (node?: Expression): FormulaTerm[] =>
    node ? termsOf(node).filter(({ length }) => length > 0) : [];
  const terms = termsOf(main!, [[]]);
  const outcomes = left.kind === 'call' && left.name === 'c' ? left.args.map(({ value }) => value) : [left];
  const formula = {
    outcomes: outcomes.flatMap(variablesOf),
    intercept: terms[0]?.length === 0,
    regressors: terms.filter(({ length }) => length > 0),
    effects: parts[0] ? groupingsOf(parts[0]) : [],
    endogenous: variables(endogenous),
    instruments: variables(instruments),
  };
  if (outcomes.length === 0) throw new InputError(`it has no outcome. ${SHAPE}`);
  for (const term of formula.endogenous) {
    if (![...formula.regressors, ...formula.instruments].some((other) => termKey(other) === termKey(term)))
      continue;
    throw new InputError(
      `${term.map(nameOf).join(':')} is endogenous, so it cannot be a control or an instrument too.`,
    );
  }
  return formula;
}
