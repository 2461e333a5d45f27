import { isObject } from '../io/table/entry.js';
import type { Manifest, ManifestSource } from '../run/manifest.js';

/**
 * Those that ask for no more than credit, which the model card gives, as SPDX and the Hub name them. Any other
 * restricts use, binds the result to its own terms, or grants nothing.
 */
const OPEN =
  /^(mit(-0)?|apache(-2\.0)?|bsd(-[23]-clause(-clear)?)?|isc|unlicense|afl-3\.0|cc0(-1\.0)?|cc-by(-\d\.\d)?|odc-by|pddl|cdla-permissive-\d\.\d)$/;

/** A model card may list several. */
export function isOpenLicence(licence: string): boolean {
  return licence.split(',').every((name) => OPEN.test(name.trim().toLowerCase().replace(/\s+/g, '-')));
}

function sourcesIn(value: unknown): ManifestSource[] {
  if (Array.isArray(value)) return value.flatMap(sourcesIn);
  if (!isObject(value)) return [];
  const own = 'licence' in value ? [value as ManifestSource] : [];
  return [...own, ...Object.values(value).flatMap(sourcesIn)];
}

/** All that a bundle derives from or holds, wherever the provenance lists it: encoders, data and dictionaries. */
export function recordedSources({ provenance }: Manifest): ManifestSource[] {
  // Where `trainParts` lists the files, `train` is only their joint name.
  const { train, trainParts = train, ...data } = provenance.data;
  return sourcesIn({ ...provenance, data: { trainParts, ...data }, config: undefined });
}
