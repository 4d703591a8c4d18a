/** The entry point of the merge thread: see `merge-thread.ts`. */

import { parentPort } from 'node:worker_threads';
import { asBuffer } from '../../types/bytes.ts';
import { type Deferred, deferred } from '../../types/deferred.ts';
import { SqlState } from '../../types/errors.ts';
import { garbageBound } from '../../types/garbage.ts';
import { errorOf, faultOf } from '../../types/threads.ts';
import { type MergeJob, merge } from './merge.ts';
import type { FileRequest, FromThread, ToThread } from './merge-thread.ts';

const requests = new Map<number, Deferred<Uint8Array | string>>();
let requestCount = 0;
/** Its heap is tiny, so a collection costs little. */
const MAX_GARBAGE_BYTES = 16 * 1024 * 1024;
const trimGarbage = garbageBound();

function send(message: FromThread): void {
  parentPort?.postMessage(message);
  trimGarbage(MAX_GARBAGE_BYTES);
}

function ask(id: number, body: FileRequest): Promise<Uint8Array | string> {
  const request = requestCount++;
  const reply = deferred<Uint8Array | string>();
  requests.set(request, reply);
  send({ kind: 'request', id, request, body });
  return reply.promise.finally(() => requests.delete(request));
}

async function run(id: number, job: MergeJob): Promise<void> {
  try {
    const layers = await merge(job, {
      read: async (file, offset, length) =>
        asBuffer((await ask(id, { kind: 'read', file, offset, length })) as Uint8Array),
      write: async (bytes) => (await ask(id, { kind: 'write', bytes })) as string,
    });
    send({ kind: 'done', id, layers });
  } catch (error) {
    send({ kind: 'failed', id, fault: faultOf(error, SqlState.ioError) });
  }
}

parentPort?.on('message', (message: ToThread) => {
  if (message.kind === 'job') void run(message.id, message.job);
  else if (message.kind === 'reply') requests.get(message.request)?.resolve(message.value);
  else requests.get(message.request)?.reject(errorOf(message.fault));
});
