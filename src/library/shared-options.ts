import { BACKENDS, DEVICES, PRECISIONS } from '../backend/runtime.js';
import type { Listener } from '../events.js';
import type { KnownEntity } from '../data/entities/name-finder.js';
import { Model } from '../infer/model.js';
import { isObject } from '../io/table/entry.js';
import { callback, either, listOf, oneOf, path, rule, text, texts } from './rules.js';

// Options that both the model's functions and the studies have.

export const observed = { onEvent: callback<Listener>() };
export const signal = rule<AbortSignal>('an AbortSignal', (value) => value instanceof AbortSignal);

export const runtime = {
  backend: oneOf(['auto', ...BACKENDS]),
  device: oneOf(['auto', ...DEVICES]),
  precision: oneOf(['auto', ...PRECISIONS]),
};
export const checkpoint = oneOf(['best', 'last']);
export const loading = { ...runtime, ...observed, checkpoint };
export const model = either(
  path,
  rule<Model>('what loadModel returns', (value) => value instanceof Model),
);

export const encoder = { ...path, expected: 'a Hugging Face name or a folder' };
export const paths = listOf(path, 'paths');
export const table = either(path, listOf(rule<object>('a row', isObject), 'rows'));
export const knownEntity = rule<KnownEntity>(
  '{ name, aliases }',
  (value) => isObject(value) && text.accepts(value.name) && texts.accepts(value.aliases),
);
