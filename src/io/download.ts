import { EnvHttpProxyAgent, fetch as undiciFetch, interceptors, type RetryHandler } from 'undici';
import { messageOf } from '../errors.js';
import { notify, type Observed } from '../events.js';
import { proxyFor, withoutCredentials } from './proxy.js';

const RETRIES = 5;
const RETRIED_STATUSES = [408, 429, ...Array.from({ length: 100 }, (_, offset) => 500 + offset)];
const LONGEST_BACKOFF_SECONDS = 8;
/** The Hub counts requests over five minutes. A longer wait is for the user to choose. */
const LONGEST_WAIT_SECONDS = 600;

interface Refusal {
  statusCode?: number;
  headers?: Record<string, string | string[] | undefined>;
}

/** The wait that a server asks for, in Retry-After or in the Hub's `RateLimit: "api";r=0;t=55`. */
function secondsAsked({ statusCode, headers = {} }: Refusal): number | undefined {
  const after = String(headers['retry-after']);
  const waits = [/^\d+$/.test(after) ? Number(after) : Math.ceil((Date.parse(after) - Date.now()) / 1000)];
  // Every answer of the Hub has this header, and it rounds the time down.
  if (statusCode === 429) waits.push(Number(/;\s*t\s*=\s*(\d+)/.exec(String(headers.ratelimit))?.[1]) + 1);
  const stated = waits.filter((seconds) => seconds >= 0);
  return stated.length > 0 ? Math.max(...stated) : undefined;
}

function retryPolicy({ onEvent }: Observed): RetryHandler.RetryCallback {
  return (error, { state, opts }, proceed) => {
    const { statusCode } = error as Refusal;
    // A broken connection is left to the caller, who knows what has come so far.
    if (!statusCode) return proceed(error);
    const answer = `${new URL(opts.origin!).host} answered HTTP ${statusCode}`;
    const seconds =
      secondsAsked(error as Refusal) ?? Math.min(2 ** (state.counter - 1), LONGEST_BACKOFF_SECONDS);
    if (state.counter > RETRIES) return proceed(new Error(`${answer} to ${state.counter} tries`));
    if (seconds > LONGEST_WAIT_SECONDS) return proceed(new Error(`${answer} and asks to wait ${seconds} s`));
    notify(onEvent, `${answer}. Trying again in ${seconds} s.`);
    setTimeout(() => proceed(null), seconds * 1000);
  };
}

/** A `fetch` that goes through the proxy of the usual variables, and asks a busy server again. */
export function downloader(observed: Observed): typeof fetch {
  const dispatcher = new EnvHttpProxyAgent({
    httpProxy: proxyFor('http'),
    httpsProxy: proxyFor('https'),
    // Proxies often refuse a tunnel to any port but HTTPS's.
    proxyTunnel: false,
  }).compose(interceptors.retry({ statusCodes: RETRIED_STATUSES, retry: retryPolicy(observed) }));
  // The package and Node each declare the same Request and Response.
  const send = undiciFetch as unknown as (url: unknown, init: object) => Promise<Response>;
  return (url, init) => send(url, { ...init, dispatcher });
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
