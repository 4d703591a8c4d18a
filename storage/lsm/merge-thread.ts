/**
 * Runs merges on a background thread. That thread only computes: it asks this one to read and write files,
 * so there is a single store, with a single cache and a single view of faults. If it dies, its jobs
 * start over on a new one. What they had written is named by nothing, and is collected.
 */

import type { Worker } from 'node:worker_threads';
import { asBuffer } from '../../types/bytes.ts';
import { type Deferred, deferred } from '../../types/deferred.ts';
import { messageOf, SqlState } from '../../types/errors.ts';
import { errorOf, type Fault, faultOf, startWorker } from '../../types/threads.ts';
import { type Merge, type MergeFiles, type MergeJob, merge } from './merge.ts';
import { type Layer, layerBytes } from './segment.ts';

export type FileRequest =
  | { readonly kind: 'read'; readonly file: string; readonly offset: number; readonly length: number }
  | { readonly kind: 'write'; readonly bytes: Uint8Array };

export type ToThread =
  | { readonly kind: 'job'; readonly id: number; readonly job: MergeJob }
  | { readonly kind: 'reply'; readonly request: number; readonly value: Uint8Array | string }
  | { readonly kind: 'refusal'; readonly request: number; readonly fault: Fault };

export type FromThread =
  | { readonly kind: 'request'; readonly id: number; readonly request: number; readonly body: FileRequest }
  | { readonly kind: 'done'; readonly id: number; readonly layers: Layer[] }
  | { readonly kind: 'failed'; readonly id: number; readonly fault: Fault };

/** An idle database should not pay for a second heap. */
const IDLE_EXIT_MS = 30_000;
const MAX_JOB_ATTEMPTS = 3;
/** Flushing less than this takes a few milliseconds, and starting a thread a hundred. */
const MIN_START_BYTES = 256 * 1024;

interface Job {
  readonly job: MergeJob;
  readonly files: MergeFiles;
  readonly result: Deferred<Layer[]>;
  attempts: number;
}

export class MergeThread {
  readonly #warn: (message: string) => void;
  readonly #jobs = new Map<number, Job>();
  #worker: Worker | undefined;
  #idleTimer: NodeJS.Timeout | undefined;
  #jobCount = 0;
  #spare: Buffer | undefined;

  constructor(warn: (message: string) => void) {
    this.#warn = warn;
  }

  readonly merge: Merge = (job, files) => {
    if (!this.#worker && isSlight(job)) return merge(job, files);
    clearTimeout(this.#idleTimer);
    const id = this.#jobCount++;
    const shared = this.#sharedFor(job);
    const pending = { job: shared ? copiedTo(shared, job) : job, files, result: deferred<Layer[]>(), attempts: 0 };
    this.#jobs.set(id, pending);
    this.#attempt(id, pending);
    return pending.result.promise.finally(() => {
      this.#jobs.delete(id);
      if (shared && this.#worker) this.#spare = shared;
      if (this.#jobs.size === 0) this.#idleTimer = setTimeout(() => this.stop(), IDLE_EXIT_MS).unref();
    });
  };

  /** Fails the jobs under way. The next job starts a new thread. */
  stop(): void {
    void this.#worker?.terminate();
    this.#worker = this.#spare = undefined;
    for (const { result } of this.#jobs.values()) result.reject(new Error('the merge thread was stopped'));
  }

  /** Posting a run would copy it twice, together with the rest of the buffer that it lies in. */
  #sharedFor({ tasks }: MergeJob): Buffer | undefined {
    const size = tasks.flatMap(({ runs }) => runs).reduce((sum, run) => sum + run.length, 0);
    if (size === 0) return undefined;
    const spare = this.#spare;
    this.#spare = undefined;
    // Pages that are never written take no memory.
    return spare && spare.length >= size ? spare : Buffer.from(new SharedArrayBuffer(size * 2));
  }

  #attempt(id: number, pending: Job): void {
    pending.attempts++;
    this.#worker ??= this.#start();
    this.#worker.postMessage({ kind: 'job', id, job: pending.job } satisfies ToThread);
  }

  #start(): Worker {
    const worker = startWorker('merge-worker', import.meta.url);
    worker.on('message', (message: FromThread) => void this.#receive(worker, message));
    worker.on('error', (error) => this.#replace(worker, messageOf(error)));
    worker.on('exit', (code) => this.#replace(worker, `exit code ${code}`));
    return worker;
  }

  #replace(dead: Worker, reason: string): void {
    if (dead !== this.#worker) return;
    this.#worker = undefined;
    this.#warn(`the merge thread has died: ${reason}`);
    for (const [id, pending] of this.#jobs) {
      if (pending.attempts < MAX_JOB_ATTEMPTS) this.#attempt(id, pending);
      else
        pending.result.reject(new Error(`the merge thread has died ${MAX_JOB_ATTEMPTS} times on one job: ${reason}`));
    }
  }

  async #receive(worker: Worker, message: FromThread): Promise<void> {
    const job = this.#jobs.get(message.id);
    if (!job || worker !== this.#worker) return;
    if (message.kind === 'done') return job.result.resolve(message.layers);
    if (message.kind === 'failed') return job.result.reject(errorOf(message.fault));
    const { body, request } = message;
    try {
      const value = await (body.kind === 'read'
        ? job.files.read(body.file, body.offset, body.length)
        : job.files.write(asBuffer(body.bytes)));
      worker.postMessage({ kind: 'reply', request, value } satisfies ToThread);
    } catch (error) {
      worker.postMessage({ kind: 'refusal', request, fault: faultOf(error, SqlState.ioError) } satisfies ToThread);
    }
  }
}

function isSlight({ tasks }: MergeJob): boolean {
  const sizes = tasks.flatMap(({ runs, layers }) => [...runs.map(({ length }) => length), ...layers.map(layerBytes)]);
  return sizes.reduce((sum, bytes) => sum + bytes, 0) < MIN_START_BYTES;
}

function copiedTo(buffer: Buffer, job: MergeJob): MergeJob {
  let end = 0;
  const copy = (run: Uint8Array): Uint8Array => {
    buffer.set(run, end);
    end += run.length;
    return buffer.subarray(end - run.length, end);
  };
  return { ...job, tasks: job.tasks.map((task) => ({ ...task, runs: task.runs.map(copy) })) };
}
