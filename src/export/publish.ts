import { quoted } from '../base/lists.js';
import { CheckError, InputError, SetupError } from '../errors.js';
import { notify, type Observed } from '../events.js';
import { isRepositoryName } from '../models/hub/hub.js';
import { isRun } from '../run/folder.js';
import { hubBundleName, modelFolder } from '../run/hub-bundle.js';
import { ALL_BUNDLE_FILES, BUNDLE_FILES, type Manifest, readManifest } from '../run/manifest.js';
import { isOpenLicence, recordedSources } from './licences.js';
import { verify } from './verify.js';

export interface PublishOptions extends Observed {
  bundle: string;
  /** OWNER/NAME on the Hugging Face hub. It is made if it does not exist. */
  repo: string;
  /** Let anyone see it. */
  public?: boolean;
  signal?: AbortSignal;
}

export interface Publication extends Pick<Manifest, 'digest'> {
  /** `hf:OWNER/NAME@COMMIT`, which stands for this very bundle wherever a model is named. */
  model: string;
  repo: string;
  commit: string;
  url: string;
  public: boolean;
  files: string[];
}

function requireOpenLicences(manifest: Manifest, advice: string): void {
  const closed = recordedSources(manifest).filter(
    ({ licence }) => licence !== null && !isOpenLicence(licence),
  );
  if (closed.length === 0) return;
  const terms = new Set(closed.map(({ name, licence }) => `${quoted(name)} (${licence})`));
  throw new CheckError(
    `The bundle cannot be made public, as these terms do not let it be shared freely: ${[...terms].join('; ')}. ` +
      `Nothing was published. ${advice}`,
  );
}

function noteUnknownLicences(manifest: Manifest, { onEvent }: Observed): void {
  const names = new Set(
    recordedSources(manifest).flatMap(({ name, licence }) => (licence === null ? name : [])),
  );
  if (names.size > 0)
    notify(
      onEvent,
      `No licence is recorded for ${[...names].join(', ')}, so that is taken to be yours to share`,
    );
}

/** A repository's visibility is never changed: that would show or hide its earlier commits too. */
function requireVisibility(repo: string, manifest: Manifest, isPublic: boolean, wantsPublic: boolean): void {
  if (isPublic === wantsPublic) return;
  if (wantsPublic) {
    throw new InputError(
      `${repo} is private, and its earlier commits would become public with it. Leave out --public, or first make it public on the hub.`,
    );
  }
  requireOpenLicences(manifest, `${repo} is public, so name another --repo.`);
  throw new InputError(
    `${repo} is public. Pass --public to let anyone see the bundle, or name another --repo.`,
  );
}

/** Verifies a bundle and uploads it to the Hugging Face hub in one commit. A refusal for its licences is a `CheckError`. */
export async function publish(options: PublishOptions): Promise<Publication> {
  const { repo, public: wantsPublic = false, onEvent, signal } = options;
  if (!isRepositoryName(repo) || !repo.includes('/'))
    throw new InputError(`--repo is ${quoted(repo)}. Give OWNER/NAME, such as acme/news-sentiment.`);
  const folder = await modelFolder(options.bundle, options);
  if (isRun(folder)) throw new InputError(`${folder} is a run. Make a bundle of it with bert-dca export.`);
  const manifest = readManifest(folder);
  if (wantsPublic) requireOpenLicences(manifest, 'Leave out --public, or train without those.');
  const { HubRepository } = await import('../models/hub/upload.js');
  const repository = await HubRepository.open(repo, options);
  const { files, digest } = await verify({ bundle: folder, onEvent });
  signal?.throwIfAborted();

  let isPublic = await repository.isPublic();
  if (isPublic === undefined) {
    await repository.create(wantsPublic);
    // A server may overrule the wish for privacy.
    isPublic = await repository.isPublic();
    if (isPublic === undefined)
      throw new SetupError(`${repository.url} was made, but is not there. Try again.`);
  }
  requireVisibility(repo, manifest, isPublic, wantsPublic);
  if (isPublic) noteUnknownLicences(manifest, options);

  const present = (await repository.files()).filter((name) => ALL_BUNDLE_FILES.includes(name));
  const foreign = present.includes(BUNDLE_FILES.manifest)
    ? []
    : present.filter((name) => name !== BUNDLE_FILES.card);
  if (foreign.length > 0)
    throw new InputError(
      `${repo} holds another model, whose ${foreign[0]} would be replaced. Name another --repo.`,
    );
  const added = [...files, BUNDLE_FILES.manifest];
  const commit = await repository.commit(
    {
      title: `Publish a BERT-DCA bundle in ${manifest.precision}`,
      description: `Digest: ${digest}`,
      folder,
      added,
      deleted: present.filter((name) => !added.includes(name)),
    },
    options,
  );
  const model = hubBundleName(repo, commit);
  return { model, repo, commit, url: repository.url, public: isPublic, digest, files: added };
}
