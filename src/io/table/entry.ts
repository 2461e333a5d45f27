import { InputError } from '../../errors.js';

export type Fields = Record<string, unknown>;

/** One record of a file, before its fields have been given a meaning. */
export interface Entry {
  place: string;
  fields: Fields;
  /** Why the record could not be read, and the fix. The reader goes on, and its caller decides. */
  fault?: string;
  /** Whether an empty row stands above it. */
  afterBlank?: boolean;
}

export function inputError(file: string, place: string, causeAndFix: string): InputError {
  return new InputError(`${file}, ${place}: ${causeAndFix}`);
}

export function isObject(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** An input field with a `reserved` name, such as a `score` column, is kept as `input_score`. */
export function clearOf(reserved: string[], fields: Fields): Fields {
  if (!reserved.some((name) => Object.hasOwn(fields, name))) return fields;
  const renamed = (name: string): string => (Object.hasOwn(fields, name) ? renamed(`input_${name}`) : name);
  return Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [reserved.includes(name) ? renamed(name) : name, value]),
  );
}
