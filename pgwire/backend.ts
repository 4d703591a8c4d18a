/** Encodes what the server sends, one whole message to a function. Rows have their own path, in `rows.ts`. */

import { Writer } from 'pg-protocol/dist/buffer-writer.js';
import type { ResultColumn, Session } from '../engine/api.ts';
import type { ErrorFields, Notice, SqlError } from '../types/errors.ts';
import { typmodOf } from '../types/modifiers.ts';
import { isScalar, oidOf, SCALARS, type SqlType } from '../types/type.ts';
import { type Format, formatAt } from './frontend.ts';

const PROTOCOL_VERSION = 3 << 16;

function message(type: string, fill?: (body: Writer) => void): Buffer {
  const body = new Writer();
  fill?.(body);
  return body.flush(type.charCodeAt(0));
}

/** The answer to a request for encryption is a bare byte. */
export const ENCRYPTION_DECLINED: Buffer = Buffer.from('N');
export const ENCRYPTION_ACCEPTED: Buffer = Buffer.from('S');
export const AUTHENTICATION_OK: Buffer = message('R', (body) => body.addInt32(0));
export const PARSE_COMPLETE: Buffer = message('1');
export const BIND_COMPLETE: Buffer = message('2');
export const CLOSE_COMPLETE: Buffer = message('3');
export const NO_DATA: Buffer = message('n');
export const PORTAL_SUSPENDED: Buffer = message('s');
export const EMPTY_QUERY_RESPONSE: Buffer = message('I');
export const COPY_DONE: Buffer = message('c');

export function negotiateProtocolVersion(unknownOptions: readonly string[]): Buffer {
  return message('v', (body) => {
    body.addInt32(PROTOCOL_VERSION).addInt32(unknownOptions.length);
    for (const option of unknownOptions) body.addCString(option);
  });
}

export function authenticationSasl(mechanism: string): Buffer {
  return message('R', (body) => body.addInt32(10).addCString(mechanism).addCString(''));
}

export function authenticationSaslContinue(data: string): Buffer {
  return message('R', (body) => body.addInt32(11).addString(data));
}

export function authenticationSaslFinal(data: string): Buffer {
  return message('R', (body) => body.addInt32(12).addString(data));
}

export function backendKeyData(processId: number, secret: number): Buffer {
  return message('K', (body) => body.addInt32(processId).addInt32(secret));
}

export function parameterStatus(name: string, value: string): Buffer {
  return message('S', (body) => body.addCString(name).addCString(value));
}

const READY = { I: readyIn('I'), T: readyIn('T'), E: readyIn('E') };

function readyIn(status: Session['status']): Buffer {
  return message('Z', (body) => body.addString(status));
}

export function readyForQuery(status: Session['status']): Buffer {
  return READY[status];
}

export function commandComplete(tag: string): Buffer {
  return message('C', (body) => body.addCString(tag));
}

/** The zeros say that the whole and each column are text. */
export function copyResponse(direction: 'in' | 'out', columnCount: number): Buffer {
  return message(direction === 'in' ? 'G' : 'H', (body) => {
    body
      .add(Buffer.alloc(1))
      .addInt16(columnCount)
      .add(Buffer.alloc(2 * columnCount));
  });
}

export function parameterDescription(oids: readonly number[]): Buffer {
  return message('t', (body) => {
    body.addInt16(oids.length);
    for (const oid of oids) body.addInt32(oid);
  });
}

/** Most clients have a prepared statement described each time that they run it. */
const textDescriptions = new WeakMap<readonly ResultColumn[], Buffer>();

export function rowDescription(columns: readonly ResultColumn[], formats: readonly Format[]): Buffer {
  if (formats.includes('binary')) return describeRows(columns, formats);
  if (!textDescriptions.has(columns)) textDescriptions.set(columns, describeRows(columns, []));
  return textDescriptions.get(columns) as Buffer;
}

function describeRows(columns: readonly ResultColumn[], formats: readonly Format[]): Buffer {
  return message('T', (body) => {
    body.addInt16(columns.length);
    for (const [index, { name, type, origin }] of columns.entries()) {
      body.addCString(name);
      body.addInt32(origin?.relation ?? 0).addInt16(origin?.number ?? 0);
      body.addInt32(oidOf(type)).addInt16(sizeOf(type)).addInt32(typmodOf(type));
      body.addInt16(formatAt(formats, index) === 'binary' ? 1 : 0);
    }
  });
}

function sizeOf(type: SqlType): number {
  if (isScalar(type)) return SCALARS[type.kind].size;
  return type.kind === 'enum' ? 4 : -1;
}

/** `query` is the text that the error's location points into. */
export function errorResponse(severity: 'ERROR' | 'FATAL', error: SqlError, query = ''): Buffer {
  return report('E', { ...error.fields, severity, code: error.code, message: error.message }, query);
}

export function noticeResponse(notice: Notice, query: string): Buffer {
  return report('N', notice, query);
}

interface Report extends ErrorFields {
  readonly severity: string;
  readonly code: string;
  readonly message: string;
}

function report(type: string, content: Report, query: string): Buffer {
  const fields = {
    S: content.severity,
    V: content.severity,
    C: content.code,
    M: content.message,
    D: content.detail,
    H: content.hint,
    P: positionOf(content.location, query)?.toString(),
    W: content.context,
    t: content.table,
    c: content.column,
    n: content.constraint,
    R: content.routine,
  };
  return message(type, (body) => {
    for (const [code, text] of Object.entries(fields)) {
      // A message may quote bad input, and a zero byte in it would end the field early.
      if (text !== undefined) body.addString(code).addCString(text.replaceAll('\0', '\\0'));
    }
    body.addCString('');
  });
}

/** From an offset in bytes to a count of code points that starts at one. */
function positionOf(location: number | undefined, query: string): number | undefined {
  if (location === undefined || location < 0 || query === '') return undefined;
  const bytes = Buffer.from(query);
  if (location > bytes.length) return undefined;
  let position = 1;
  for (let i = 0; i < location; i++) if ((bytes[i] & 0xc0) !== 0x80) position++;
  return position;
}
