import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type OutgoingHttpHeaders, type Server } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { type AddressInfo, connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { downloader, downloadFailure } from '../../src/io/download.js';
import { scratchFolder, setVariables, startNode } from '../support/machine.js';

/** Returns its host and port. */
async function listen(server: Server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const get = async (url: string) => (await downloader({})(url)).text();

beforeEach(() => {
  for (const name of ['http_proxy', 'https_proxy', 'no_proxy'])
    setVariables({ [name]: undefined, [name.toUpperCase()]: undefined });
});

describe('a busy server', () => {
  /** Gives these answers, and then success. Returns the outcome, and the waits in seconds. */
  async function ask(...answers: [number, OutgoingHttpHeaders?][]) {
    const host = await listen(
      createServer((_, response) => response.writeHead(...(answers.shift() ?? [200])).end('body')),
    );
    const waits: number[] = [];
    const onEvent = (event: object) => {
      const seconds = Number(/answered HTTP \d+\. Trying again in (\d+) s/.exec(JSON.stringify(event))![1]);
      // The next timer is the wait itself, which is noted and cut short.
      vi.spyOn(globalThis, 'setTimeout').mockImplementationOnce(((proceed: () => void, delay: number) => {
        waits.push(delay === seconds * 1000 ? seconds : NaN);
        vi.restoreAllMocks();
        return setTimeout(proceed);
      }) as typeof setTimeout);
    };
    const outcome = await downloader({ onEvent })(`http://${host}`).then(
      async (response) => `${response.status} ${await response.text()}`,
      downloadFailure,
    );
    return { outcome, waits };
  }

  test.each<[number, OutgoingHttpHeaders, number]>([
    [429, { RateLimit: '"resolvers";r=0;t=55' }, 56],
    [429, { 'Retry-After': 30 }, 30],
    [429, { 'Retry-After': 5, RateLimit: '"api";r=0;t=20' }, 21],
    [503, { 'Retry-After': 'Sat, 01 Jan 2000 00:02:00 GMT' }, 120],
    [503, { 'Retry-After': 'Fri, 31 Dec 1999 00:00:00 GMT' }, 1],
    [503, { 'Retry-After': 'soon' }, 1],
    [502, { RateLimit: '"api";r=499;t=280' }, 1],
  ])('that answers %s with %o is asked again after %s s', async (status, headers, seconds) => {
    vi.setSystemTime('2000-01-01T00:00:00Z');
    onTestFinished(() => void vi.useRealTimers());
    expect(await ask([status, headers])).toEqual({ outcome: '200 body', waits: [seconds] });
  });

  test('is given longer each time, and up on after six tries', async () => {
    const waits = [1, 2, 4, 8, 8];
    expect(await ask([500], [408], [429], [504], [522])).toEqual({ outcome: '200 body', waits });
    expect(await ask([500], [500], [500], [500], [500], [503])).toEqual({
      outcome: expect.stringMatching(/answered HTTP 503 to 6 tries/),
      waits,
    });
  });

  test('that asks for an hour is not waited for', async () => {
    expect(await ask([429, { 'Retry-After': 3600 }])).toEqual({
      outcome: expect.stringMatching(/HTTP 429 and asks to wait 3600 s/),
      waits: [],
    });
  });

  test.each([401, 404])('is not one that answers %s', async (status) => {
    expect(await ask([status])).toEqual({ outcome: `${status} body`, waits: [] });
  });
});

describe('a proxy', () => {
  let proxy: string;
  let secure: string;
  let plain: string;
  let certificate: string;
  let proxied: IncomingMessage[];
  let admits: boolean;

  beforeEach(async () => {
    const folder = scratchFolder();
    const key = join(folder, 'key.pem');
    certificate = join(folder, 'certificate.pem');
    const request = 'req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
    execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', certificate], {
      stdio: 'ignore',
    });
    const identity = { key: readFileSync(key), cert: readFileSync(certificate) };
    secure = await listen(
      createSecureServer(identity, ({ headers }, response) =>
        response.end(headers['proxy-authorization'] ?? 'secure'),
      ),
    );
    plain = await listen(createServer((_, response) => response.end('direct')));
    proxied = [];
    admits = true;
    const server = createServer((request, response) => {
      proxied.push(request);
      response.writeHead(admits ? 200 : 407).end('relayed');
    }).on('connect', (request: IncomingMessage, client) => {
      proxied.push(request);
      if (!admits) return client.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
      const upstream = connect(Number(secure.split(':')[1]), '127.0.0.1');
      onTestFinished(() => void [client, upstream].forEach((socket) => socket.destroy()));
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client.on('error', () => upstream.destroy()).pipe(upstream);
      upstream.on('error', () => client.destroy()).pipe(client);
    });
    proxy = await listen(server);
  });

  test('in HTTPS_PROXY carries HTTPS in a tunnel, and it alone sees its password', async () => {
    // Node reads extra certificates only as it starts.
    setVariables({ HTTPS_PROXY: `http://me:p%40ss@${proxy}`, NODE_EXTRA_CA_CERTS: certificate });
    const child = startNode(`import { downloader } from './src/io/download.ts';
      console.log(await (await downloader({})('https://${secure}')).text());`);
    expect(await text(child.stdout!)).toBe('secure\n');
    expect(proxied).toMatchObject([
      { method: 'CONNECT', url: secure, headers: { 'proxy-authorization': `Basic ${btoa('me:p@ss')}` } },
    ]);
    expect(await get(`http://${plain}`)).toBe('direct');
  });

  test.each([
    ['HTTP_PROXY', 'http://HOST/'],
    ['http_proxy', 'HOST'],
    ['HTTP_PROXY', ' me:secret@HOST '],
  ])('in %s="%s" relays HTTP', async (name, value) => {
    setVariables({ http_proxy: '', [name]: value.replace('HOST', proxy) });
    expect(await get(`http://${plain}/file`)).toBe('relayed');
    expect(proxied).toMatchObject([{ method: 'GET', url: `http://${plain}/file` }]);
  });

  test.each([
    ['.corp, 127.0.0.1', 'direct'],
    ['*', 'direct'],
    ['.corp,127.0.0.1:1', 'relayed'],
  ])('with NO_PROXY=%s leaves a request %s', async (hosts, route) => {
    setVariables({ HTTP_PROXY: proxy, NO_PROXY: hosts });
    expect(await get(`http://${plain}`)).toBe(route);
  });

  test.each(['https', 'http'])('that refuses %s is named, without its password', async (protocol) => {
    admits = false;
    setVariables({ HTTP_PROXY: `me:secret@${proxy}` });
    const failure = await get(`${protocol}://${secure}`).catch(downloadFailure);
    expect(failure).toMatch(new RegExp(`407.*the proxy is http://${proxy}`));
    expect(failure).not.toContain('secret');
  });

  test('with an unknown certificate gets the variable that adds one', async () => {
    setVariables({ HTTPS_PROXY: proxy });
    expect(await get(`https://${secure}`).catch(downloadFailure)).toMatch(/certificate.*NODE_EXTRA_CA_CERTS/);
  });

  test('that is no address is refused, without its password', () => {
    setVariables({ HTTPS_PROXY: `me:sec#ret@${proxy}` });
    expect(() => downloader({})).toThrow(/^HTTPS_PROXY is not an address(?!.*sec#ret)/);
  });
});
