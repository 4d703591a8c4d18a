/**
 * The workers besides the main thread. Each starts with its first shard and ends a while after its last. One that dies
 * takes state with it that only the log can make again, so the database stops, and the next start recovers.
 */

import { MessageChannel, receiveMessageOnPort } from 'node:worker_threads';
import type { Clock } from '../../storage/clock.ts';
import { messageOf, SqlError, SqlState } from '../../types/errors.ts';
import { startWorker } from '../../types/threads.ts';
import type { Tuning } from '../tuning.ts';
import type { FromShard, FromWorker, Opening, ToShard, ToWorker } from './messages.ts';

const IDLE_EXIT_MS = 10_000;
/** What a thread takes before it holds any state. */
const THREAD_BYTES = 48 * 1024 * 1024;

export interface WorkerLink {
  /** It takes messages all the same, but would keep a step waiting for some tenths of a second. */
  isStarting?(): boolean;
  post(message: ToWorker): void;
  /** Delivers what has arrived. A busy step may not let the event loop turn for some time. */
  poll(): void;
  stop(): void;
}

export type StartWorker = (
  tuning: Tuning,
  onMessage: (message: FromWorker) => void,
  onDeath: (reason: string) => void,
) => WorkerLink;

export const startThread: StartWorker = (tuning, onMessage, onDeath) => {
  const { port1, port2: port } = new MessageChannel();
  let isStarting = true;
  const thread = startWorker('worker-thread', import.meta.url, { workerData: { port, tuning }, transferList: [port] });
  port1.on('message', onMessage);
  thread.once('message', () => {
    isStarting = false;
  });
  thread.on('error', (error) => onDeath(messageOf(error))).on('exit', (code) => onDeath(`exit code ${code}`));
  return {
    isStarting: () => isStarting,
    post: (message) => port1.postMessage(message),
    poll() {
      for (let next = receiveMessageOnPort(port1); next; next = receiveMessageOnPort(port1)) onMessage(next.message);
    },
    stop() {
      port1.close();
      void thread.terminate();
    },
  };
};

export interface PoolOptions {
  readonly tuning: Tuning;
  readonly clock: Clock;
  readonly startWorker: StartWorker;
  readonly onFailure: (cause: unknown) => void;
}

/** The main thread's end of a shard. */
export interface ShardLink {
  post(message: ToShard): void;
  poll(): void;
  /** Nothing more is heard from it. */
  close(): void;
}

interface Member {
  readonly link: WorkerLink;
  readonly listeners: Map<number, (message: FromShard) => void>;
  stateBytes: number;
  /** Since the last review. */
  wasUsed: boolean;
  cancelExit?: () => void;
}

export class WorkerPool {
  /** The main thread is one of them. Divided views follow a change when they next end a step. */
  workers: number;
  readonly #options: PoolOptions;
  /** By number. The main thread is worker zero. */
  readonly #members = new Map<number, Member>();
  #shardCount = 0;
  #isClosed = false;

  constructor(options: PoolOptions) {
    this.#options = options;
    this.workers = options.tuning.workers;
  }

  get stateWorkers(): number {
    return Math.min(this.workers, this.#options.tuning.maxStateWorkers);
  }

  /** The memory that they take. */
  get stateBytes(): number {
    let bytes = 0;
    for (const { stateBytes } of this.#members.values()) bytes += THREAD_BYTES + stateBytes;
    return bytes;
  }

  open(worker: number, opening: Opening, listener: (message: FromShard) => void): ShardLink {
    if (this.#isClosed) throw new SqlError(SqlState.ioError, 'the database has stopped');
    const member = this.#members.get(worker) ?? this.#start(worker);
    const { link, listeners } = member;
    const shard = this.#shardCount++;
    member.cancelExit?.();
    listeners.set(shard, listener);
    link.post({ kind: 'open', shard, opening });
    return {
      post(message) {
        member.wasUsed = true;
        link.post({ ...message, shard });
      },
      poll: link.poll,
      close: () => {
        if (!listeners.delete(shard) || this.#isClosed) return;
        link.post({ kind: 'close', shard });
        if (listeners.size === 0) this.#awaitWork(worker, member);
      },
    };
  }

  /** Starts those that are missing, and returns whether all of them are up. */
  muster(): boolean {
    for (let worker = 1; worker < this.stateWorkers && !this.#isClosed; worker++)
      if (!this.#members.has(worker)) this.#awaitWork(worker, this.#start(worker));
    return ![...this.#members.values()].some(({ link }) => link.isStarting?.());
  }

  /** Call it between steps. */
  review(): void {
    for (const member of this.#members.values()) {
      if (member.wasUsed) member.link.post({ kind: 'review', poolBytes: this.#shareBytes });
      member.wasUsed = false;
    }
  }

  close(): void {
    this.#isClosed = true;
    for (const worker of this.#members.keys()) this.#stop(worker);
  }

  get #shareBytes(): number {
    return Math.max(0, this.#options.tuning.poolBytes - (this.stateWorkers - 1) * THREAD_BYTES) / this.stateWorkers;
  }

  #start(worker: number): Member {
    const { tuning, startWorker, onFailure } = this.#options;
    const link = startWorker(
      { ...tuning, poolBytes: this.#shareBytes },
      (message) => {
        member.stateBytes = message.stateBytes;
        if (!this.#isClosed) member.listeners.get(message.shard)?.(message);
      },
      (reason) => {
        if (this.#members.get(worker) !== member) return;
        onFailure(new SqlError(SqlState.internalError, `a worker thread has died: ${reason}`));
      },
    );
    const member: Member = { link, listeners: new Map(), stateBytes: 0, wasUsed: false };
    this.#members.set(worker, member);
    return member;
  }

  #awaitWork(worker: number, member: Member): void {
    member.cancelExit = this.#options.clock.after(IDLE_EXIT_MS, () => this.#stop(worker));
  }

  #stop(worker: number): void {
    const member = this.#members.get(worker);
    this.#members.delete(worker);
    member?.cancelExit?.();
    member?.link.stop();
  }
}
