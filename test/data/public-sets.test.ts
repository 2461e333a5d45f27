import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, mkdtempSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeEach, expect, it, vi } from 'vitest';
import { convertData } from '../../src/data/convert.js';
import { readDataset } from '../../src/data/rows/dataset.js';
import { PUBLIC_SETS } from '../../src/data/rows/public-sets.js';
import { splitData } from '../../src/data/split.js';
import { SetupError } from '../../src/errors.js';
import { toLayer } from '../../src/run/resolve-config.js';
import { scratchFolder } from './files.js';

const { folder, write } = scratchFolder();
const csv = ['text,entity,label', ...Array.from({ length: 10 }, (_, n) => `Acme ${n},Acme,pos`)].join('\n');
const terms = { licence: 'MIT', credit: 'A toy set' };
const sha256 = [createHash('sha256').update(csv).digest('hex')];
PUBLIC_SETS.push({ title: 'Toy', terms, sha256, upstream: { name: 'toy', path: 'owner/toy/abc/Toy.csv' } });

let requests: string[] = [];
const server = createServer((request, response) => {
  requests.push(request.url!);
  response.writeHead(request.url!.includes('SEntFiN') ? 404 : 200).end(csv);
}).listen(0, '127.0.0.1');
await once(server, 'listening');
afterAll(() => void server.close());
beforeEach(() => {
  requests = [];
  vi.stubEnv('BERT_DCA_DATA_MIRROR', `http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
  vi.stubEnv('BERT_DCA_CACHE', mkdtempSync(join(folder, 'cache-')));
});
const read = (name: string, options = {}) => readDataset(name, { labelled: true, ...options });

it('fetches once, shows the credit, and replaces a damaged copy', async () => {
  const { file } = await read('toy');
  const events: unknown[] = [];
  expect(await read('Toy', { onEvent: (event: unknown) => events.push(event) })).toMatchObject({ terms });
  expect(events).toEqual([{ type: 'notice', message: 'Using A toy set. Licence: MIT.' }]);
  expect(requests).toEqual(['/owner/toy/abc/Toy.csv']);
  appendFileSync(file, '\nx,x,neg');
  expect((await read('toy')).examples).toHaveLength(10);
});

it('asks for the pinned files, and takes nothing else', async () => {
  await expect(read('finentity')).rejects.toThrow(/Cannot fetch FinEntity.*SHA-256/);
  await expect(read('sentfin')).rejects.toThrow(SetupError);
  expect(requests).toEqual([
    '/yixuantt/FinEntity/3b6cedc5485b669c2ed168f1d949f517636eb7b8/data/FinEntity.json',
    '/pyRis/SEntFiN/eba43610fe3cb57a3e5773cd6c037da1f8992ad5/SEntFiN.csv',
  ]);
});

it('prefers a file of that name, but not a folder', () => {
  const local = write('sentfin', csv);
  mkdirSync(join(folder, 'finentity'));
  const layer = toLayer({ data: { train: 'sentfin', validation: 'finentity' } }, 'config', folder);
  expect([...layer.values()]).toEqual([local, 'finentity']);
});

it('passes the terms on to parts and conversions, and to no other file', async () => {
  const out = join(folder, 'converted.csv');
  await convertData({ data: 'toy', out });
  const { files } = await splitData({ data: out, out: join(folder, 'parts') });
  expect((await read(files.train)).terms).toEqual(terms);
  expect((await read(write('parts/own.csv', 'text,label\nA,pos'))).terms).toBeUndefined();
});
