import express, { type Express, type NextFunction, type Request, type Response } from 'express';
import { InputError, messageOf } from '../../errors.js';
import type { Row } from '../../data/rows/example.js';
import { notify, type Observed } from '../../events.js';
import { MAX_BODY_BYTES, rowsIn, TooLargeError } from './request.js';

interface AppOptions extends Observed {
  answer: (rows: Row[], signal: AbortSignal) => Promise<unknown>;
  /** What GET /health tells of the model. */
  facts: object;
  maxQueue: number;
}

/** The service's routes. Every answer is JSON, and every refusal is `{ error }`. */
export function createApp({ answer, facts, maxQueue, onEvent }: AppOptions): Express {
  const app = express().disable('x-powered-by').disable('etag');
  const refuse = (response: Response, status: number, error: string): void =>
    void response.status(status).json({ error });
  let queued = 0;

  /** Before the body is read, so that a full queue costs no memory. */
  function admit(_request: Request, response: Response, next: NextFunction): void {
    if (queued >= maxQueue)
      return refuse(
        response.set('Retry-After', '1'),
        503,
        `${maxQueue} requests are waiting. Try again shortly.`,
      );
    queued++;
    response.once('close', () => queued--);
    next();
  }

  // Whatever its stated type, as curl -d calls JSON a form.
  app.post(
    '/predict',
    admit,
    express.raw({ type: () => true, limit: MAX_BODY_BYTES }),
    async (request, response) => {
      const left = new AbortController();
      response.once('close', () => response.writableEnded || left.abort());
      const rows = rowsIn(request.body as Buffer | undefined);
      response.json(rows.length === 0 ? [] : await answer(rows, left.signal));
    },
  );
  app.get('/health', (_request, response) => void response.json({ status: 'ok', queued, ...facts }));
  for (const [path, method] of Object.entries({ '/predict': 'POST', '/health': 'GET' }))
    app.all(path, (_request, response) =>
      refuse(response.set('Allow', method), 405, `${path} takes ${method}.`),
    );
  app.use((_request, response) => refuse(response, 404, 'There are only POST /predict and GET /health.'));

  app.use((error: unknown, _request: Request, response: Response, next: NextFunction) => {
    // Those of the body's reader have a status.
    const { status } = error as { status?: number };
    if (response.destroyed) return;
    if (response.headersSent) return next(error);
    if (status === 413)
      return refuse(response, 413, `The body is over ${MAX_BODY_BYTES} bytes. Send it in parts.`);
    if (error instanceof InputError)
      return refuse(response, error instanceof TooLargeError ? 413 : 400, error.message);
    if (status !== undefined && status < 500) return refuse(response, status, messageOf(error));
    notify(onEvent, `A request failed: ${messageOf(error)}`);
    refuse(response, 500, "The rows could not be scored. The service's log says why.");
  });
  return app;
}
