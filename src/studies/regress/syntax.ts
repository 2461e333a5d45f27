// R's expressions, as far as formulas and filters need them. They are parsed here, and never run as code.
import { quoted } from '../../base/lists.js';
import { InputError } from '../../errors.js';

export type Expression =
  | { kind: 'name' | 'text'; text: string }
  | { kind: 'number'; value: number }
  | { kind: 'brackets'; inner: Expression }
  | { kind: 'unary'; operator: string; inner: Expression }
  | { kind: 'binary'; operator: string; left: Expression; right: Expression }
  | Call;

export interface Call {
  kind: 'call';
  name: string;
  args: { label?: string; value: Expression }[];
}

interface Token {
  kind: 'name' | 'text' | 'number' | 'symbol';
  text: string;
}

const MAX_TOKENS = 2000;
const NAME = String.raw`[\p{L}._][\p{L}\p{M}\p{N}._]*`;
const PLAIN_NAME = new RegExp(`^${NAME}$`, 'u');
const TOKEN = new RegExp(
  String.raw`\s*(?:((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(${NAME})|\x60([^\x60]+)\x60|["“]([^"”]*)["”]|['‘]([^'’]*)['’]|(%\w*%|[<>=!]=|&&|\|\||\*\*|\S))`,
  'guy',
);
const SYNONYMS: Record<string, string> = { '&&': '&', '||': '|', '**': '^', '−': '-', '–': '-', '∼': '~' };
/** From the loosest binding to the tightest. */
const RANKS = ['~', '|', '&', 'unary!', '== != < <= > >=', 'unary+ + -', '* /', '%in%', ':', 'unary-', '^'];
const rankOf = (operator: string): number => RANKS.findIndex((rank) => rank.split(' ').includes(operator));

function tokensOf(source: string): Token[] {
  return [...source.matchAll(TOKEN)].map(([, number, name, backquoted, double, single, symbol]) => {
    if (number !== undefined) return { kind: 'number', text: number };
    if (symbol === undefined)
      return {
        kind: (name ?? backquoted) ? 'name' : 'text',
        text: name ?? backquoted ?? (double ?? single)!.normalize(),
      };
    // A Chinese keyboard gives full-width signs.
    return { kind: 'symbol', text: SYNONYMS[symbol] ?? symbol.normalize('NFKC') };
  });
}

function adviceOn({ text }: Token): string {
  if (text === '[') return 'Varying slopes, as in firm[x], and .[x] are not supported.';
  if (text === '=') return 'Compare with ==, and put ~ after the outcome.';
  if (/^[`"']$/.test(text)) return 'Close the quote.';
  if (/^%.*%$/.test(text)) return 'That operator is not supported.';
  return 'Join terms with +, and put a name with spaces or signs in `backquotes`.';
}

export function parseExpression(source: string): Expression {
  const tokens = tokensOf(source);
  if (tokens.length > MAX_TOKENS)
    throw new InputError(`longer than the limit of ${MAX_TOKENS} names and signs.`);
  let next = 0;
  const isAt = (symbol: string, at = next): boolean =>
    tokens[at]?.kind === 'symbol' && tokens[at].text === symbol;
  const accept = (symbol: string): boolean => isAt(symbol) && ++next > 0;

  function unexpected(): InputError {
    const token = tokens[next];
    if (!token) return new InputError('it ends too soon. Add the missing term or bracket.');
    const after = next > 0 ? ` after ${quoted(tokens[next - 1]!.text)}` : '';
    return new InputError(`unexpected ${quoted(token.text)}${after}. ${adviceOn(token)}`);
  }

  function call(name: string): Call {
    const args: Call['args'] = [];
    while (!accept(')')) {
      if (args.length > 0 && !accept(',')) throw unexpected();
      const label = tokens[next]?.kind === 'name' && isAt('=', next + 1) ? tokens[next]!.text : undefined;
      if (label !== undefined) next += 2;
      args.push({ label, value: expression(0) });
    }
    return { kind: 'call', name, args };
  }

  function operand(): Expression {
    for (const operator of ['-', '+', '!'])
      if (accept(operator))
        return { kind: 'unary', operator, inner: expression(rankOf(`unary${operator}`) + 1) };
    if (accept('(')) {
      const inner = expression(0);
      if (!accept(')')) throw unexpected();
      return { kind: 'brackets', inner };
    }
    const token = tokens[next];
    if (!token || token.kind === 'symbol') throw unexpected();
    next++;
    if (token.kind === 'number') return { kind: 'number', value: Number(token.text) };
    return token.kind === 'name' && accept('(') ? call(token.text) : { kind: token.kind, text: token.text };
  }

  function expression(loosest: number): Expression {
    let left = operand();
    while (tokens[next]?.kind === 'symbol' && rankOf(tokens[next]!.text) >= loosest) {
      const operator = tokens[next++]!.text;
      left = {
        kind: 'binary',
        operator,
        left,
        right: expression(rankOf(operator) + (operator === '^' ? 0 : 1)),
      };
    }
    return left;
  }

  const parsed = expression(0);
  if (next < tokens.length) throw unexpected();
  return parsed;
}

/** A column's name as a formula must have it. */
export const inFormula = (name: string): string => (PLAIN_NAME.test(name) ? name : `\`${name}\``);

/** Of what stands alone, as a cluster or a control does: a name with spaces or signs then needs no backquotes. */
export const isExpression = (written: string): boolean => /[`(+*/^]/.test(written);

/** As R prints it. */
function printed(node: Expression): string {
  switch (node.kind) {
    case 'name':
      return inFormula(node.text);
    case 'text':
      return `"${node.text}"`;
    case 'number':
      return String(node.value);
    case 'brackets':
      return `(${printed(node.inner)})`;
    case 'unary':
      return node.operator + printed(node.inner);
    case 'binary':
      return [printed(node.left), node.operator, printed(node.right)].join(
        '/^:'.includes(node.operator) ? '' : ' ',
      );
    case 'call':
      return `${node.name}(${node.args.map(({ label, value }) => (label ? `${label} = ` : '') + printed(value)).join(', ')})`;
  }
}

/** For coefficients and messages. A column by itself needs no backquotes. */
export const nameOf = (node: Expression): string => (node.kind === 'name' ? node.text : printed(node));

export function columnsIn(node: Expression): string[] {
  if (node.kind === 'name') return [node.text];
  if (node.kind === 'call') return node.args.flatMap(({ value }) => columnsIn(value));
  if (node.kind === 'binary') return [...columnsIn(node.left), ...columnsIn(node.right)];
  return 'inner' in node ? columnsIn(node.inner) : [];
}

/** The operands of a chain such as a + b + c. */
export function operandsOf(node: Expression, operator: string): Expression[] {
  const isLink = node.kind === 'binary' && node.operator === operator;
  return isLink ? [...operandsOf(node.left, operator), ...operandsOf(node.right, operator)] : [node];
}

export const callOf = (name: string, ...values: Expression[]): Call => ({
  kind: 'call',
  name,
  args: values.map((value) => ({ value })),
});

/** A call's arguments in the order of `labels`, whether given by place or by label. The first is required. */
export function argumentsOf(node: Call, ...labels: string[]): [Expression, ...(Expression | undefined)[]] {
  const unlabelled = node.args.filter(({ label }) => label === undefined);
  const found = labels.map((wanted) => node.args.find(({ label }) => label === wanted) ?? unlabelled.shift());
  const extra = node.args.find((arg) => !found.includes(arg));
  if (extra || !found[0]) {
    const fault = extra
      ? `the argument ${extra.label ?? nameOf(extra.value)} is not supported`
      : 'it is empty';
    throw new InputError(`${nameOf(node)}: ${fault}. Write ${node.name}(${labels.join(', ')}).`);
  }
  return found.map((arg) => arg?.value) as [Expression];
}

/** The values of a constant such as -1, "a", 1:3 or c(1, 4). */
export function constantsOf(node: Expression): (string | number)[] {
  if (node.kind === 'number') return [node.value];
  if (node.kind === 'text') return [node.text];
  if (node.kind === 'brackets') return constantsOf(node.inner);
  if (node.kind === 'call' && node.name === 'c') return node.args.flatMap(({ value }) => constantsOf(value));
  if (node.kind === 'unary' && node.operator === '-')
    return constantsOf(node.inner).map((value) => -Number(value));
  if (node.kind === 'binary' && node.operator === ':') {
    const [from, to] = [node.left, node.right].map((end) => Number(constantsOf(end)[0])) as [number, number];
    if (Math.abs(to - from) < MAX_TOKENS)
      return Array.from({ length: Math.abs(to - from) + 1 }, (_, at) => from + at * Math.sign(to - from));
  }
  throw new InputError(
    `${nameOf(node)} should be a number, a "text", a short range such as 1:3, or c(…) of them.`,
  );
}

/** Puts `context` before the message of any bad input that `work` finds. */
export function within<Result>(context: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${context}: ${error.message}`) : error;
  }
}
