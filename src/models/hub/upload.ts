import { statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { commitIter, createRepo, HubApiError, modelInfo } from '@huggingface/hub';
import { BertDcaError, InputError, SetupError } from '../../errors.js';
import type { Observed, Watched } from '../../events.js';
import { withoutCredentials } from '../../io/proxy.js';
import { type Access, hubAccess, hubFailure, publishedFiles } from './access.js';
import { isCommit } from './cache.js';
import { isOffline } from './hub.js';

interface Commit {
  title: string;
  description: string;
  folder: string;
  added: string[];
  deleted: string[];
}

/** A model's repository on the Hub, to write to. No error of its methods holds the token. */
export class HubRepository {
  private constructor(
    private readonly name: string,
    private readonly access: Required<Access>,
  ) {}

  static async open(name: string, observed: Observed): Promise<HubRepository> {
    if (isOffline()) throw new SetupError('HF_HUB_OFFLINE is set, so nothing can be published. Unset it.');
    const { accessToken, ...access } = await hubAccess(name, observed);
    if (accessToken) return new HubRepository(name, { ...access, accessToken });
    throw new InputError('Publishing needs a token that may write. Set HF_TOKEN, or run `hf auth login`.');
  }

  get url(): string {
    return `${withoutCredentials(this.access.hubUrl)}/${this.name}`;
  }

  /** Undefined if the token sees no such repository. One that is not said to be private counts as public. */
  async isPublic(): Promise<boolean | undefined> {
    try {
      return (await modelInfo({ name: this.name, ...this.access })).private !== true;
    } catch (error) {
      if (error instanceof HubApiError && error.statusCode === 404) return undefined;
      throw this.explained(error);
    }
  }

  async create(isPublic: boolean): Promise<void> {
    const repo = { type: 'model', name: this.name } as const;
    await this.worded(createRepo({ repo, visibility: isPublic ? 'public' : 'private', ...this.access }));
  }

  async files(): Promise<string[]> {
    return [...(await this.worded(publishedFiles(this.name, 'main', this.access))).keys()];
  }

  /** Returns the new commit's hash. The branch changes only once every file has arrived. */
  async commit(
    { title, description, folder, added, deleted }: Commit,
    { onEvent, signal }: Watched,
  ): Promise<string> {
    const steps = commitIter({
      repo: { type: 'model', name: this.name },
      title,
      description,
      operations: [
        ...added.map((path) => ({
          operation: 'addOrUpdate' as const,
          path,
          content: pathToFileURL(join(folder, path)),
        })),
        ...deleted.map((path) => ({ operation: 'delete' as const, path })),
      ],
      // Git LFS is the protocol that mirrors speak too.
      useXet: false,
      abortSignal: signal,
      ...this.access,
    });
    for (;;) {
      const step = await this.worded(steps.next(), signal);
      if (step.done) {
        const hash = step.value?.commit.oid ?? '';
        if (!isCommit(hash)) throw this.explained(new Error('the server named no commit'));
        return hash;
      }
      if (step.value.event !== 'fileProgress' || step.value.state !== 'uploading') continue;
      const { path, progress } = step.value;
      const total = statSync(join(folder, path)).size;
      onEvent?.({ type: 'progress', task: `Sending ${path}`, done: progress * total, total, unit: 'bytes' });
    }
  }

  private async worded<Result>(request: Promise<Result>, signal?: AbortSignal): Promise<Result> {
    return request.catch((error: unknown) => {
      signal?.throwIfAborted();
      throw this.explained(error);
    });
  }

  private explained(error: unknown): Error {
    if (error instanceof BertDcaError) return error;
    const failure = `Could not publish to ${this.url}: ${hubFailure(error, this.access)}.`;
    return error instanceof HubApiError && [401, 403, 404, 409].includes(error.statusCode)
      ? new InputError(`${failure}\nCheck the name, and that the token may write to it.`)
      : new SetupError(`${failure}\nRun it again: large files that have arrived are not sent twice.`);
  }
}
