/** The entry point of a worker's thread. */

import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { garbageBound } from '../../types/garbage.ts';
import type { Tuning } from '../tuning.ts';
import type { ToWorker } from './messages.ts';
import { createWorker } from './worker.ts';

const { port, tuning } = workerData as { readonly port: MessagePort; readonly tuning: Tuning };
const receive = createWorker(tuning, (message) => port.postMessage(message));
const trimGarbage = garbageBound();

port.on('message', (message: ToWorker) => {
  receive(message);
  if (message.kind === 'review') trimGarbage(message.poolBytes / 2);
});
parentPort?.postMessage('started');
