/**
 * The life of one socket: the handshake, then a message at a time until either side ends it. Whatever goes wrong
 * here ends this connection and no other, and its session is always closed.
 */

import { randomBytes } from 'node:crypto';
import type { Socket } from 'node:net';
import { type SecureContext, TLSSocket } from 'node:tls';
import type { Verifier } from '../catalog/password.ts';
import type { Session, SessionListener } from '../engine/api.ts';
import { messageOf, SqlError, SqlState } from '../types/errors.ts';
import { MAX_MESSAGE_BYTES } from '../types/limits.ts';
import * as backend from './backend.ts';
import { Conversation } from './conversation.ts';
import { kindOf } from './frontend.ts';
import { type Channel, handshake, type Request } from './handshake.ts';
import { Disconnected, Inbox } from './inbox.ts';
import { Outbox } from './outbox.ts';

/** Once either side has ended, the time left for what it has sent to be dealt with. */
const LINGER_MS = 1000;

/** What a connection needs of its server. */
export interface ConnectionHost {
  /** Nothing, if the user is trusted. */
  readonly verifierFor: (user: string) => Verifier | undefined;
  readonly secureContext: SecureContext | undefined;
  readonly startupTimeoutMs: number;
  /** Throws if there is no session to be had. */
  connect(parameters: Readonly<Record<string, string>>, listener: SessionListener): Session;
  cancel(processId: number, secret: number): void;
  logError(message: string): void;
}

export class Connection {
  readonly #host: ConnectionHost;
  #socket: Socket;
  readonly #channel: Channel;
  readonly #secret = randomBytes(4).readInt32BE();
  #session: Session | undefined;
  #conversation: Conversation | undefined;
  #busy = false;
  #ended = false;
  #linger: NodeJS.Timeout | undefined;

  constructor(socket: Socket, host: ConnectionHost) {
    this.#socket = socket;
    this.#host = host;
    const { secureContext } = host;
    const encrypt = (): void => {
      this.#socket = new TLSSocket(socket, { isServer: true, secureContext });
      Object.assign(this.#channel, this.#attach(this.#socket));
    };
    this.#channel = { ...this.#attach(socket), encrypt: secureContext && encrypt };
  }

  get hasSession(): boolean {
    return this.#session !== undefined && !this.#ended;
  }

  /** Resolves when the connection is over. Never rejects. */
  async serve(): Promise<void> {
    try {
      const request = await this.#handshake();
      if (request.kind === 'cancel') this.#host.cancel(request.processId, request.secret);
      else await this.#converse(request.parameters);
      this.end();
    } catch (error) {
      this.end(error instanceof Disconnected ? error.reason : this.#toSqlError(error));
    }
  }

  /** Does nothing unless the key is this connection's. One that arrives between statements is too late. */
  cancel(processId: number, secret: number): void {
    if (this.#busy && this.#session?.processId === processId && this.#secret === secret) this.#session.cancel();
  }

  /** Tells the client why, and stops the running statement. `serve` then closes the session. */
  end(reason?: SqlError): void {
    if (this.#ended) return;
    this.#ended = true;
    const { inbox, outbox } = this.#channel;
    if (reason) outbox.add(backend.errorResponse('FATAL', reason));
    outbox.flush();
    inbox.close();
    this.#socket.end();
    this.#closeSoon();
    if (this.#busy) this.#session?.cancel();
  }

  #attach(socket: Socket): Channel {
    const channel = { inbox: new Inbox(socket), outbox: new Outbox(socket) };
    socket.on('end', () => this.#closeSoon());
    socket.on('error', () => this.end());
    socket.on('close', () => {
      this.end();
      clearTimeout(this.#linger);
    });
    return channel;
  }

  #closeSoon(): void {
    this.#linger ??= setTimeout(() => this.#socket.destroy(), LINGER_MS).unref();
  }

  async #handshake(): Promise<Request> {
    const expire = () => this.end(new SqlError(SqlState.queryCanceled, 'canceling authentication due to timeout'));
    const timer = setTimeout(expire, this.#host.startupTimeoutMs);
    try {
      return await handshake(this.#channel, this.#host.verifierFor);
    } finally {
      clearTimeout(timer);
    }
  }

  async #converse(parameters: Readonly<Record<string, string>>): Promise<void> {
    const { inbox, outbox } = this.#channel;
    const session = this.#host.connect(parameters, {
      notice: (notice) => outbox.interject(backend.noticeResponse(notice, this.#conversation?.text ?? '')),
      parameter: (name, value) => outbox.add(backend.parameterStatus(name, value)),
      terminate: (cause) => this.end(cause),
    });
    const conversation = new Conversation(session, inbox, outbox, (error) => this.#toSqlError(error));
    this.#session = session;
    this.#conversation = conversation;
    try {
      outbox.add(backend.backendKeyData(session.processId, this.#secret));
      outbox.add(backend.readyForQuery(session.status));
      outbox.flush();
      for (;;) {
        const type = inbox.type();
        const kind = kindOf(type instanceof Promise ? await type : type);
        if (kind === 'terminate') return;
        const next = inbox.body(MAX_MESSAGE_BYTES);
        const body = next instanceof Promise ? await next : next;
        this.#busy = true;
        await conversation.answer(kind, body);
        this.#busy = false;
        const waiting = outbox.room();
        if (waiting) await waiting;
      }
    } finally {
      this.#busy = false;
      await conversation.close();
    }
  }

  #toSqlError(error: unknown): SqlError {
    if (error instanceof SqlError) return error;
    if (error instanceof RangeError && error.message.includes('call stack')) {
      return new SqlError(SqlState.statementTooComplex, 'stack depth limit exceeded');
    }
    this.#host.logError(`internal error: ${(error instanceof Error && error.stack) || messageOf(error)}`);
    return new SqlError(SqlState.internalError, messageOf(error));
  }
}
