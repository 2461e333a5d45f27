import { attempt } from '../../errors.js';
import { type Fields, isObject } from '../../io/table/entry.js';

const PYTHON_TOKEN = /'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|\b(?:True|False|None|nan)\b|[()]/gs;
const PYTHON_WORDS: Record<string, string> = {
  True: 'true',
  False: 'false',
  None: 'null',
  nan: 'null',
  '(': '[',
  ')': ']',
};

/** pandas writes a cell that holds a list or a dict as Python prints it. */
function pythonAsJson(written: string): string {
  return written.replace(PYTHON_TOKEN, (token, single?: string, double?: string) => {
    const inner = (single ?? double)?.replace(/\\x(..)|\\.|"/gs, (escape, hex?: string) =>
      hex ? `\\u00${hex}` : escape === "\\'" ? "'" : escape === '"' ? '\\"' : escape,
    );
    return inner === undefined ? PYTHON_WORDS[token]! : `"${inner}"`;
  });
}

/** Reads `{'Moody's': 'neutral'}`. A name ends at the quote before a colon, as apostrophes go unescaped. */
function parsePythonDict(written: string): Fields[] | undefined {
  const pairs = [...written.matchAll(/[{,]\s*(['"])(.*?)\1\s*:\s*(['"])([^'"]*)\3\s*/gy)];
  const length = pairs.reduce((sum, [pair]) => sum + pair.length, 0);
  if (written.slice(length) !== '}') return undefined;
  return pairs.map(([, , entity, , label]) => ({ entity, label }));
}

const tryJson = (written: string): unknown => attempt((): unknown => JSON.parse(written));

/** A cell's list or map, if it is one written as JSON or Python; else the cell. Undefined if it is a broken one. */
export function parseNested(cell: unknown): unknown {
  if (typeof cell !== 'string' || !/^\s*(\{|\[\s*(["'{[(\]]|-?\d+\s*,))/.test(cell)) return cell ?? null;
  const written = cell.trim();
  // First, as it keeps a name that is given twice, and a parse that throws is slow.
  const pairs = written.startsWith("{'") && !written.includes('\\') ? parsePythonDict(written) : undefined;
  return pairs ?? tryJson(written) ?? tryJson(pythonAsJson(written)) ?? parsePythonDict(written);
}

/** The entities in a parsed cell that holds a list, or a map from name to label; undefined for a single name. */
export function entityList(cell: unknown): unknown[] | undefined {
  if (isObject(cell)) return Object.entries(cell).map(([entity, label]) => ({ entity, label }));
  return Array.isArray(cell) ? cell : undefined;
}
