import { appendFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { beforeEach, expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { isOpenLicence } from '../../src/export/licences.js';
import { CheckError, loadModel, type Manifest, publish, SetupError, verify } from '../../src/index.js';
import { manifestDigest } from '../../src/run/manifest.js';
import { STORED_ROWS, STORED_RUN } from '../fixtures/stored-run.js';
import { cli, expectFailure } from '../support/cli.js';
import { scratchFolder, setVariables } from '../support/machine.js';
import { expectRefusal, listener } from '../train/toy.js';
import { exportTo, manifestOf, probabilitiesOf } from './bundles.js';
import { mockHub, TOKEN } from './mock-hub.js';

const BUNDLE = packageFile('test/fixtures/bundle-format-1');
const repo = 'acme/news';
let hub: Awaited<ReturnType<typeof mockHub>>;
beforeEach(async () => void (hub = await mockHub()));

function bundleWith(change: (provenance: Manifest['provenance']) => unknown = () => {}): string {
  const bundle = scratchFolder();
  cpSync(BUNDLE, bundle, { recursive: true });
  const manifest = manifestOf(bundle);
  change(manifest.provenance);
  writeFileSync(
    join(bundle, 'manifest.json'),
    JSON.stringify({ ...manifest, digest: manifestDigest(manifest) }),
  );
  return bundle;
}

const writes = () => hub.requests.filter((request) => !request.startsWith('GET'));
const fileNames = () => Object.keys(hub.head(repo).files).sort();

test("a bundle's own files arrive in one private commit, whose name then stands for it", async () => {
  const bundle = bundleWith();
  writeFileSync(join(bundle, 'training-rows.csv'), 'private');
  const result = await publish({ bundle, repo });
  const { commits, private: isPrivate } = hub.repos.get(repo)!;
  expect([commits.length, isPrivate]).toEqual([2, true]);
  expect(result).toMatchObject({ model: `hf:${repo}@${commits[1].oid}`, public: false });
  expect(fileNames()).toEqual(['.gitattributes', ...readdirSync(BUNDLE).sort()]);
  for (const name of readdirSync(BUNDLE))
    expect(commits[1].files[name].equals(readFileSync(join(bundle, name)))).toBe(true);

  expect(await probabilitiesOf(result.model, STORED_ROWS)).toEqual(
    await probabilitiesOf(bundle, STORED_ROWS),
  );
  hub.requests.length = 0;
  expect((await verify({ bundle: result.model })).digest).toBe(result.digest);
  expect(hub.requests).toEqual([]);
});

test('a branch follows the latest release, a commit does not, and files of the earlier bundle go', async () => {
  const split = await exportTo(STORED_RUN, { maxEmbeddedBytes: 0 });
  const first = await publish({ bundle: split.bundle, repo });
  const digestOf = async (bundle: string) => (await verify({ bundle })).digest;
  expect(await digestOf(`hf:${repo}`)).toBe(split.digest);
  const second = await publish({ bundle: BUNDLE, repo });
  expect(fileNames()).toEqual(['.gitattributes', ...second.files].sort());
  expect(await digestOf(`hf:${repo}@main`)).toBe(second.digest);
  expect(await digestOf(first.model)).toBe(split.digest);

  hub.intercept = () => [400];
  await expect(loadModel(`hf:${repo}`)).rejects.toThrow(
    'HF_HUB_OFFLINE=1 takes the main that was last fetched',
  );
  setVariables({ HF_HUB_OFFLINE: '1' });
  expect(await digestOf(`hf:${repo}`)).toBe(second.digest);
  await expect(loadModel('hf:acme/other')).rejects.toThrow(/HF_HUB_OFFLINE is set/);
  await expect(publish({ bundle: BUNDLE, repo })).rejects.toThrow(/HF_HUB_OFFLINE is set/);
});

test.each<[string, Parameters<typeof bundleWith>[0]]>([
  ['data', ({ data }) => (data.train.licence = 'CC BY-NC-SA 3.0')],
  ['earlier data', ({ data }) => (data.earlier = [{ name: 'old', licence: 'none stated' }])],
  ['encoder', ({ encoder }) => (encoder.licence = 'cc-by-nc-4.0')],
  ['dictionary', ({ dictionaries }) => dictionaries.push({ name: 'LM.csv', licence: 'Copyrighted' })],
])('a closed licence of the %s keeps a bundle private', async (_, change) => {
  const bundle = bundleWith(change);
  hub.add('acme/open', false);
  for (const options of [
    { repo, public: true },
    { repo: 'acme/open' },
    { repo: 'acme/open', public: true },
  ]) {
    const error = await publish({ bundle, ...options }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(CheckError);
    expect(error.message).toMatch(/cannot be made public/);
  }
  expect(writes()).toEqual([]);
  expect((await publish({ bundle, repo })).public).toBe(false);
});

test('only licences that ask for no more than credit are open', () => {
  const open = ['MIT', 'apache-2.0', 'ODC-BY', 'cc-by-4.0', 'CC BY 4.0', 'mit, bsd-3-clause'];
  const closed = [
    '',
    'other',
    'cc-by-sa-4.0',
    'cc-by-nd-4.0',
    'mit, llama3',
    'Henry: None stated. VADER: MIT',
  ];
  expect([...open, ...closed].filter(isOpenLicence)).toEqual(open);
});

test('nothing becomes public unasked, and no repository changes its visibility', async () => {
  const { notices, onEvent } = listener();
  expect((await publish({ bundle: BUNDLE, repo, public: true, onEvent })).public).toBe(true);
  expect(hub.repos.get(repo)!.private).toBe(false);
  expect(notices.join()).toMatch(/No licence is recorded for/);
  hub.add('acme/closed', true);
  hub.requests.length = 0;
  await expectRefusal(publish({ bundle: BUNDLE, repo }), /is public\. Pass --public/);
  await expectRefusal(publish({ bundle: BUNDLE, repo: 'acme/closed', public: true }), /earlier commits/);
  expect(writes()).toEqual([]);

  hub.intercept = (request) =>
    request.endsWith('/create') ? (hub.add('acme/new', false), [200]) : undefined;
  await expectRefusal(publish({ bundle: BUNDLE, repo: 'acme/new' }), /is public/);
  expect(writes()).toEqual(['POST /api/repos/create']);
});

test('bad input is refused before anything is written', async () => {
  const damaged = bundleWith();
  appendFileSync(join(damaged, 'model.onnx'), ' ');
  await expect(publish({ bundle: damaged, repo })).rejects.toThrow(CheckError);
  await expectRefusal(publish({ bundle: STORED_RUN, repo }), /is a run/);
  for (const name of ['news', 'a/b/c', '../x', 'acme/news@main'])
    await expectRefusal(publish({ bundle: BUNDLE, repo: name }), /Give OWNER\/NAME/);
  hub.add(repo, true, { 'tokenizer.json': Buffer.from('{}') });
  await expectRefusal(publish({ bundle: BUNDLE, repo }), /holds another model/);
  await expectRefusal(loadModel(`hf:${repo}`), /is not a bundle: it has no manifest\.json/);
  await expectRefusal(loadModel('hf:acme/absent'), /offers no such model/);
  await expectRefusal(loadModel('hf:../news'), /names no repository/);
  await expectRefusal(loadModel(`hf:${repo}@../main`), /is not a revision/);
  setVariables({ HF_TOKEN: undefined });
  await expectRefusal(publish({ bundle: BUNDLE, repo }), /needs a token/);
  expect(writes()).toEqual([]);
});

test.each(['/revision/', '/create', '/tree/', '/preupload/', '/batch', '/storage/', '/commit/'])(
  'a failure at %s leaves no commit, shows no secret, and can be tried again',
  async (step) => {
    for (const status of [400, 503]) {
      hub.intercept = (request) =>
        request.includes(step) ? [status, { error: `Refused ${TOKEN}` }, { 'Retry-After': '0' }] : undefined;
      const { notices, onEvent } = listener();
      const error = await publish({ bundle: BUNDLE, repo, onEvent }).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(SetupError);
      expect(error.message).toMatch(status === 400 ? 'Refused [token]' : '503');
      expect(inspect([error, notices], { depth: 9 })).not.toMatch(/secret/i);
      expect(hub.repos.get(repo)?.commits.length ?? 1).toBe(1);
    }
    hub.intercept = () => undefined;
    expect((await publish({ bundle: BUNDLE, repo })).commit).toBe(hub.head(repo).oid);
  },
);

test.each(['hf_wrongSecret', 'hf_broken\nSecret', 'plainSecret'])(
  'the token %j is never shown',
  async (token) => {
    setVariables({ HF_TOKEN: token });
    for (const attempt of [() => publish({ bundle: BUNDLE, repo }), () => loadModel(`hf:${repo}`)]) {
      const error = await attempt().catch((thrown) => thrown);
      expect(error.message).toMatch(/token/i);
      expect(inspect(error, { depth: 9 })).not.toMatch(/Secret/);
    }
  },
);

test('the commands publish a bundle and score with it by name', async () => {
  const env = { HF_HUB_OFFLINE: '' };
  const { model } = JSON.parse((await cli(['publish', BUNDLE, '--repo', repo, '--json'], { env })).stdout);
  const { stdout } = await cli(['predict', model, '--text', 'Acme rose', '--entity', 'Acme'], { env });
  expect(Object.values(JSON.parse(stdout).probabilities)).toEqual(
    await probabilitiesOf(BUNDLE, [{ text: 'Acme rose', entity: 'Acme' }]),
  );
  const closed = bundleWith(({ encoder }) => (encoder.licence = 'other'));
  expectFailure(
    await cli(['publish', closed, '--repo', repo, '--public'], { env }),
    3,
    /cannot be made public/,
  );
});
