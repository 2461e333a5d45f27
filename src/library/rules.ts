import type { z } from 'zod';
import { isObject } from '../io/table/entry.js';

/** Lists compare by their items alone, so that one rule serves `string[]` and `readonly string[]`. */
export type Loosened<Value> = Value extends readonly (infer Item)[] ? readonly Item[] : Value;

/** What one option may be. `in out` lets it stand only for an option of just that type, not a wider or narrower one. */
export interface Rule<in out Value, Need extends 'optional' | 'required' = 'optional'> {
  /** Ends the sentence "Give …". */
  expected: string;
  accepts: (value: unknown) => value is Value;
  need: Need;
}

/** It looks no deeper than it must. What reads a row or a setting checks it, and can name its place. */
export function rule<Value>(expected: string, accepts: (value: unknown) => unknown): Rule<Loosened<Value>> {
  return {
    expected,
    accepts: (value): value is Loosened<Value> => Boolean(accepts(value)),
    need: 'optional',
  };
}

export function required<Value>(optional: Rule<Value>): Rule<Value, 'required'> {
  return { ...optional, need: 'required' };
}

export function either<First, Second>(first: Rule<First>, second: Rule<Second>): Rule<First | Second> {
  const accepts = (value: unknown): value is First | Second => first.accepts(value) || second.accepts(value);
  return { expected: `${first.expected}, or ${second.expected}`, accepts, need: 'optional' };
}

export function oneOf<const Choice extends string | number | boolean>(
  choices: readonly Choice[],
): Rule<Choice> {
  const accepts = (value: unknown): value is Choice => choices.includes(value as Choice);
  return {
    expected: `${choices.length > 1 ? 'one of ' : ''}${choices.join(', ')}`,
    accepts,
    need: 'optional',
  };
}

export function listOf<Item>(item: Rule<Item>, plural: string, length?: number): Rule<readonly Item[]> {
  return rule<Item[]>(
    `a list of ${length === undefined ? '' : `${length} `}${plural}`,
    // Unlike `every`, this meets the holes of a sparse list.
    (value) =>
      Array.isArray(value) &&
      value.length === (length ?? value.length) &&
      value.findIndex((each) => !item.accepts(each)) < 0,
  );
}

/** A `Map` or a promise is an object too, but its content would pass unread. */
export function isPlain(value: unknown): value is Record<string, unknown> {
  return isObject(value) && Object.prototype.toString.call(value) === '[object Object]';
}

export function recordOf<Item>(item: Rule<Item>, expected: string): Rule<Record<string, Item>> {
  return rule(
    expected,
    (value) => isPlain(value) && Object.values(value).every((each) => item.accepts(each)),
  );
}

/** For an option that is a setting of the config too. */
export function asSetting<Schema extends z.ZodType>(
  schema: Schema,
  expected: string,
): Rule<Loosened<NonNullable<z.input<Schema>>>> {
  return rule(expected, (value) => schema.safeParse(value).success);
}

/** For what another function returned. */
export function resultOf<Value>(maker: string, keys: (keyof Value)[]): Rule<Loosened<Value>> {
  return rule<Value>(
    `what ${maker} returns`,
    (value) => isObject(value) && keys.every((key) => key in value),
  );
}

// The file system throws a TypeError at a path with a NUL in it.
export const path = rule<string>('a path', (value) => typeof value === 'string' && !value.includes('\0'));
export const text = rule<string>('a string', (value) => typeof value === 'string');
export const texts = listOf(text, 'strings');
export const flag = rule<boolean>('true or false', (value) => typeof value === 'boolean');
export const number = rule<number>('a number', (value) => typeof value === 'number' && !Number.isNaN(value));
export const wholeNumber = rule<number>(
  'a whole number from 0',
  (value) => Number.isSafeInteger(value) && (value as number) >= 0,
);
export const callback = <Callback>(): Rule<Loosened<Callback>> =>
  rule<Callback>('a function', (value) => typeof value === 'function');
