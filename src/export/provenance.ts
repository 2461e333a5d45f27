import { basename, isAbsolute } from 'node:path';
import { isBuiltinLexicon } from '../data/lexicon.js';
import type { Run } from '../run/folder.js';
import type { Manifest, Source } from '../run/manifest.js';
import { resolveConfig } from '../run/resolve-config.js';
import { storedLayer } from '../run/stored-config.js';
import { VERSION } from '../version.js';

/** A run stores every path as absolute. A bundle keeps only the last part. */
function withoutFolders(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  return isAbsolute(value) || value.includes('=/') ? basename(value) : value;
}

function sourceOf(source: Omit<Source, 'licence'> & { licence?: string }): Source {
  return { ...source, name: withoutFolders(source.name) as string, licence: source.licence ?? null };
}

export function provenanceOf(run: Run, step: number, onnxRuntime: string): Manifest['provenance'] {
  const { createdBy, encoder, data, lexicons, architecture } = run.record;
  const config = resolveConfig(storedLayer(run));
  const dictionaries =
    lexicons ?? config.lexicon.map((name) => ({ name, licence: isBuiltinLexicon(name) ? 'MIT' : undefined }));
  return {
    versions: { trainedBy: createdBy, exportedBy: `bert-dca ${VERSION}`, onnxRuntime },
    seed: config.train.seed,
    step,
    encoder: sourceOf(encoder),
    data: { train: sourceOf(data.train), validation: data.validation && sourceOf(data.validation) },
    dictionaries: dictionaries.map(sourceOf),
    architecture,
    config: JSON.parse(JSON.stringify(config, (_, value) => withoutFolders(value))) as Record<
      string,
      unknown
    >,
  };
}
