/**
 * Decodes what a client sends. Nothing here trusts its input: any bytes give either a message or a `SqlError`.
 * A bad body spoils only its own message, since the frame around it says where the next one starts.
 */

import type { ByteReader } from '../types/bytes.ts';
import { SqlError, SqlState } from '../types/errors.ts';
import { MAX_STATEMENT_BYTES } from '../types/limits.ts';
import { decodeUtf8 } from '../types/text.ts';

export type Format = 'text' | 'binary';

/** The first packet of a connection. */
export type Greeting =
  | { readonly kind: 'ssl' | 'gssenc' }
  | { readonly kind: 'cancel'; readonly processId: number; readonly secret: number }
  | {
      readonly kind: 'startup';
      readonly minorVersion: number;
      readonly parameters: readonly (readonly [name: string, value: string])[];
    };

export interface Parse {
  readonly kind: 'parse';
  readonly name: string;
  readonly text: string;
  readonly parameterOids: readonly number[];
}

/** A list of formats has none (all are text), one (for all), or one for each. */
export interface Bind {
  readonly kind: 'bind';
  readonly portal: string;
  readonly statement: string;
  readonly parameterFormats: readonly Format[];
  readonly parameters: readonly (Buffer | null)[];
  readonly resultFormats: readonly Format[];
}

export interface Target {
  readonly object: 'statement' | 'portal';
  readonly name: string;
}

export type Message =
  | Parse
  | Bind
  | { readonly kind: 'query'; readonly text: string }
  | { readonly kind: 'describe' | 'close'; readonly target: Target }
  | { readonly kind: 'execute'; readonly portal: string; readonly maxRows: number }
  | { readonly kind: 'flush' | 'sync' | 'terminate' | 'functionCall' | 'copy' };

export type MessageKind = Message['kind'];

const KINDS: ReadonlyMap<string, MessageKind> = new Map([
  ['Q', 'query'],
  ['P', 'parse'],
  ['B', 'bind'],
  ['D', 'describe'],
  ['E', 'execute'],
  ['C', 'close'],
  ['H', 'flush'],
  ['S', 'sync'],
  ['X', 'terminate'],
  ['F', 'functionCall'],
  ['d', 'copy'],
  ['c', 'copy'],
  ['f', 'copy'],
]);

/** Requests pose as start-up messages of a protocol version that will never exist. */
const CANCEL_REQUEST = (1234 << 16) | 5678;
const SSL_REQUEST = (1234 << 16) | 5679;
const GSSENC_REQUEST = (1234 << 16) | 5680;

export function violation(message: string): SqlError {
  return new SqlError(SqlState.protocolViolation, message);
}

export function kindOf(type: string): MessageKind {
  const kind = KINDS.get(type);
  if (!kind) throw violation(`invalid frontend message type ${type.charCodeAt(0)}`);
  return kind;
}

export function decodeGreeting(input: ByteReader): Greeting {
  return whole(input, greeting(input));
}

export function decodeMessage(kind: MessageKind, input: ByteReader): Message {
  return whole(input, message(kind, input));
}

export function decodeSaslInitialResponse(input: ByteReader): { mechanism: string; response: Buffer | null } {
  return whole(input, { mechanism: string(input), response: value(input) });
}

export function formatAt(formats: readonly Format[], index: number): Format {
  return formats.length === 0 ? 'text' : formats[formats.length === 1 ? 0 : index];
}

function greeting(input: ByteReader): Greeting {
  const version = input.int32();
  if (version === SSL_REQUEST) return { kind: 'ssl' };
  if (version === GSSENC_REQUEST) return { kind: 'gssenc' };
  if (version === CANCEL_REQUEST) return { kind: 'cancel', processId: input.int32(), secret: input.int32() };
  const majorVersion = version >>> 16;
  const minorVersion = version & 0xffff;
  if (majorVersion !== 3) {
    const complaint = `unsupported frontend protocol ${majorVersion}.${minorVersion}: server supports 3.0 to 3.0`;
    throw new SqlError(SqlState.featureNotSupported, complaint);
  }
  const parameters: [string, string][] = [];
  for (let name = string(input); name !== ''; name = string(input)) parameters.push([name, string(input)]);
  return { kind: 'startup', minorVersion, parameters };
}

function message(kind: MessageKind, input: ByteReader): Message {
  switch (kind) {
    case 'query':
      return { kind, text: string(input) };
    case 'parse':
      return { kind, name: string(input), text: string(input), parameterOids: list(input, oid) };
    case 'bind':
      return {
        kind,
        portal: string(input),
        statement: string(input),
        parameterFormats: list(input, format),
        parameters: list(input, value),
        resultFormats: list(input, format),
      };
    case 'describe':
    case 'close':
      return { kind, target: target(kind, input) };
    case 'execute':
      return { kind, portal: string(input), maxRows: rowLimit(input) };
    case 'functionCall':
    case 'copy':
      input.skip(input.remaining);
      return { kind };
    case 'flush':
    case 'sync':
    case 'terminate':
      return { kind };
  }
}

function whole<T>(input: ByteReader, decoded: T): T {
  if (input.remaining > 0) throw violation('invalid message format');
  return decoded;
}

function string(input: ByteReader): string {
  const { bytes, position } = input;
  const end = bytes[position] === 0 ? position : bytes.indexOf(0, position);
  if (end < 0 || end >= input.end) throw violation('invalid string in message');
  const length = end - position;
  if (length > MAX_STATEMENT_BYTES) {
    const complaint = `statement of ${length} bytes exceeds the limit of ${MAX_STATEMENT_BYTES}`;
    throw new SqlError(SqlState.programLimitExceeded, complaint);
  }
  input.skip(length + 1);
  return length === 0 ? '' : decodeUtf8(bytes.subarray(position, end));
}

function list<T>(input: ByteReader, item: (input: ByteReader) => T): T[] {
  const items: T[] = [];
  for (let count = input.int16() & 0xffff; count > 0; count--) items.push(item(input));
  return items;
}

function oid(input: ByteReader): number {
  return input.int32() >>> 0;
}

function format(input: ByteReader): Format {
  const code = input.int16();
  if (code !== 0 && code !== 1) throw new SqlError(SqlState.invalidParameterValue, `unsupported format code: ${code}`);
  return code === 0 ? 'text' : 'binary';
}

function value(input: ByteReader): Buffer | null {
  const length = input.int32();
  return length === -1 ? null : input.take(length);
}

function rowLimit(input: ByteReader): number {
  const limit = input.int32();
  return limit > 0 ? limit : Infinity;
}

function target(kind: MessageKind, input: ByteReader): Target {
  const code = input.byte();
  const letter = String.fromCharCode(code);
  if (letter !== 'S' && letter !== 'P') throw violation(`invalid ${kind.toUpperCase()} message subtype ${code}`);
  return { object: letter === 'S' ? 'statement' : 'portal', name: string(input) };
}
