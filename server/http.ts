/**
 * The HTTP routes. `/healthz` says that the process answers, and `/readyz` that it takes SQL, and with `?primary` commits too.
 * Only those two need no login.
 */

import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { Database } from '../engine/api.ts';
import { StoreUnavailable } from '../storage/store.ts';
import { messageOf, SqlError } from '../types/errors.ts';
import { MAX_CONNECTIONS } from '../types/limits.ts';
import { type Exchange, HttpError, sendJson, statusFor } from './routes/exchange.ts';
import { ingest } from './routes/ingest.ts';
import { logIn } from './routes/login.ts';
import { subscribe } from './routes/subscribe.ts';

export interface HttpOptions {
  /** Nothing until it is ready, and after it has stopped. */
  readonly database: () => Database | undefined;
  readonly hasPassword: boolean;
  readonly logError: (message: string) => void;
}

const HEALTH_METHODS = ['GET', 'HEAD'];
/** By the first part of the path. The rest names a relation. */
const ROUTES = new Map<string, { readonly method: string; answer(exchange: Exchange): Promise<void> }>([
  ['ingest', { method: 'POST', answer: ingest }],
  ['subscribe', { method: 'GET', answer: subscribe }],
]);

export function createHttpServer(options: HttpOptions): Server {
  const server = createServer((request, response) => {
    response.setHeader('cache-control', 'no-store').setHeader('x-content-type-options', 'nosniff');
    answer(options, request, response).catch((error: unknown) => {
      if (!(error instanceof SqlError || error instanceof HttpError) && !request.destroyed)
        options.logError(`internal error: ${(error as Error).stack}`);
      if (response.headersSent) return void response.end();
      const { hint, detail } = error instanceof SqlError ? error.fields : ({} as SqlError['fields']);
      if (error instanceof HttpError)
        for (const [name, value] of Object.entries(error.headers)) response.setHeader(name, value);
      sendJson(response, error instanceof StoreUnavailable ? 503 : statusFor(error), {
        code: error instanceof SqlError ? error.code : undefined,
        error: messageOf(error),
        detail,
        hint,
      });
    });
  });
  server.maxConnections = MAX_CONNECTIONS;
  return server;
}

async function answer(options: HttpOptions, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { method = '', url = '' } = request;
  const [, path, query] = /^([^?]*)\??(.*)$/s.exec(url) ?? [];
  const [, first = '', name] = /^\/([^/]*)\/(.+)$/.exec(path) ?? [];
  const [route, database] = [ROUTES.get(first), options.database()];
  if (!route) return sendText(response, health(method, path, new URLSearchParams(query), database));
  if (method !== route.method) throw new HttpError(405, 'method not allowed', { allow: route.method });
  if (!database) throw new HttpError(503, 'not ready');

  const session = await logIn(database, options.hasPassword, request, () => response.destroy());
  response.on('close', () => session.cancel());
  try {
    await route.answer({
      request,
      response,
      session,
      relation: relationNamed(name),
      query: new URLSearchParams(query),
    });
  } finally {
    session.close();
  }
}

/** `name` or `schema/name`, or `schema.name`. Names are taken as they are, and a dot in one is written `%2E`. */
function relationNamed(path: string): Exchange['relation'] {
  try {
    const [relname, schemaname, ...others] = path.split(/[/.]/).map(decodeURIComponent).reverse();
    if (others.length === 0) return { schemaname, relname, inh: true, relpersistence: 'p' };
  } catch {
    throw new HttpError(400, 'the path is not properly encoded');
  }
  throw new HttpError(404, 'not found');
}

function health(
  method: string,
  path: string,
  query: URLSearchParams,
  database: Database | undefined,
): [status: number, text: string] {
  if (path !== '/healthz' && path !== '/readyz') return [404, 'not found'];
  if (!HEALTH_METHODS.includes(method)) return [405, 'method not allowed'];
  if (path === '/healthz') return [200, 'ok'];
  if (!database) return [503, 'not ready'];
  if (query.has('primary') && database.isStandby()) return [503, 'a standby'];
  return database.isInOutage() ? [503, 'the store is unavailable'] : [200, 'ok'];
}

function sendText(response: ServerResponse, [status, text]: [number, string]): void {
  response.writeHead(status, { 'content-type': 'text/plain', allow: HEALTH_METHODS.join(', ') }).end(`${text}\n`);
}
