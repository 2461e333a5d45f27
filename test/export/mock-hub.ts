import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { scratchFolder, setVariables } from '../support/machine.js';

export const TOKEN = 'hf_secretOfTheTest';
const PART_BYTES = 30_000;

type Files = Record<string, Buffer>;
interface Repository {
  private: boolean;
  commits: { oid: string; files: Files }[];
}
type Answer = [status: number, body?: object | Buffer, headers?: Record<string, string>];

const isLarge = (path: string) => path.includes('.onnx');
const commitOf = (files: Files) => ({ oid: hash('sha1', crypto.randomUUID()), files });

/**
 * The Hub's API for repositories, commits and Git LFS, on loopback. It sets HF_ENDPOINT and HF_TOKEN until the test
 * ends, so nothing goes anywhere else.
 */
export async function mockHub() {
  const [stored, parts] = [new Map<string, Buffer>(), new Map<string, Buffer>()];
  const hub = {
    repos: new Map<string, Repository>(),
    requests: [] as string[],
    /** Answers in the Hub's place. */
    intercept: (() => undefined) as (request: string) => Answer | undefined,
    add(name: string, isPrivate: boolean, files: Files = {}) {
      const first = commitOf({ '.gitattributes': Buffer.from('*.onnx filter=lfs'), ...files });
      hub.repos.set(name, { private: isPrivate, commits: [first] });
    },
    head: (name: string) => hub.repos.get(name)!.commits.at(-1)!,
  };

  /** Its addresses are signed, so it must get no token. */
  function storage(method: string, [oid, part]: string[], body: Buffer): Answer {
    if (part) return (parts.set(`${oid}/${part}`, body), [200, {}, { ETag: `${oid}/${part}` }]);
    const whole =
      method === 'PUT'
        ? body
        : Buffer.concat(JSON.parse(`${body}`).parts.map(({ etag }: { etag: string }) => parts.get(etag)));
    return hash('sha256', whole) === oid ? (stored.set(oid, whole), [200]) : [400];
  }

  function uploadAction({ oid, size }: { oid: string; size: number }) {
    if (stored.has(oid)) return { oid, size };
    const address = (part = '') => `${url}/storage/${oid}/${part}?signature=signedSecret`;
    const numbers = Array.from({ length: Math.ceil(size / PART_BYTES) }, (_, at) => `0000${at + 1}`);
    const header = {
      chunk_size: `${PART_BYTES}`,
      ...Object.fromEntries(numbers.map((n) => [n, address(n)])),
    };
    return { oid, size, actions: { upload: { href: address(), ...(size > PART_BYTES && { header }) } } };
  }

  function commit(repo: Repository, body: Buffer): Answer {
    const files = { ...repo.commits.at(-1)!.files };
    for (const { key, value } of `${body}`.split('\n').map((line) => JSON.parse(line))) {
      if (key === 'file') files[value.path] = Buffer.from(value.content, value.encoding);
      if (key === 'lfsFile' && !(files[value.path] = stored.get(value.oid)!)) return [422];
      if (key === 'deletedFile' && !(value.path in files)) return [404];
      if (key === 'deletedFile') delete files[value.path];
    }
    repo.commits.push(commitOf(files));
    return [200, { commitOid: repo.commits.at(-1)!.oid, commitUrl: url }];
  }

  function answer(method: string, path: string, token: string | undefined, body: Buffer): Answer {
    if (path.startsWith('/storage/')) return token ? [400] : storage(method, path.split('/').slice(2), body);
    const isOwner = token === `Bearer ${TOKEN}`;
    if (!isOwner && (token || method !== 'GET')) return [401, { error: `Invalid credentials: ${token}` }];
    if (path === '/api/repos/create') {
      const { organization, name, visibility } = JSON.parse(`${body}`);
      if (hub.repos.has(`${organization}/${name}`)) return [409, { error: 'You already created this repo' }];
      hub.add(`${organization}/${name}`, visibility === 'private');
      return [200, { url, id: '1' }];
    }
    const [, name, action, revision, file] =
      /^(?:\/api\/models)?\/([^/]+\/[^/]+?)(?:\.git)?\/(\w+)\/([^/]+)\/?(.*)$/.exec(path)!;
    const repo = hub.repos.get(name);
    if (!repo || (repo.private && !isOwner)) return [isOwner ? 404 : 401, { error: 'Repository not found' }];
    if (action === 'info') return [200, { objects: JSON.parse(`${body}`).objects.map(uploadAction) }];
    const at = ['main', 'HEAD'].includes(revision)
      ? hub.head(name)
      : repo.commits.find(({ oid }) => oid === revision);
    if (!at) return [404, { error: 'Revision not found' }];
    if (action === 'revision') return [200, { id: name, sha: at.oid, private: repo.private }];
    if (action === 'resolve') return at.files[file] ? [200, at.files[file]] : [404];
    if (action === 'commit') return commit(repo, body);
    if (action === 'preupload') {
      const modeOf = ({ path }: { path: string }) => ({
        path,
        uploadMode: isLarge(path) ? 'lfs' : 'regular',
      });
      return [200, { files: JSON.parse(`${body}`).files.map(modeOf) }];
    }
    const entries = Object.entries(at.files).map(([path, bytes]) => ({
      type: 'file',
      path,
      size: bytes.length,
      oid: hash('sha1', Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes])),
      lfs: isLarge(path) ? { oid: hash('sha256', bytes) } : undefined,
    }));
    return [200, entries];
  }

  const server = createServer(async (request, response) => {
    const [method, path, body] = [request.method!, request.url!.split('?')[0], await buffer(request)];
    hub.requests.push(`${method} ${path}`);
    const [status, content = {}, headers] =
      hub.intercept(`${method} ${path}`) ?? answer(method, path, request.headers.authorization, body);
    response.writeHead(status, { 'Content-Type': 'application/json', ...headers });
    response.end(Buffer.isBuffer(content) ? content : JSON.stringify(content));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  setVariables({
    HF_ENDPOINT: url,
    HF_TOKEN: TOKEN,
    HF_HOME: scratchFolder(),
    HF_HUB_CACHE: undefined,
    HUGGINGFACE_HUB_CACHE: undefined,
    HF_HUB_OFFLINE: undefined,
    HF_TOKEN_PATH: undefined,
    no_proxy: '127.0.0.1',
  });
  return hub;
}
