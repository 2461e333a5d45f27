import { basename } from 'node:path';
import { VERSION } from '../../base/version.js';
import { isBuiltinLexicon } from '../../data/lexicon/lexicon.js';
import { parseName } from '../../data/lexicon/names.js';
import type { Config } from '../../run/config.js';
import { filesOf, type Run } from '../../run/folder.js';
import type { Manifest, ManifestSource } from '../../run/manifest.js';
import { resolveConfig } from '../../run/resolve-config.js';
import { storedLayer } from '../../run/stored-config.js';

function sourceOf(source: Omit<ManifestSource, 'licence'> & { licence?: string }): ManifestSource {
  const { name, sha256, revision, licence = null, credit } = source;
  return { name, sha256, revision, licence, credit };
}

/** `negative=/lists/words.txt` keeps its category. */
function dictionaryName(name: string): string {
  const { file, category } = parseName(name);
  return (category ? `${category}=` : '') + basename(file);
}

/** Every setting that may be a path, with only its last name. */
function withoutFolders(
  { data, encoder, lexicon, train, teacher, ...others }: Config,
  encoderName: string,
): Config {
  const last = (path?: string): string | undefined => path && basename(path);
  const lastOfEach = (paths?: string | string[]): typeof paths =>
    Array.isArray(paths) ? paths.map((path) => basename(path)) : last(paths);
  return {
    data: {
      ...data,
      train: lastOfEach(data.train),
      validation: last(data.validation),
      aliases: last(data.aliases),
      unlabelled: lastOfEach(data.unlabelled),
      keepOut: lastOfEach(data.keepOut),
    },
    encoder: { ...encoder, name: encoderName },
    lexicon: lexicon.map(dictionaryName),
    ...others,
    train: { ...train, init: last(train.init) },
    teacher: { ...teacher, model: last(teacher.model) },
  };
}

export function provenanceOf(run: Run, step: number, onnxRuntime: string): Manifest['provenance'] {
  const { createdBy, encoder, data, teacher, earlierData, lexicons, architecture } = run.record;
  // Only the hub's encoders have a revision. A folder may be named just like one of them, as in `models/bert`.
  const encoderName = encoder.revision ? encoder.name : basename(encoder.name);
  const config = withoutFolders(resolveConfig(storedLayer(run)), encoderName);
  const dictionaries =
    lexicons ?? config.lexicon.map((name) => ({ name, licence: isBuiltinLexicon(name) ? 'MIT' : undefined }));
  const trainParts = filesOf(data.train).map(sourceOf);
  return {
    versions: { trainedBy: createdBy, exportedBy: `bert-dca ${VERSION}`, onnxRuntime },
    seed: config.train.seed,
    step,
    encoder: sourceOf({ ...encoder, name: encoderName }),
    data: {
      train: sourceOf(data.train),
      trainParts: trainParts.length === 1 ? undefined : trainParts,
      validation: data.validation && sourceOf(data.validation),
      earlier: earlierData?.map(sourceOf),
      unlabelled: data.unlabelled && filesOf(data.unlabelled).map(sourceOf),
    },
    teacher: teacher && sourceOf(teacher),
    dictionaries: dictionaries.map(sourceOf),
    architecture,
    config,
  };
}
