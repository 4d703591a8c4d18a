/** What a route is given, and how it answers. */

import type { IncomingMessage, ServerResponse } from 'node:http';
import type { RangeVar } from 'libpg-query';
import type { Session } from '../../engine/api.ts';
import { SqlError, SqlState } from '../../types/errors.ts';

export interface Exchange {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  /** Of the role that has logged in. It is closed afterwards. */
  readonly session: Session;
  readonly relation: RangeVar;
  readonly query: URLSearchParams;
}

export class HttpError extends Error {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;

  constructor(status: number, message: string, headers: HttpError['headers'] = {}) {
    super(message);
    this.status = status;
    this.headers = headers;
  }
}

/** By a SQLSTATE, or else by its class. */
const STATUSES: Readonly<Record<string, number>> = {
  [SqlState.undefinedTable]: 404,
  [SqlState.insufficientPrivilege]: 403,
  [SqlState.snapshotTooOld]: 410,
  [SqlState.readOnlyTransaction]: 503,
  23: 409,
  28: 401,
  40: 503,
  53: 503,
  57: 503,
  58: 500,
  XX: 500,
};

export function statusFor(error: unknown): number {
  if (error instanceof SqlError) return STATUSES[error.code] ?? STATUSES[error.code.slice(0, 2)] ?? 400;
  return error instanceof HttpError ? error.status : 500;
}

export function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(`${JSON.stringify(body)}\n`);
}
