import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { InputError, SetupError } from '../../src/errors.js';
import type { ProgressEvent } from '../../src/events.js';
import { resolveEncoder } from '../../src/models/hub/hub.js';
import { scratchFolder, setVariables, startNode, writeFiles } from '../support/machine.js';

const NAME = 'acme/tiny-bert';
const COMMITS: Record<string, string> = { main: 'a'.repeat(40), v1: 'b'.repeat(40) };
const WEIGHTS = 'weights '.repeat(50_000);
const SIZES = {
  vocab_size: 9,
  hidden_size: 4,
  num_hidden_layers: 1,
  num_attention_heads: 1,
  intermediate_size: 4,
};
const FILES = {
  'config.json': JSON.stringify(SIZES),
  'tokenizer.json': '{"b":2}',
  'model.safetensors': WEIGHTS,
};
const WEIGHTS_HASH = createHash('sha256').update(WEIGHTS).digest('hex');

let home: string;
let modelCache: string;
let published: Record<string, string>;
let refused: string | undefined;
let refusal: Record<string, string>;
let busy: () => boolean;
let requests: IncomingMessage[];
let sendWeights: (response: ServerResponse) => void;

const sendWhole = (response: ServerResponse) => response.end(WEIGHTS);

function answerAsHub(request: IncomingMessage, response: ServerResponse): unknown {
  requests.push(request);
  if (busy()) return response.writeHead(429, { 'Retry-After': 0 }).end();
  const path = request.url!.split('?')[0]!;
  const last = path.split('/').at(-1)!;
  const sha = COMMITS[last] ?? Object.values(COMMITS).find((commit) => commit === last);
  if (path.startsWith(`/api/models/${NAME}/revision/`) && sha) return response.end(JSON.stringify({ sha }));
  if (path.startsWith(`/api/models/${NAME}/tree/`)) {
    const entries = Object.entries(published).map(([path, content]) => ({
      path,
      size: content.length,
      oid: createHash('sha1').update(`blob ${content.length}\0${content}`).digest('hex'),
      lfs: content === WEIGHTS ? { oid: WEIGHTS_HASH } : undefined,
    }));
    return response.end(JSON.stringify(entries));
  }
  if (!path.startsWith(`/${NAME}/resolve/`)) return response.writeHead(404).end();
  if (last === refused) return response.writeHead(403, refusal).end();
  return last === 'model.safetensors' ? sendWeights(response) : response.end(published[last]);
}

beforeEach(async () => {
  home = scratchFolder();
  modelCache = join(home, 'hub/models--acme--tiny-bert');
  published = {
    ...FILES,
    'vocab.txt': 'unwanted',
    'pytorch_model.bin': 'unwanted',
    'tf_model.h5': 'unwanted',
  };
  requests = [];
  busy = () => false;
  refused = undefined;
  refusal = {};
  sendWeights = sendWhole;
  const server = createServer(answerAsHub).listen(0, '127.0.0.1');
  await once(server, 'listening');
  setVariables({
    HF_ENDPOINT: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    HF_HOME: home,
    HF_HUB_CACHE: undefined,
    HUGGINGFACE_HUB_CACHE: undefined,
    HF_HUB_OFFLINE: undefined,
    HF_TOKEN: undefined,
    HF_TOKEN_PATH: undefined,
    no_proxy: '127.0.0.1',
  });
  return () => server.close().closeAllConnections();
});

test('a tokenizer can be had without the weights, which a later call still fetches', async () => {
  const { folder } = await resolveEncoder(NAME, { parts: ['config', 'tokenizer'] });
  expect(readdirSync(folder)).toEqual(['config.json', 'tokenizer.json']);
  expect(contents((await resolveEncoder(NAME)).folder)).toEqual(FILES);
});

function contents(folder: string): Record<string, string> {
  return Object.fromEntries(
    readdirSync(folder).map((file) => [file, readFileSync(join(folder, file), 'utf8')]),
  );
}

async function expectFailure(
  attempt: Promise<unknown>,
  type: typeof InputError,
  message: RegExp,
): Promise<void> {
  await expect(attempt).rejects.toThrow(type);
  await expect(attempt).rejects.toThrow(message);
}

test("a name is fetched into the layout of Python's cache, with progress", async () => {
  const events: ProgressEvent[] = [];
  const { folder, revision } = await resolveEncoder(NAME, { onEvent: (event) => events.push(event) });
  expect(revision).toBe(COMMITS.main);
  expect(folder).toBe(join(modelCache, 'snapshots', revision!));
  expect(contents(folder)).toEqual(FILES);
  expect(contents(join(modelCache, 'refs'))).toEqual({ main: revision });
  expect(readlinkSync(join(folder, 'model.safetensors'))).toBe(`../../blobs/${WEIGHTS_HASH}`);
  expect(events.at(-1)).toMatchObject({ done: WEIGHTS.length, total: WEIGHTS.length, unit: 'bytes' });
});

test('a cached encoder needs no request, by branch or by commit', async () => {
  const first = await resolveEncoder(NAME);
  requests = [];
  expect(await resolveEncoder(NAME)).toEqual(first);
  expect(await resolveEncoder(NAME, { revision: first.revision })).toEqual(first);
  expect(requests).toEqual([]);
});

test('concurrent callers and other revisions share one download of a file', async () => {
  const found = await Promise.all(
    ['main', 'main', 'v1'].map((revision) => resolveEncoder(NAME, { revision })),
  );
  expect(found.map(({ revision }) => revision)).toEqual([COMMITS.main, COMMITS.main, COMMITS.v1]);
  for (const { folder } of found) expect(contents(folder)).toEqual(FILES);
  expect(requests.filter(({ url }) => url!.endsWith('.safetensors'))).toHaveLength(1);
});

test('a deleted blob is fetched again', async () => {
  await resolveEncoder(NAME);
  rmSync(join(modelCache, 'blobs', WEIGHTS_HASH));
  expect(contents((await resolveEncoder(NAME)).folder)).toEqual(FILES);
});

test('HF_HUB_CACHE and HF_TOKEN are honoured', async () => {
  setVariables({ HF_HUB_CACHE: join(home, 'elsewhere'), HF_TOKEN: 'hf_test' });
  expect((await resolveEncoder(NAME)).folder).toContain(join(home, 'elsewhere/models--'));
  expect(new Set(requests.map(({ headers }) => headers.authorization))).toEqual(new Set(['Bearer hf_test']));
});

test('HF_HUB_OFFLINE forbids requests', async () => {
  setVariables({ HF_HUB_OFFLINE: '1' });
  await expectFailure(resolveEncoder(NAME), SetupError, /HF_HUB_OFFLINE is set/);
  expect(requests).toEqual([]);
});

test.each<[string, typeof sendWeights]>([
  ['is cut off', (response) => response.write('weights', () => response.destroy())],
  ['is refused', (response) => response.writeHead(503, { 'Retry-After': 0 }).end()],
  ['gets no answer', (response) => response.destroy()],
  ['is corrupt', (response) => response.end(WEIGHTS.toUpperCase())],
])('a download that %s fails, and the next one succeeds', async (_, send) => {
  sendWeights = send;
  await expectFailure(resolveEncoder(NAME), SetupError, /Could not download acme\/tiny-bert/);
  sendWeights = sendWhole;
  expect(contents((await resolveEncoder(NAME)).folder)).toEqual(FILES);
});

/** Honours a range, and breaks the connection after `most` bytes. */
function sendRange(most: number): typeof sendWeights {
  return (response) => {
    const start = Number(/\d+/.exec(response.req.headers.range ?? '0')![0]);
    const range = `bytes ${start}-${WEIGHTS.length - 1}/${WEIGHTS.length}`;
    if (start > 0) response.writeHead(206, { 'Content-Range': range });
    if (start + most >= WEIGHTS.length) response.end(WEIGHTS.slice(start));
    else response.write(WEIGHTS.slice(start, start + most), () => setTimeout(() => response.destroy(), 100));
  };
}

const rangesAsked = () =>
  requests.filter(({ url }) => url!.endsWith('.safetensors')).map(({ headers }) => headers.range);

test('a broken connection is taken up where it stopped', async () => {
  sendWeights = sendRange(150_000);
  expect(contents((await resolveEncoder(NAME)).folder)).toEqual(FILES);
  expect(rangesAsked()).toEqual([undefined, expect.stringMatching(/^bytes=\d+-$/), expect.any(String)]);
});

test('what an earlier process fetched is kept, unless it is corrupt', async () => {
  const part = `blobs/${WEIGHTS_HASH}.part`;
  sendWeights = sendRange(Infinity);
  writeFiles(modelCache, { [part]: 'WEIGHTS' });
  await expectFailure(resolveEncoder(NAME), SetupError, /does not match its checksum/);
  expect(existsSync(join(modelCache, part))).toBe(false);
  writeFiles(modelCache, { [part]: WEIGHTS.slice(0, 1001) });
  expect(contents((await resolveEncoder(NAME)).folder)).toEqual(FILES);
  expect(rangesAsked()).toEqual(['bytes=7-', 'bytes=1001-']);
});

const SHARDS = JSON.stringify({ weight_map: { a: 'one.bin', b: 'two.bin', c: 'one.bin' } });

test.each([
  [{ 'vocab.txt': 'v', 'tokenizer_config.json': '{}', 'added_tokens.json': '', 'pytorch_model.bin': 'p' }],
  [
    {
      'vocab.json': 'v',
      'merges.txt': 'm',
      'pytorch_model.bin.index.json': SHARDS,
      'one.bin': '1',
      'two.bin': '2',
    },
  ],
])('an encoder published as %o is fetched, and no other file', async (files) => {
  const wanted = { 'config.json': FILES['config.json'], ...files };
  published = { ...wanted, 'training_args.bin': 'unwanted' };
  expect(contents((await resolveEncoder(NAME)).folder)).toEqual(wanted);
  setVariables({ HF_HUB_OFFLINE: '1' });
  expect(contents((await resolveEncoder(NAME)).folder)).toEqual(wanted);
});

test('a shard outside the folder, or an unsupported architecture, is refused before any weights come', async () => {
  const { 'model.safetensors': weights, ...small } = FILES;
  published = { ...small, 'model.safetensors.index.json': JSON.stringify({ weight_map: { a: '../a.bin' } }) };
  await expectFailure(resolveEncoder(NAME), InputError, /a shard must be a file beside its index/);
  published = { ...small, 'model.safetensors': weights, 'config.json': '{"model_type":"gpt2"}' };
  await expectFailure(
    resolveEncoder(NAME, { revision: 'v1' }),
    InputError,
    /"gpt2" encoder is not supported/,
  );
  expect(rangesAsked()).toEqual([]);
});

test('the model card comes with a download, stops none, and is never asked for afterwards', async () => {
  published['README.md'] = 'card';
  refused = 'README.md';
  expect(contents((await resolveEncoder(NAME)).folder)).toEqual(FILES);
  refused = undefined;
  requests = [];
  await resolveEncoder(NAME);
  expect(requests).toEqual([]);
  const { folder } = await resolveEncoder(NAME, { revision: 'v1' });
  expect(contents(folder)).toEqual({ ...FILES, 'README.md': 'card' });
});

test('each request that the Hub limits is made again', async () => {
  busy = () => requests.length % 2 === 1;
  expect(contents((await resolveEncoder(NAME)).folder)).toEqual(FILES);
  expect(requests).toHaveLength(10);
});

test.each([
  [undefined, /then set HF_TOKEN/],
  ['hf_test', /with the account of your token/],
])('a gated model says to accept its terms (token: %s)', async (token, next) => {
  setVariables({ HF_TOKEN: token });
  refused = 'config.json';
  refusal = { 'X-Error-Code': 'GatedRepo' };
  await expectFailure(
    resolveEncoder(NAME),
    InputError,
    /gated model\. Accept its terms at https:\S+\/acme\/tiny-bert/,
  );
  await expectFailure(resolveEncoder(NAME), InputError, next);
});

test('a refusal with no reason asks for a token', async () => {
  refused = 'config.json';
  await expectFailure(resolveEncoder(NAME), InputError, /HTTP 403.*needs a valid HF_TOKEN/);
});

test('a saved token goes to the Hub, but not to the host that it redirects to', async () => {
  writeFiles(home, { token: 'hf_saved\n' });
  const seen: (string | undefined)[] = [];
  const storage = createServer(({ headers }, response) => {
    seen.push(headers.authorization);
    sendWhole(response);
  }).listen(0, '127.0.0.1');
  onTestFinished(() => storage.close().closeAllConnections());
  await once(storage, 'listening');
  const location = `http://127.0.0.1:${(storage.address() as AddressInfo).port}/blob`;
  sendWeights = (response) => response.writeHead(302, { location }).end();
  expect(contents((await resolveEncoder(NAME)).folder)).toEqual(FILES);
  expect(new Set(requests.map(({ headers }) => headers.authorization))).toEqual(new Set(['Bearer hf_saved']));
  expect(seen).toEqual([undefined]);
});

test('what kill -9 leaves of a download is cleared by the next', { timeout: 60_000 }, async () => {
  const child = startNode(
    `import { resolveEncoder } from './src/models/hub/hub.ts'; await resolveEncoder('${NAME}');`,
  );
  sendWeights = (response) => response.write('weights', () => child.kill('SIGKILL'));
  expect(await once(child, 'exit')).toEqual([null, 'SIGKILL']);
  sendWeights = sendWhole;
  expect(contents((await resolveEncoder(NAME)).folder)).toEqual(FILES);
  expect(readdirSync(join(modelCache, 'blobs'))).toHaveLength(3);
});

test('an unknown name or revision, or an unpublished file, is bad input', async () => {
  await expectFailure(resolveEncoder('acme/typo'), InputError, /"acme\/typo" is not a folder.*no such model/);
  await expectFailure(resolveEncoder(NAME, { revision: 'v9' }), InputError, /revision v9/);
  await expectFailure(resolveEncoder(NAME, { revision: '../x' }), InputError, /not a revision/);
  delete published['model.safetensors'];
  delete published['pytorch_model.bin'];
  await expectFailure(resolveEncoder(NAME), InputError, /publishes no model\.safetensors/);
});

test('a folder is used as it is, and a path is never sent to the Hub', async () => {
  writeFiles(home, FILES);
  expect(await resolveEncoder(home)).toEqual({ folder: home });
  await expectFailure(resolveEncoder(join(home, 'config.json')), InputError, /is a file/);
  rmSync(join(home, 'tokenizer.json'));
  await expectFailure(resolveEncoder(home), InputError, /has no tokenizer\.json/);
  for (const path of ['./absent', join(home, 'absent'), 'a/b/c', '~/bert', '']) {
    await expectFailure(resolveEncoder(path), InputError, /neither a folder nor/);
  }
  expect(requests).toEqual([]);
});
