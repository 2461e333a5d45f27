import { once } from 'node:events';
import { createServer, type RequestListener, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { InputError, messageOf } from '../../errors.js';

/** For a request to arrive whole. */
const REQUEST_MS = 30_000;
/** Longer than a load balancer's usual minute, so that it is the one to hang up. */
const KEEP_ALIVE_MS = 65_000;
/** While closing: how long a client may go on sending or reading once nothing is being scored. */
const GRACE_MS = 5000;

interface Listening {
  address: AddressInfo;
  /** Takes no new connections, and resolves when the requests in hand are answered. */
  close: () => Promise<void>;
}

export async function listen(listener: RequestListener, port: number, host: string): Promise<Listening> {
  const open = new Set<ServerResponse>();
  const server = createServer(
    { requestTimeout: REQUEST_MS, keepAliveTimeout: KEEP_ALIVE_MS },
    (request, response) => {
      response.shouldKeepAlive &&= server.listening;
      open.add(response.once('close', () => open.delete(response)));
      listener(request, response);
    },
  );
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new InputError(
      `Cannot listen on ${host}, port ${port}: ${messageOf(error)}. Choose another --port or --host.`,
    );
  }

  async function close(): Promise<void> {
    for (const response of open) response.shouldKeepAlive = false;
    let wasIdle = false;
    const watch = setInterval(() => {
      const isIdle = ![...open].some(({ req, writableEnded }) => req.complete && !writableEnded);
      if (isIdle && wasIdle) server.closeAllConnections();
      wasIdle = isIdle;
    }, GRACE_MS / 2);
    await once(server.close(), 'close');
    clearInterval(watch);
  }
  return { address: server.address() as AddressInfo, close };
}
