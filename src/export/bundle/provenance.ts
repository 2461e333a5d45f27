import { basename } from 'node:path';
import { VERSION } from '../../base/version.js';
import { isBuiltinLexicon } from '../../data/lexicon/lexicon.js';
import { parseName } from '../../data/lexicon/names.js';
import type { Config } from '../../run/config.js';
import type { Run } from '../../run/folder.js';
import type { Manifest, ManifestSource } from '../../run/manifest.js';
import { resolveConfig } from '../../run/resolve-config.js';
import { storedLayer } from '../../run/stored-config.js';

function sourceOf(source: Omit<ManifestSource, 'licence'> & { licence?: string }): ManifestSource {
  return { ...source, licence: source.licence ?? null };
}

/** `negative=/lists/words.txt` keeps its category. */
function dictionaryName(name: string): string {
  const { file, category } = parseName(name);
  return (category ? `${category}=` : '') + basename(file);
}

/** Every setting that may be a path, with only its last name. */
function withoutFolders({ data, encoder, lexicon, train, ...others }: Config, encoderName: string): Config {
  const last = (path?: string): string | undefined => path && basename(path);
  return {
    data: { ...data, train: last(data.train), validation: last(data.validation) },
    encoder: { ...encoder, name: encoderName },
    lexicon: lexicon.map(dictionaryName),
    ...others,
    train: { ...train, init: last(train.init) },
  };
}

export function provenanceOf(run: Run, step: number, onnxRuntime: string): Manifest['provenance'] {
  const { createdBy, encoder, data, earlierData, lexicons, architecture } = run.record;
  // Only the hub's encoders have a revision. A folder may be named just like one of them, as in `models/bert`.
  const encoderName = encoder.revision ? encoder.name : basename(encoder.name);
  const config = withoutFolders(resolveConfig(storedLayer(run)), encoderName);
  const dictionaries =
    lexicons ?? config.lexicon.map((name) => ({ name, licence: isBuiltinLexicon(name) ? 'MIT' : undefined }));
  return {
    versions: { trainedBy: createdBy, exportedBy: `bert-dca ${VERSION}`, onnxRuntime },
    seed: config.train.seed,
    step,
    encoder: sourceOf({ ...encoder, name: encoderName }),
    data: {
      train: sourceOf(data.train),
      validation: data.validation && sourceOf(data.validation),
      earlier: earlierData?.map(sourceOf),
    },
    dictionaries: dictionaries.map(sourceOf),
    architecture,
    config,
  };
}
