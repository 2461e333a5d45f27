import { mapValues } from '../../base/map-values.js';
import { isObject } from './entry.js';

/** What to read for a class that a file stores as a number and names in its metadata. */
export type ClassReader = (number: number, name: string) => number | string;

/** The types of a Parquet file's columns, as Hugging Face's `datasets` library notes them. */
export function featuresIn(metadata: { key: string; value?: string }[] = []): unknown {
  const noted = metadata.find(({ key }) => key === 'huggingface')?.value ?? '{}';
  return (JSON.parse(noted) as { info?: { features?: unknown } }).info?.features;
}

/** The value with each `ClassLabel` in it read. That library writes -1 for a missing label. */
export function withClasses(value: unknown, feature: unknown, readClass: ClassReader): unknown {
  if (Array.isArray(value)) {
    const item: unknown = Array.isArray(feature) ? feature[0] : isObject(feature) && feature.feature;
    return value.map((inner) => withClasses(inner, item || feature, readClass));
  }
  if (!isObject(feature)) return value;
  if (isObject(value)) {
    // A sequence of structs is stored as a struct of lists.
    const fields = feature._type === 'Sequence' && isObject(feature.feature) ? feature.feature : feature;
    return mapValues(value, (inner, name) => withClasses(inner, fields[name], readClass));
  }
  if (feature._type !== 'ClassLabel' || typeof value !== 'number' || !Array.isArray(feature.names))
    return value;
  const name: unknown = feature.names[value];
  return typeof name === 'string' ? readClass(value, name) : value === -1 ? null : value;
}
