/**
 * Gathers replies, so that a response costs one write, and holds up whoever makes them while the client is not
 * reading. Between two turns of the event loop it holds whole messages only, so a notice may be added at any time.
 */

import type { Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { ByteWriter } from '../types/bytes.ts';
import type { Soon } from '../types/deferred.ts';
import { MAX_MESSAGE_BYTES } from '../types/limits.ts';
import { Disconnected } from './inbox.ts';

const INITIAL_BYTES = 1024;
const FULL_BYTES = 64 * 1024;

export class Outbox {
  /** Replaced by `flush`: read it again after any wait. */
  writer = new ByteWriter(INITIAL_BYTES);
  readonly #socket: Socket;
  #wake: (() => void) | undefined;

  constructor(socket: Socket) {
    this.#socket = socket;
    socket.on('drain', () => this.#wake?.());
    socket.on('close', () => this.#wake?.());
  }

  get isFull(): boolean {
    return this.writer.length >= FULL_BYTES;
  }

  add(message: Buffer): void {
    this.writer.append(message);
  }

  /** Sends a message whose sender cannot wait. It is dropped if the client has long since stopped reading. */
  interject(message: Buffer): void {
    if (this.#socket.writableLength > MAX_MESSAGE_BYTES) return;
    this.add(message);
    this.flush();
  }

  flush(): void {
    const { writer } = this;
    if (writer.length === 0) return;
    if (this.#socket.writable) this.#socket.write(writer.written());
    // The socket keeps hold of any bytes that the kernel did not take at once.
    if (this.#socket.writableLength === 0 && writer.bytes.length <= 2 * FULL_BYTES) writer.length = 0;
    else this.writer = new ByteWriter(INITIAL_BYTES);
  }

  /** Resolves when more may be added. A long reply gives other connections a turn here. */
  room(): Soon<void> {
    const { writable, writableNeedDrain } = this.#socket;
    return writable && !writableNeedDrain && !this.isFull ? undefined : this.#makeRoom();
  }

  async #makeRoom(): Promise<void> {
    if (this.isFull) {
      this.flush();
      await nextTurn();
    }
    while (this.#socket.writable && this.#socket.writableNeedDrain) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    if (!this.#socket.writable) throw new Disconnected();
  }
}
