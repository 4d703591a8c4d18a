/** The thread that decodes pieces of files. It starts when there is work for it, and ends when there has been none. */

import { MessageChannel, type MessagePort, receiveMessageOnPort, type Worker } from 'node:worker_threads';
import type { Parcel } from '../../types/cloning.ts';
import { type Deferred, deferred } from '../../types/deferred.ts';
import { startWorker } from '../../types/threads.ts';
import type { Range } from '../content/content.ts';
import type { Cursor, Decoded } from '../formats/decoder.ts';
import type { Recipe } from '../formats/text-format.ts';
import type { FileInfo } from './disk.ts';

const IDLE_TIMEOUT_MS = 3000;
/** Waiting for the thread is made up for by ten times as long without. */
const TOLERATED_WAIT_SHARE = 0.1;
const TOLERATED_LAG_MS = 4;
const MAX_LAG_MS = 10;

export interface Start {
  readonly offset: number;
  readonly cursor: Cursor | undefined;
}

export interface Order {
  readonly recipe: Recipe;
  /** The same for recipes that are the same. */
  readonly recipeId: number;
  readonly file: FileInfo;
  /** Without a start, the pieces follow the last that was ordered in this series. */
  readonly series: number;
  readonly start?: Start;
  readonly count: number;
  readonly pieceBytes: number;
  /** No piece may reach this offset. */
  readonly limit: number;
  /** By column. Only these are sent back. */
  readonly wanted: readonly boolean[];
}

export interface Early<Rows = Parcel> {
  /** Its `end` is an offset in the file. */
  readonly decoded: Omit<Decoded, 'batches'> & { readonly batches: readonly Rows[] };
  /** How far the file was read for it. */
  readonly readEnd: number;
  /** The bytes before the piece and before its end, as they were read with it. */
  readonly fingerprints: readonly Range[];
}

export type Reply = Promise<Early | undefined>;

let running: DecodeThread | undefined;

export class DecodeThread {
  #state: 'loading' | 'ready' | 'gone' = 'loading';
  readonly #worker: Worker;
  readonly #port: MessagePort;
  readonly #underWay: Deferred<Early | undefined>[] = [];
  #lagMs = 0;
  #lastWaitEnd = 0;
  readonly #idleTimer = setTimeout(() => this.#stop(), IDLE_TIMEOUT_MS).unref();

  /** The one that there is. If there is none, it starts one only if that `isWorthIt`. */
  static get(isWorthIt: boolean): DecodeThread | undefined {
    if (isWorthIt) running ??= new DecodeThread();
    running?.poll();
    return running;
  }

  private constructor() {
    const { port1, port2 } = new MessageChannel();
    this.#port = port1.on('message', (reply) => this.#receive(reply));
    this.#worker = startWorker('decode-worker', import.meta.url, { workerData: port2, transferList: [port2] });
    for (const end of ['error', 'exit']) this.#worker.on(end, () => this.#giveUp());
    this.#worker.unref();
    this.#port.unref();
  }

  get isReady(): boolean {
    return this.#state === 'ready';
  }

  get isIdle(): boolean {
    return this.#underWay.length === 0;
  }

  /** It has lately kept this thread waiting. */
  get isLagging(): boolean {
    return this.#lagMs > TOLERATED_LAG_MS;
  }

  async waitFor(reply: Reply): Reply {
    const start = performance.now();
    const isOwed = this.#underWay.some(({ promise }) => promise === reply);
    const early = await reply;
    const end = performance.now();
    const rest = Math.max(0, this.#lagMs - (start - this.#lastWaitEnd) * TOLERATED_WAIT_SHARE);
    this.#lagMs = Math.min(MAX_LAG_MS, rest + (isOwed ? end - start : 0));
    this.#lastWaitEnd = end;
    return early;
  }

  /** A busy step may not let the event loop turn for some time. */
  poll(): void {
    this.#idleTimer.refresh();
    for (let next = receiveMessageOnPort(this.#port); next; next = receiveMessageOnPort(this.#port))
      this.#receive(next.message);
  }

  order(order: Order): Reply[] {
    const replies = Array.from({ length: order.count }, () => deferred<Early | undefined>());
    this.#underWay.push(...replies);
    this.#port.ref();
    this.#port.postMessage(order);
    return replies.map(({ promise }) => promise);
  }

  #receive(reply: Early | undefined): void {
    if (this.#state === 'loading') this.#state = 'ready';
    this.#underWay.shift()?.resolve(reply);
    if (this.#underWay.length === 0) this.#port.unref();
  }

  #giveUp(): void {
    this.#state = 'gone';
    for (const reply of this.#underWay.splice(0)) reply.resolve(undefined);
    this.#port.close();
  }

  #stop(): void {
    if (running === this) running = undefined;
    this.#giveUp();
    void this.#worker.terminate();
  }
}
