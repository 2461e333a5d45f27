import { EnvHttpProxyAgent, fetch as undiciFetch } from 'undici';
import { messageOf } from '../errors.js';
import { notify, type Observed } from '../events.js';
import { proxyFor, withoutCredentials } from './proxy.js';

const RETRIES = 5;
const RETRIED_STATUSES = [408, 429, ...Array.from({ length: 100 }, (_, offset) => 500 + offset)];
const LONGEST_BACKOFF_SECONDS = 8;
/** The Hub counts requests over five minutes. A longer wait is for the user to choose. */
const LONGEST_WAIT_SECONDS = 600;

/** The wait that a server asks for, in Retry-After or in the Hub's `RateLimit: "api";r=0;t=55`. */
function secondsAsked({ status, headers }: Response): number | undefined {
  const after = String(headers.get('retry-after'));
  const waits = [/^\d+$/.test(after) ? Number(after) : Math.ceil((Date.parse(after) - Date.now()) / 1000)];
  // Every answer of the Hub has this header, and it rounds the time down.
  if (status === 429) waits.push(Number(/;\s*t\s*=\s*(\d+)/.exec(String(headers.get('ratelimit')))?.[1]) + 1);
  const stated = waits.filter((seconds) => seconds >= 0);
  return stated.length > 0 ? Math.max(...stated) : undefined;
}

async function waitAfter(refusal: Response, tries: number, { onEvent }: Observed): Promise<void> {
  await refusal.body?.cancel();
  const answer = `${new URL(refusal.url).host} answered HTTP ${refusal.status}`;
  const seconds = secondsAsked(refusal) ?? Math.min(2 ** (tries - 1), LONGEST_BACKOFF_SECONDS);
  if (tries > RETRIES) throw new Error(`${answer} to ${tries} tries`);
  if (seconds > LONGEST_WAIT_SECONDS) throw new Error(`${answer} and asks to wait ${seconds} s`);
  notify(onEvent, `${answer}. Trying again in ${seconds} s.`);
  await new Promise((proceed) => setTimeout(proceed, seconds * 1000));
}

/**
 * A `fetch` that goes through the proxy of the usual variables, and asks a busy server again. A broken connection is
 * left to the caller, who knows what has come so far.
 */
export function downloader(observed: Observed): typeof fetch {
  const dispatcher = new EnvHttpProxyAgent({
    httpProxy: proxyFor('http'),
    httpsProxy: proxyFor('https'),
    // Proxies often refuse a tunnel to any port but HTTPS's.
    proxyTunnel: false,
  });
  // The package and Node each declare the same Request and Response.
  const send = undiciFetch as unknown as (url: unknown, init: object) => Promise<Response>;
  // Its own interceptor for retries would send an upload's body only the first time.
  return async (url, init) => {
    for (let tries = 1; ; tries++) {
      const response = await send(url, { ...init, dispatcher });
      if (!RETRIED_STATUSES.includes(response.status)) return response;
      await waitAfter(response, tries, observed);
    }
  };
}

/** Why a download failed. `fetch` itself says only "fetch failed", and keeps the reason in a chain of causes. */
export function downloadFailure(error: unknown): string {
  let root = error;
  while (root instanceof Error && root.cause) root = root.cause;
  // Each address of a host gives its own error.
  const reason = messageOf(root instanceof AggregateError ? root.errors[0] : root);
  const proxy = proxyFor('https') || proxyFor('http');
  const hints = [
    ...(proxy ? [`the proxy is ${proxy}, but for hosts in NO_PROXY`] : []),
    ...(/certificate/.test(reason) ? ["NODE_EXTRA_CA_CERTS can name your network's certificates"] : []),
  ];
  return withoutCredentials([reason, ...hints].join('; '));
}
